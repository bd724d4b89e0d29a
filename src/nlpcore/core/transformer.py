"""The base of estimators with a `transform`, and scikit-learn's choice of what it returns."""

import sys
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.checks import check_choice
from nlpcore.core.estimator import Estimator
from nlpcore.core.sparse import is_sparse

_OUTPUTS = "default", "pandas", "polars"


class Transformer(Estimator):
    """A subclass whose results are matrices passes them through `_as_output`."""

    _sklearn_output_config: dict[str, str]  # scikit-learn reads the choice under this name

    def set_output(self, *, transform: str | None = None) -> Self:
        """Return matrices as ``"pandas"`` or ``"polars"`` tables, or by ``"default"`` as they are.

        The columns are named by `get_feature_names_out`. A sparse matrix stays sparse in pandas.
        """
        if transform is not None:
            check_choice("transform", transform, _OUTPUTS)
            self._sklearn_output_config = {"transform": transform}
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags  # only scikit-learn calls this

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        return tags

    def __sklearn_clone__(self) -> Self:
        return super().__sklearn_clone__().set_output(transform=self._chosen_output())

    def _attributes_set(self) -> dict[str, Any]:
        chosen = {name: x for name, x in vars(self).items() if name == "_sklearn_output_config"}
        return super()._attributes_set() | chosen

    def _chosen_output(self) -> str | None:
        return getattr(self, "_sklearn_output_config", {}).get("transform")

    def _as_output(self: Any, matrix: Any, source: object) -> Any:
        """`matrix` in the chosen form, with the index of `source` if both are of pandas."""
        output, sklearn = self._chosen_output(), sys.modules.get("sklearn")
        if output is None and sklearn and not is_sparse(matrix):  # Its own vectorizers are exempt.
            output = sklearn.get_config()["transform_output"]
        if output == "pandas":
            import pandas as pd

            index = source.index if isinstance(source, pd.Series | pd.DataFrame) else None
            build = pd.DataFrame.sparse.from_spmatrix if is_sparse(matrix) else pd.DataFrame
            return build(matrix, index=index, columns=self.get_feature_names_out())
        if output == "polars":
            import polars as pl

            if is_sparse(matrix):
                raise ValueError(
                    f"polars has no sparse columns: set the output of {type(self).__name__} "
                    'to "default"'
                )
            return pl.DataFrame(matrix, self.get_feature_names_out().tolist(), orient="row")
        return matrix


def numbered_names(model: Transformer, count: int) -> NDArray[np.object_]:
    """Names for columns that have none of their own, as scikit-learn makes them."""
    return np.array([f"{type(model).__name__.lower()}{i}" for i in range(count)], object)
