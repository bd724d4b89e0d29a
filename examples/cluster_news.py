"""Group news articles into stories, without saying how many there are.

The file has an article on each line, in English or Chinese, or is a file of records.
"""

from argparse import ArgumentParser

import nlpcore as nc


def main(path: str) -> None:
    articles = list(nc.read_texts(path))
    # Copies of one wire report would otherwise pass for a story.
    articles = [articles[row] for row in nc.deduplicate(articles).kept]

    vectorizer = nc.TfidfVectorizer(
        tokenizer=nc.Analyzer(unspaced="words"), stop_words="english+chinese"
    )
    matrix = vectorizer.fit_transform(articles)
    stories = nc.ThresholdClustering([0.5, 0.4, 0.35, 0.3]).fit_predict(matrix)

    print(f"{stories.max() + 1:,} stories in {len(articles):,} articles. The largest:")
    for story in nc.describe_clusters(matrix, stories, vectorizer, limit=10, central=2):
        print(f"\n{story.size:,} articles: {', '.join(story.keywords)}")
        for row in story.central:
            print(f"  {articles[row][:100]}")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("articles")
    main(*vars(parser.parse_args()).values())
