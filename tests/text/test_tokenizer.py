import random
import re

import pytest

import nlpcore as nc

SPACES = " \t\n\v\f\r\0"
LETTERS = "abcé中😀\xa0\u3000\x1c\x85\x08\x0e"


def words_of(text):
    return re.findall(f"[^{SPACES}]+", text)


NAIVE = {
    "whitespace": words_of,
    "char": lambda text: list("".join(words_of(text))),
    "char+space": lambda text: list("▁".join(words_of(text))),
}


def test_worked_example():
    text = " 中文\tab\u3000c\n"
    assert nc.Tokenizer().tokenize(text) == ["中文", "ab\u3000c"]
    assert nc.Tokenizer("char").tokenize(text) == ["中", "文", "a", "b", "\u3000", "c"]
    assert nc.Tokenizer("char+space").tokenize(text)[:4] == ["中", "文", "▁", "a"]


@pytest.mark.parametrize("kind", NAIVE)
def test_random_text_of_every_length(kind):
    rng = random.Random(0)
    texts = [
        "".join(rng.choices(alphabet, k=length))
        for length in range(200)
        for alphabet in ("a", " ", "a ", "a" * 30 + " ", SPACES + LETTERS)
    ]
    expected = [NAIVE[kind](text) for text in texts]
    assert [nc.Tokenizer(kind).tokenize(text) for text in texts] == expected
    assert list(nc.Corpus.from_texts(texts, kind)) == expected


def test_an_unknown_kind_lists_the_known():
    with pytest.raises(ValueError, match="'whitespace', 'char'"):
        nc.Tokenizer("words")


def test_a_lone_surrogate_is_located():
    with pytest.raises(nc.InputError, match=r"item 1: .*surrogate"):
        nc.Corpus.from_texts(["fine", "bad \ud800"])
