"""Clean a crawl: drop near-duplicates, then keep what a model of good text finds most fluent.

The good text has a sentence on each line, in a language with spaces between words. The crawl is
JSONL, CSV or Parquet with the field "text". The output is its records, with "perplexity" added.
"""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import nlpcore as nc

KEPT_PERCENT = 60


def main(good: Path, crawl: Path, output: Path) -> None:
    model = nc.NgramModel(order=4, tokenizer=nc.Tokenizer(normalize="ccnet")).fit(good)

    records = nc.read_texts(crawl)
    distinct = nc.deduplicate(records)
    print(f"Dropped {len(distinct.dropped):,} near-duplicates")

    with TemporaryDirectory() as folder:
        records.copy(unique := Path(folder, crawl.name), distinct.kept)
        nc.score_records(model, unique, output, max_percentile=KEPT_PERCENT)
    print(f"Kept {sum(1 for _ in nc.read_texts(output)):,} of the other {len(distinct.kept):,}")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("good", type=Path)
    parser.add_argument("crawl", type=Path)
    parser.add_argument("output", type=Path)
    main(*vars(parser.parse_args()).values())
