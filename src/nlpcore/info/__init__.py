"""Information theory. Inputs are counts or probabilities, and results are in bits unless `base`."""

from nlpcore.info.capacity import channel_capacity
from nlpcore.info.distributions import (
    cross_entropy,
    entropy,
    js_divergence,
    kl_divergence,
    perplexity,
    redundancy,
    symmetric_kl,
)
from nlpcore.info.joint import (
    conditional_entropy,
    joint_entropy,
    mutual_information,
    pointwise_mutual_information,
)
from nlpcore.info.statistics import compare_corpora, text_statistics
from nlpcore.info.terms import term_information

__all__ = [
    "channel_capacity",
    "compare_corpora",
    "conditional_entropy",
    "cross_entropy",
    "entropy",
    "joint_entropy",
    "js_divergence",
    "kl_divergence",
    "mutual_information",
    "perplexity",
    "pointwise_mutual_information",
    "redundancy",
    "symmetric_kl",
    "term_information",
    "text_statistics",
]
