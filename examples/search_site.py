"""Index a folder of HTML pages or a WARC crawl, and search it. Needs the extra "sites".

Pages are ranked by BM25, and near ties by the PageRank of the site's own links.
"""

from argparse import ArgumentParser

import nlpcore as nc


def main(folder: str, words: list[str]) -> None:
    site = nc.read_site(folder)
    index, query = site.index(), " ".join(words)
    print(f"{len(index):,} pages with {site.graph.n_edges:,} links")

    bodies = dict(zip(site.ids, site.texts, strict=True))
    for hit in index.search(query, k=5):
        stretches = index.snippet(query, bodies[hit.id])
        print(f"\n{hit.score:.2f}  {hit.fields['title']} ({hit.id})")
        print("".join(f"[{text}]" if is_match else text for text, is_match in stretches))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("site")
    parser.add_argument("words", nargs="+")
    main(*vars(parser.parse_args()).values())
