import pickle
import random

import pytest

import nlpcore as nc

from support import data, data_lines, train

COUNTS = {
    "the": 900, "they": 90, "quick": 9, "spelling": 9, "spewing": 9, "receive": 20, "don't": 30,
    "London": 9, "café": 5, "mail": 9, "in": 300, "привет": 4,
}  # fmt: skip


@pytest.fixture(scope="module")
def corrector():
    return nc.SpellingCorrector().fit(COUNTS)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("speling", "spelling"),
        ("Teh quik,  (recieve)!\te-mial", "The quick,  (receive)!\te-mail"),
        ("TEH QUIK MIAL", "THE QUICK MAIL"),
        ("Thequick spel ling", "The quick spelling"),
        ("dont do’nt dno't", "don't don’t don't"),
        ("lodnon london London's", "London london London's"),
        ("cafe cafe\u0301 превет", "café cafe\u0301 привет"),
    ],
)
def test_corrections_keep_case_and_punctuation(corrector, typed, meant):
    assert corrector.correct(typed) == meant
    assert corrector.correct_batch([typed, ""]) == [meant, ""]


@pytest.mark.parametrize(
    "text",
    [
        "teh@mial.org",
        "http://teh.org/quik",
        "teh2",
        "teh_quik",
        "iMial",
        "@teh ~/teh C:\\teh",
        "5 im",
        "maïl",
        "a",
        "zzzz",
        "中文",
        "t" * 99,
    ],
)
def test_what_is_left_alone(corrector, text):
    assert corrector.correct(text) == text


def test_every_word_within_two_edits_is_a_candidate():
    rng = random.Random(0)
    words = sorted({"".join(rng.choices("abcdefgh", k=rng.randint(5, 12))) for _ in range(500)})
    corrector = nc.SpellingCorrector().fit(words)
    for word in words:
        letters = list(word)
        for _ in range(2):
            at, new = rng.randrange(len(letters) - 1), rng.choice("abcdefgh")
            first, second = letters[at : at + 2]
            slips = [[second], [new, second], [first, new, second], [second, first]]
            letters[at : at + 2] = rng.choice(slips)
        found = corrector.candidates("".join(letters), 99)
        assert word in dict(found) or len(letters) < 5
        assert found[:1] == corrector.candidates("".join(letters), 1)


def test_punctuation_on_training_words_is_not_learnt():
    text = "Hello, world. The dog barks."
    for fitted in nc.SpellingCorrector(train([text] * 3)).fit(), nc.SpellingCorrector().fit([text]):
        assert fitted.correct("Hello, world. The dog braks.") == text


def test_errors_are_learnt():
    counts = {"cat": 5, "car": 5}
    for letter, word in ("t", "cat"), ("r", "car"):
        pairs = [(f"{start}az", f"{start}a{letter}") for start in "ctr" * 9]
        assert nc.SpellingCorrector().fit(counts | {"z": 1}, pairs).correct("caz") == word


def test_context_fixes_real_words(tmp_path):
    texts = ["a letter from home", "fill in the form", "a piece of cake", "war and peace"] * 30
    corrector = nc.SpellingCorrector(train(texts, 3)).fit()
    corrector.save(tmp_path / "spell.nlpc")
    typed = [
        "A letter form home.",
        "Fill in the FROM!",
        "a peace of cake",
        "",
        "war and peace, Zork",
    ]
    meant = ["A letter from home.", "Fill in the FORM!", "a piece of cake", "", typed[-1]]
    for copy in (
        corrector,
        nc.load(tmp_path / "spell.nlpc"),
        pickle.loads(pickle.dumps(corrector)),
    ):
        assert copy.correct_batch(typed) == list(map(copy.correct, typed)) == meant


@pytest.mark.parametrize("learns", [False, True])
def test_accuracy(learns):
    errors = data("zh/spell_errors_train.tsv") if learns else ()
    corrector = nc.SpellingCorrector().fit(data("zh/lex_en_freq.tsv"), errors)
    for name, floor in {"norvig1": 0.8, "norvig2": 0.8, "wikipedia": 0.88}.items():
        pairs = [line.split("\t") for line in data_lines(f"zh/spell_{name}.tsv")]
        assert sum(corrector.correct(wrong) == right for wrong, right in pairs) >= floor * len(
            pairs
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nc.SpellingCorrector().fit({}), "1 to"),
        (lambda: nc.SpellingCorrector().fit({"a": -1}), "count"),
        (lambda: nc.SpellingCorrector().fit(), "word_counts"),
        (lambda: nc.SpellingCorrector().fit({"a": 1}).candidates(None), "a str"),
        (lambda: nc.SpellingCorrector().correct("a"), "not trained"),
        (lambda: nc.SpellingCorrector(train(["ab"], tokenizer="char")).fit(), "model of words"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_word_list_may_have_digits_in_its_words(tmp_path):
    (tmp_path / "words").write_text("house\nmp3\ngarden\n")
    assert nc.SpellingCorrector().fit(tmp_path / "words").correct("gardn") == "garden"


@pytest.mark.parametrize("has_context", [False, True])
def test_contractions_stay_though_the_dictionary_lacks_them(has_context):
    texts = ["we see they are sure", "well there were some", "it does wont and will do"] * 5
    lm = train(texts) if has_context else None
    text = "We'll see: they’re sure we're well, it doesn't and won't"
    assert nc.SpellingCorrector(lm).fit(texts).correct(text) == text


def test_lists_of_words_that_have_numbers(tmp_path):
    (path := tmp_path / "words").write_text("hello\ncatch 22\nspelling\n")
    assert nc.SpellingCorrector().fit(path).correct("helo speling") == "hello spelling"
    path.write_text("2\nhello/M\nspelling/MS\n")
    with pytest.raises(nc.InputError, match="Hunspell"):
        nc.SpellingCorrector().fit(path)
