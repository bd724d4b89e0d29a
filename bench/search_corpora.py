"""The documents and the queries of the search benchmarks."""

import re
from functools import cache

from corpora import OWN, own_words
from support import data_lines, news, paragraphs, plain_tokens


@cache
def documents(size):
    if size == OWN:
        return own_words()
    if size == "120k":
        return paragraphs()
    count = int(size.removesuffix("k")) * 1000
    sentences = map(plain_tokens, data_lines("lm/en.train.txt"))
    return [*paragraphs(), *(" ".join(s) for s in sentences if len(s) >= 5)][:count]


@cache
def queries(size, length):
    if size == OWN:
        texts, words = own_words(), 18 if length == "long" else 4
        return [" ".join(text.split()[-words:]) for text in texts[:: len(texts) // 2000 + 1]]
    if length == "long":
        lines = data_lines("ir/cranfield.queries.tsv")
        starts = (text.split()[:18] for text in paragraphs()[::97] if text.count(" ") > 18)
        return [
            " ".join(tokens)
            for tokens in [*(plain_tokens(x.split("\t")[1]) for x in lines), *starts]
        ]
    posts = (post["text"] for part in ("train", "test") for post in news(part))
    subjects = (re.search("^Subject:(.*)", post, re.M) for post in posts)
    words = ([w for w in dict.fromkeys(plain_tokens(s[1])) if w != "re"] for s in subjects if s)
    return [*dict.fromkeys(" ".join(tokens) for tokens in words if len(tokens) > 1)][::3][:2000]
