import pickle
import random

import pytest

import nlpcore as nc

PROSE, WORDS = nc.Analyzer("prose"), nc.Analyzer("words")

MAIL = """From: ann@example.org (Ann Lee)
Subject: Brakes
 and tyres
NNTP-Posting-Host: host
Organization: Some
\tUniversity

Note: they squeak."""


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MAIL, "brakes and tyres note they squeak"),
        (MAIL.replace("\n", "\r\n"), "brakes and tyres note they squeak"),
        ("NNTP-Posting-Host: a.example.org Note: well-known", "note well known"),
        ("see https://example.org/a?b=c, ann@example.org or www.example.org", "see or"),
        ("见http://example.cn/news银行", "见 银行"),
        ('<p class="lead">cats<br/>dogs</p>&nbsp;hens', "cats dogs hens"),
        ("&lt;A HREF='/quote'&gt;shares&lt;/A&gt; fell&#46;", "shares fell"),
        ("image MAX>'AX>'AX>'AX>'AX>'AX> dGhlIGNhdCBzYXQgb24gYSBtYXQ=", "image"),
    ],
)
def test_only_prose_gives_words(text, words):
    assert PROSE.tokenize(text) == words.split()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Title: Cats\nAbstract: They purr.\n\nMore",
        "From: London\nTo: Paris",
        "if a<b or c>d, AT&T; R&D and Node.js meet @noon",
        "the UNITED-KINGDOM-AND-IRELAND state-of-the-art-in-2024",
        "https://example.org/only/an/address",
    ],
)
def test_other_text_is_cut_as_words_are(text):
    assert PROSE.tokenize(text) == WORDS.tokenize(text)


def test_a_text_is_cut_alike_beside_any_others():
    parts = [*"<>&;:@./= \n\ré中", "From:", "Subject:", "ab", "A1" * 6, "&lt;", "://"]
    choose = random.Random(0).choices
    texts = ["".join(choose(parts, k=size % 20)) for size in range(2000)]
    assert list(nc.Corpus.from_texts(texts, "prose")) == [PROSE.tokenize(text) for text in texts]


def test_it_is_kept_with_a_model():
    assert pickle.loads(pickle.dumps(PROSE)) == PROSE != WORDS
    model = pickle.loads(pickle.dumps(nc.LSA(1).fit([MAIL, "brakes"])))
    assert set(model.vocabulary_) == {"brakes", "tyres", "note", "squeak"}
    assert not model.transform(["ask brakes@example.org"]).any()
    assert "nntp" in nc.LSA(1, content_words=False).fit([MAIL]).vocabulary_
