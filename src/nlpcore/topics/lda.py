"""Latent Dirichlet allocation (Blei, Ng and Jordan 2003)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from itertools import pairwise
from typing import Any

import numpy as np

from nlpcore.core.arrays import Float32s
from nlpcore.core.checks import check_integer, check_number
from nlpcore.core.estimator import with_options
from nlpcore.core.progress import Progress
from nlpcore.core.storable import State
from nlpcore.terms.matrices import Matrix
from nlpcore.text.stop_lists import StopWords
from nlpcore.text.tokenizer import TokenizerLike
from nlpcore.topics.gibbs import LEAST_PRIOR, MOST_PRIOR, Sampler
from nlpcore.topics.mixtures import MixtureModel, as_counts

# Priors that are learnt from nearly random topics grow large, and keep the topics so.
_BURN_IN = 30
_SWEEPS_BETWEEN_PRIORS = 10

# Under a small beta a word seldom enters a topic that lacks it, so the first topics stick.
_FIRST_BETA = 0.1
_COOLING_SHARE = 0.7  # Beta falls to its given value over this share of the sweeps.


@with_options
class LDA(MixtureModel):
    """Topics by collapsed Gibbs sampling. The result does not depend on threads.

    Args:
        n_components: How many topics.
        alpha: The prior count of each topic in a document: one number, or one for each.
        beta: The prior count of each word in a topic. Early sweeps anneal to it from 0.1.
        max_iter: How many sweeps over the tokens.
        random_state: The seed.
        learn_priors: Whether to fit `alpha`, topic by topic, and `beta`, from sweep 30 on.
        tokenizer: By default ``"prose"``, or without `content_words` ``"words"``. Both cut the
            words of any script, Chinese too.
        lowercase: Whether words are put in lower case, those in lists of tokens too.
        content_words: Whether to drop the words that belong to no topic: English and Chinese stop
            words and fillers, numbers, single characters, and the rarest and commonest words.
        stop_words: More words to drop. Like `stemmer`, it is as in `TfidfVectorizer`.
        min_df: As in `TfidfVectorizer`, like `max_df`. By default `content_words` sets them.

    Attributes:
        alpha_: Each topic's prior at the end of training.
        beta_: The words' prior at the end of training.
    """

    n_components: int = 10
    alpha: float | Sequence[float] = 0.1
    beta: float = 0.01
    max_iter: int = 200
    random_state: int | None = 0
    _: KW_ONLY
    learn_priors: bool = False
    tokenizer: TokenizerLike = None
    lowercase: bool = True
    content_words: bool = True
    stop_words: StopWords = None
    stemmer: str | None = None
    min_df: float | None = None
    max_df: float | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True  # This is scikit-learn's only tag for whole numbers.
        return tags

    def _learn(self, rows: Matrix, topics: int, random: np.random.Generator) -> State:
        sweeps, limits = check_integer("max_iter", self.max_iter, 1), (LEAST_PRIOR, MOST_PRIOR)
        alpha = [check_number("alpha", value, *limits) for value in np.ravel(self.alpha).tolist()]
        if len(alpha) not in (1, topics):
            raise ValueError(f"alpha is one number, or {topics}, not {len(alpha)}")
        beta, counts = check_number("beta", self.beta, *limits), as_counts(rows, are_whole=True)
        sampler = Sampler(counts, np.resize(alpha, topics), beta, random)
        cooling = min(int(_COOLING_SHARE * sweeps), _BURN_IN - 1 if self.learn_priors else sweeps)
        annealed = np.geomspace(max(_FIRST_BETA, beta), beta, cooling + 1)[1:].tolist()
        pauses = range(_BURN_IN, sweeps + 1, _SWEEPS_BETWEEN_PRIORS) if self.learn_priors else ()
        with Progress("Training", "sweeps", sweeps) as progress:
            for start, end in pairwise(sorted({0, *pauses, sweeps})):
                betas = annealed[start:end]
                sampler.sweep(betas + [sampler.beta] * (end - start - len(betas)), progress)
                if end in pauses:
                    sampler.improve_priors()
        tables = sampler.document_counts, sampler.word_counts
        return self._learnt(counts, *tables, sampler.alpha, sampler.beta) | {"beta": sampler.beta}

    def _restore(self, fitted: State) -> None:
        super()._restore(fitted)
        self.alpha_: Float32s = fitted["alpha"]
        self.beta_: float = fitted["beta"]
