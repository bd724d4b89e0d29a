"""Clean a crawl: drop near-duplicates, then keep what a model of good text finds most fluent.

usage: python filter_corpus.py GOOD.txt CRAWL.jsonl OUTPUT.jsonl

The crawl may be any file of records, in which the field "text" is read. The rest is copied.
"""

import sys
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
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
