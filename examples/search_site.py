"""Index a folder of HTML pages or a WARC crawl, and search it. Needs the extra "sites".

usage: python search_site.py SITE QUERY...

Pages are ranked by BM25, and near ties by the PageRank of the site's own links.
"""

import sys

import nlpcore as nc


def main(folder: str, *words: str) -> None:
    site = nc.read_site(folder)
    index, query = site.index(), " ".join(words)
    print(f"{len(index):,} pages with {site.graph.n_edges:,} links")

    bodies = dict(zip(site.ids, site.texts, strict=True))
    for hit in index.search(query, k=5):
        stretches = index.snippet(query, bodies[hit.id])
        print(f"\n{hit.score:.2f}  {hit.fields['title']} ({hit.id})")
        print("".join(f"[{text}]" if is_match else text for text, is_match in stretches))


if __name__ == "__main__":
    if len(sys.argv) <= 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
