"""The shipped corrector, and what every corrector leaves alone."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest

import nlpcore as nc
from nlpcore.spelling._splitting import Splitter

from support import data_lines, labelled_news, run, train


@pytest.fixture(scope="module")
def english():
    return nc.SpellingCorrector.pretrained(["nlpcore", "The"])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("openthe win dow", "open the window"),
        ("Recieve teh accomodation, alot", "Receive the accommodation, a lot"),
        ("we did'nt and it dosen't", "we didn't and it doesn't"),
        ("the goverment's nlpcoer", "the government's nlpcore"),
        ("Thats what theres", "That's what there's"),
        ("thequickbrownfox", "the quick brown fox"),
        ("- Recieve it\n2) Beleive it. (Teh end)", "- Receive it\n2) Believe it. (The end)"),
        ("he said 'a seperate adress' twice", "he said 'a separate address' twice"),
        ("from Bangaldesh in febuary", "from Bangladesh in February"),
    ],
)
def test_corrections(english, typed, meant):
    assert english.correct(typed) == meant


@pytest.mark.parametrize(
    "text",
    [
        "the WTO said. Huawei said the JSON pre-tax",
        "any one of us may be here every day, in to a part",
        "Mr. Jonsen met Salles at the UNCTD. Salles agreed.",
        "colour or color, O'Brien's rock'n'roll at M&S is fine",
        "QZX",
        "we're goin' home with nothin’ but the childrens' toys",
        "&hellip; &mdash; clich&#233;d {usr} $pth \\emph mailto:jon@example.com",
        "ﬁnd the ﬂoor of the oﬃce, ｈｅｌｌｏ",
    ],
)
def test_correct_text_stays(english, text):
    assert english.correct(text) == text


@pytest.mark.parametrize("has_context", [False, True])
@pytest.mark.parametrize(
    ("words", "typed", "meant"),
    [
        ("économie accord désaccord", "l'économie d’accord", "l'économie d’accord"),
        ("two said hawaii jason per tax", "said WTO. Huawei said JSON pre-tax", None),
        ("für Feuer Straße", "fuer strasse", "für Straße"),
        ("विद्यालय किताब", "विदयालय कीताब", "विद्यालय किताब"),
        ("বাংলাদেশ বিদ্যালয়", "বাংলাদেস বিদ্যালয়", "বাংলাদেশ বিদ্যালয়"),
        ("open the window", "openthe win dow", "open the window"),
    ],
)
def test_with_counts_alone_or_a_model(words, typed, meant, has_context):
    lm = train([words] * 20) if has_context else None
    corrector = nc.SpellingCorrector(lm).fit(dict.fromkeys(words.split(), 20))
    assert corrector.correct(typed) == (meant or typed)


def test_the_word_after_an_elision_is_corrected():
    corrector = nc.SpellingCorrector().fit({"économie": 5, "für": 1, "Feuer": 50})
    assert corrector.correct("l'économei") == "l'économie"
    assert [found.text for found in corrector.candidates("fuer", 2)] == ["für", "Feuer"]


@pytest.mark.parametrize("seed", range(5))
def test_a_split_is_the_best_of_all(seed):
    rng = random.Random(seed)
    scores = {"".join(rng.choices("aé", k=rng.randint(1, 4))): -rng.random() for _ in range(12)}
    splitter = Splitter(nc.Vocabulary(list(scores)).table, np.float32(list(scores.values())))
    letters = "".join(rng.choices(list(scores), k=3))

    def total(words):
        return sum(scores.get(word, -math.inf) for word in words)

    places = range(1, len(letters))
    cuts = (cut for n in range(len(letters)) for cut in itertools.combinations(places, n))
    best = max(total(letters[a:b] for a, b in itertools.pairwise([0, *x, None])) for x in cuts)
    assert total(splitter.split(letters, best - 0.01)) == pytest.approx(best, abs=1e-5)
    assert splitter.split(letters, best + 0.01) is None


def test_the_command_needs_no_files(tmp_path):
    (tmp_path / "terms").write_text("recieve\n")
    done = run("spell", "--add-words", tmp_path / "terms", stdin=b"recieve teh mail\n")
    assert done.stdout == "recieve the mail\n"


def test_it_mends_wikipedias_list_and_leaves_news_alone(english):
    pairs = [line.split("\t") for line in data_lines("zh/spell_wikipedia.tsv")]
    assert sum(english.correct(wrong).lower() == right for wrong, right in pairs) > 0.88 * len(
        pairs
    )
    news = labelled_news("bbc", "test")[0]
    before, after = (Counter(" ".join(x).split()) for x in (news, english.correct_batch(news)))
    assert (before - after).total() < 0.002 * before.total()
