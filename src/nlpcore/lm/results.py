"""What scoring and `summary` return."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Float32s, Float64s, Int64s, Mask, UInt8s
from nlpcore.text.sources import Text


class TokenScore(NamedTuple):
    word: str
    logprob: float  # log10
    length: int  # the order of the longest n-gram that matched this word and its context
    unknown: bool


class TokenScores(NamedTuple):
    """`TokenScore` as columns. Text i has the items from ``offsets[i]`` to ``offsets[i + 1]``."""

    logprobs: Float32s
    lengths: UInt8s
    unknown: Mask
    offsets: Int64s


class Ranked(NamedTuple):
    text: Text
    score: float
    position: int  # among the candidates as they were given


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How well a model predicts some texts. `tokens` counts words and ``</s>``, but not ``<s>``."""

    sentences: int
    tokens: int
    oovs: int
    logprob: float  # log10, summed over all tokens
    logprob_without_oov: float

    @property
    def perplexity(self) -> float:
        return _perplexity(self.logprob, self.tokens)

    @property
    def perplexity_without_oov(self) -> float:
        """The perplexity with unknown words left out of both the sum and the count."""
        return _perplexity(self.logprob_without_oov, self.tokens - self.oovs)

    @property
    def cross_entropy(self) -> float:
        """The cross-entropy in bits per token."""
        return -self.logprob / self.tokens * math.log2(10)

    def __repr__(self) -> str:
        return (
            f"<Evaluation: perplexity {self.perplexity:.6g} ({self.perplexity_without_oov:.6g} "
            f"without OOVs), {self.tokens:,} tokens, {self.oovs:,} OOVs>"
        )


def size_summary(sizes: list[int], tokenizer: object) -> dict[str, object]:
    by_order = {f"{order}-grams": size for order, size in enumerate(sizes, 1)}
    return {"order": len(sizes), "tokenizer": str(tokenizer), **by_order}


def probabilities(logprobs: Float32s) -> Float64s:
    # Several times faster than a power of ten.
    found: Float64s = np.exp(logprobs * np.log(10))
    return found


def _perplexity(logprob: float, tokens: int) -> float:
    try:
        return math.pow(10, -logprob / tokens)
    except OverflowError:
        return math.inf
