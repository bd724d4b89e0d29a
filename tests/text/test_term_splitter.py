import random

import pytest

from nlpcore.core.strings import Strings
from nlpcore.text import term_splitter


@pytest.mark.parametrize("unspaced", ["PAIRS", "CHARACTERS", "RUNS", "CHARACTERS_AND_SIGNS"])
@pytest.mark.parametrize("options", [(), (True,), (True, True)])
def test_a_long_text_has_the_terms_of_its_words(unspaced, options):
    """Long texts are folded a window at a time, and short ones a character at a time."""

    def terms(texts):
        rule = getattr(term_splitter, unspaced)
        return term_splitter.split_terms(Strings(texts), True, rule, *options).tolist()

    rng, alphabet = random.Random(0), "aaaaB_.-1ЖжжÄßẞİȺΣς’…\xa0\xad\u0301ａ＿€😀中ก한ﬁ²"
    for _ in range(150):
        letters = rng.sample(alphabet, rng.randrange(1, 9))
        words = ["".join(rng.choices(letters, k=rng.randrange(8))) for _ in range(40)]
        assert terms([" ".join(words)]) == terms(words)
