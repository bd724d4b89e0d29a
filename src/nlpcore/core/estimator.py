"""The base of everything that is trained: scikit-learn's conventions, without importing it."""

import inspect
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeVar, dataclass_transform

from nlpcore.core.errors import not_fitted
from nlpcore.core.files import PathLike
from nlpcore.core.locks import cached_property
from nlpcore.core.storable import State, Storable

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False)
def with_options(cls: Class) -> Class:
    """Give an estimator an ``__init__`` that stores its annotated attributes, as in a dataclass."""
    dataclass(cls, eq=False, repr=False, match_args=False)
    # Dask and Streamlit copy and hash a dataclass by its fields, which would lose what was learnt.
    delattr(cls, "__dataclass_fields__")
    return cls


class Estimator(Storable):
    """``Thing(options).fit(data)``.

    ``__init__`` stores each option unchanged under its own name, and `fit` checks them. What
    `fit` learns has a name that starts or ends with ``_``, and reading it before then raises
    `NotFittedError`. `fit` ends with `_keep` or `_set_fitted`, so a failed one changes nothing.
    """

    _fitted: State
    _is_fitted = False
    _how_to_fit = "call fit or load"

    @abstractmethod
    def _restore(self, fitted: State) -> None:
        """Check what was learnt or loaded, and set the attributes that follow from it."""

    def _fitted_state(self) -> State:
        """The inverse of `_restore`. A model that never changes just keeps it as `_fitted`."""
        return self._fitted

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The main facts about the trained model, as ``nlpcore info`` prints them."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options, by name."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change options. What was learnt stays as it is until the next `fit`."""
        if unknown := params.keys() - self._defaults().keys():
            raise ValueError(
                f"{type(self).__name__} has no option {min(unknown)!r}; "
                f"it has {', '.join(self._defaults())}"
            )
        vars(self).update(params)
        return self

    def save(self, path: PathLike) -> None:
        """Write a model file. An existing file is replaced only once the new one is whole."""
        self._check_fitted()
        super().save(path)

    def __repr__(self) -> str:
        changed = (
            f"{name}={shown if len(shown) <= 60 else shown[:56] + ' ...'}"
            for name, default in self._defaults().items()
            if (shown := repr(getattr(self, name))) != repr(default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags  # only scikit-learn calls this

        texts = InputTags(two_d_array=False, string=True)
        return Tags(None, TargetTags(required=False), input_tags=texts)

    def __sklearn_clone__(self) -> Self:
        """An option that is a trained model, such as a segmenter, stays trained in the clone."""
        return type(self)(**self.get_params(deep=False))

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted

    if not TYPE_CHECKING:  # a type checker would take `__getattr__` to allow any attribute

        def __getattr__(self, name: str) -> Any:
            # A property comes here too, if it has read something that was not learnt yet.
            if name.startswith("_") != name.endswith("_") or hasattr(type(self), name):
                self._check_fitted()
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _keep(self, **fitted: Any) -> Self:
        """End `fit` as loading ends, so that a model is the same before and after saving."""
        self._restore(fitted)
        return self._set_fitted()

    def _set_fitted(self) -> Self:
        """Mark the model as trained, and drop each `cached_property` of its earlier training."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)
        self._is_fitted, self._options_at_fit = True, self.get_params(deep=False)
        return self

    def _check_fitted(self) -> None:
        if not self._is_fitted:
            raise not_fitted(f"this {type(self).__name__} is not trained: {self._how_to_fit}")

    def _attributes_set(self) -> dict[str, Any]:
        at_fit = self._options_at_fit if self._is_fitted else self.get_params(deep=False)
        return {
            name: value
            for name, value in vars(self).copy().items()
            if name == name.strip("_") and (name not in at_fit or value is not at_fit[name])
        }

    def _stored_params(self) -> State:
        """The options of a trained model, in types that a `State` can hold."""
        return self.get_params(deep=False)

    def _state(self) -> State:
        if not self._is_fitted:
            return {"params": self.get_params(deep=False), "fitted": None}
        return {"params": self._stored_params(), "fitted": self._fitted_state()}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        estimator = cls(**state["params"])
        return estimator if state["fitted"] is None else estimator._keep(**state["fitted"])

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters
        return {name: parameter.default for name, parameter in parameters.items()}
