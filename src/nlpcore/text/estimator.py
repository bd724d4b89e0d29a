"""The base of models that keep a tokenizer."""

from nlpcore.core.estimator import Estimator
from nlpcore.core.storable import State
from nlpcore.text.tokenizer import KINDS, BaseTokenizer, TokenizerLike


class TextEstimator(Estimator):
    tokenizer: TokenizerLike
    tokenizer_: BaseTokenizer

    def _stored_params(self) -> State:
        """A path or a segmenter may change or vanish, so what it gave is stored instead."""
        is_plain = self.tokenizer in (None, *KINDS)
        return self.get_params() | {"tokenizer": self.tokenizer if is_plain else self.tokenizer_}
