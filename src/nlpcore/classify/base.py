"""What all classifiers of texts and vectors have in common."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.classify.fasttext_file import is_fasttext_file
from nlpcore.classify.labels import check_classes, single_labels
from nlpcore.core import files, registry
from nlpcore.core.arrays import Int32s
from nlpcore.core.checks import check_integer
from nlpcore.core.files import PathLike
from nlpcore.similarity.features import VectorEstimator


class Classifier(VectorEstimator):
    """The base of the classifiers. A tie goes to the class that sorts first."""

    classes_: NDArray[Any]

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a saved classifier."""
        path = files.local_copy(path)
        if cls is Classifier and is_fasttext_file(path):
            loaded: Self = registry.resolve("LinearClassifier").load(path)
            return loaded
        return super().load(path)

    def predict(self, X: Any) -> Any:
        """The class of each row or text."""
        return self.predict_top(X)[0][:, 0]

    @property
    def gives_one_label(self) -> bool:
        """Whether each text has exactly one class, and not any number of them."""
        return True

    def predict_lists(self, X: Any) -> list[list[Any]]:
        """The classes of each row or text as a list, however many the model gives."""
        return [[label] for label in self.predict(X).tolist()]

    def predict_top(
        self, X: Any, k: int = 1, among: Iterable[Hashable] | None = None
    ) -> tuple[NDArray[Any], NDArray[np.floating[Any]]]:
        """The `k` best classes of each row or text, and their scores, as two arrays of `k` columns.

        The scores are probabilities, but for `CentroidClassifier`, whose scores are cosines.

        Args:
            X: A matrix or texts.
            k: How many classes to give, at most.
            among: Only these classes are ranked. Their scores stay as they are.
        """
        columns = np.arange(len(self.classes_), dtype=np.int32)
        if among is not None:
            places = {label: column for column, label in enumerate(self.classes_.tolist())}
            if isinstance(among, str) or not (wanted := list(among)):
                raise TypeError(f"among is a list of one or more classes, not {among!r:.40}")
            check_classes("among", wanted, places)
            columns = np.unique(columns[[places[label] for label in wanted]])
        best, scores = self._top(X, min(check_integer("k", k, 1), len(columns)), columns)
        return self.classes_[best], scores

    def score(self, X: Any, y: Any) -> float:
        """The share of rows or texts whose predicted class is their label."""
        found = self.predict(X)
        labels, classes = single_labels(y, len(found))
        return float(np.mean(classes[labels] == found))

    def summary(self) -> dict[str, Any]:
        return {"classes": len(self.classes_), "features": self.n_features_in_}

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags  # only scikit-learn calls this

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags

    @abstractmethod
    def _top(self, X: Any, k: int, columns: Int32s) -> tuple[Int32s, NDArray[np.floating[Any]]]:
        """The `k` best of some ascending columns of `classes_`, and their scores."""
