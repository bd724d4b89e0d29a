"""Packing strs as UTF-8."""

import random

import pytest

import nlpcore as nc
from nlpcore.core.strings import Strings


@pytest.mark.parametrize(
    "others", ["\x80é\xff", "\u0100\u07ff\u0800猫\ud7ff\ue000\uffff", "é猫\U00010000😀\U0010ffff"]
)
def test_strs_are_encoded_as_python_does(others):
    rng, weights = random.Random(0), [1, 0.5, 0.2, 0.03]
    texts = [
        "".join(rng.choice(others if rng.random() < share else "\0a\x7f") for _ in range(size))
        for size in range(200)
        for share in weights * 3
    ]
    assert Strings(texts).to_bytes() == [text.encode() for text in texts]


@pytest.mark.parametrize(
    "text",
    ["\ud800", "a" * 70 + "\udc00a", "猫" * 21 + "\udfff猫猫猫猫" + "a" * 20, "😀\ud800" * 8],
)
def test_a_surrogate_is_refused(text):
    with pytest.raises(nc.InputError, match="surrogate"):
        Strings(["é", text])
