"""The recipe that the benchmarks of curation run, and its inputs."""

import json
import shutil
from itertools import groupby

import pytest

import nlpcore as nc
from nlpcore.core import files

from fasttext_models import language_model
from support import data_lines, labelled_news, quietly

RECIPE = """
[[step]]
kind = "classifier"
model = "lid.176.ftz"
name = "language"
labels = ["en"]
min = 0.65

[[step]]
kind = "rules"
preset = "gopher-repetition"

[[step]]
kind = "rules"
preset = "gopher-quality"

[[step]]
kind = "rules"
preset = "fineweb"

[[step]]
kind = "perplexity"
model = "en.nlpc"
max = 1000
"""


def pages():
    return [json.loads(line)["text"] for line in data_lines("web/pages.jsonl")]


def english():
    """Posts, and novels in documents of 40 paragraphs. The model has seen none of them."""
    lines = data_lines("lm/en.test.txt") + data_lines("lm/en.train.txt")[:200_000]
    parts = groupby(enumerate(lines), lambda line: line[0] // 40)
    novels = ["\n".join(line for _, line in part) for _, part in parts]
    return labelled_news("20news", "test")[0] + novels


def write_records(path, records):
    with files.writing(path) as stream:
        for id, text in records:
            stream.write(json.dumps({"id": id, "text": text}, ensure_ascii=False).encode() + b"\n")
    return sum(len(text.encode()) for _, text in records)


def write_recipe(folder):
    """The recipe and its models: 16,000 pieces, and 5-grams of them."""
    posts = labelled_news("20news", "train")[0]
    shutil.copy(language_model(), folder / "lid.176.ftz")
    normalizer = nc.Tokenizer(normalize="datatrove")
    pytest.importorskip("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=(" ".join(normalizer.tokenize(post)) for post in posts[::4]),
        model_prefix=folder / "en.sp",
        vocab_size=16_000,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    with quietly():
        model = nc.NgramModel(5, tokenizer=nc.SentencePiece(folder / "en.sp.model", "datatrove"))
        model.fit(posts).save(folder / "en.arpa")
    model.save(folder / "en.nlpc")
    (folder / "recipe.toml").write_text(RECIPE)
    write_records(folder / "warm-up.jsonl.zst", list(enumerate(posts[:20])))
