"""A classifier as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from handful.core.rejection import DEFAULT_RATE
from handful.errors import DataError
from handful.inputs.items import item_columns, table_items, to_item
from handful.inputs.labels import fold
from handful.inputs.queries import Input
from handful.inputs.tables import from_frame, is_frame
from handful.tasks.classifier import Classifier
from handful.tasks.learner import columns_named
from handful.tasks.results import Prediction


class HandfulClassifier(ClassifierMixin, BaseEstimator):
    """Takes texts, pictures or a data frame of either as X, and labels of any type as y.

    Args:
        descriptions: `{label: what it means}`, for labels that are codes.
        unknown: what `predict` gives for an unknown input. By default it gives the likeliest
            class, as scikit-learn's scores expect.

    The other arguments are as for `Classifier`. Once fitted, that is `model_`.
    """

    def __init__(
        self,
        *,
        descriptions: dict[Any, str] | None = None,
        unknown: Any = None,
        unknown_rate: float = DEFAULT_RATE,
        preset: str = "default",
        encoder: Any = None,
        rule: str = "auto",
        text_column: str | list[str] | None = None,
        device: str = "auto",
    ) -> None:
        self.descriptions, self.unknown, self.unknown_rate = descriptions, unknown, unknown_rate
        self.preset, self.encoder, self.rule = preset, encoder, rule
        self.text_column, self.device = text_column, device

    def fit(self, X: Any, y: Any) -> Self:
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        check_consistent_length(X, y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        names = [str(label).strip() for label in self.classes_]
        if len(set(map(fold, names)) - {""}) < len(names):  # handful would merge or drop them.
            names = [f"class {number}" for number in range(len(names))]
        described = (self.descriptions or {}).get
        settings = {
            n: getattr(self, n) for n in ("unknown_rate", "preset", "encoder", "rule", "device")
        }
        self.model_ = Classifier(
            (self._items(X), [names[number] for number in numbers]),
            {name: described(label, "") for name, label in zip(names, self.classes_, strict=True)},
            **settings,
        )
        self._names = names
        return self

    def predict(self, X: Any) -> np.ndarray:
        results, numbers = self._results(X), {name: n for n, name in enumerate(self._names)}
        best = self.classes_[[numbers[str(result.best)] for result in results]]
        if self.unknown is None:
            return best
        return np.array(
            [self.unknown if r.unknown else b for r, b in zip(results, best, strict=True)], object
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return (samples, classes) chances, in the order of `classes_`."""
        rows = [[result.scores[name] for name in self._names] for result in self._results(X)]
        return np.array(rows).reshape(-1, len(self._names))

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each input's familiarity, from 0 to 1."""
        return np.array([result.familiarity for result in self._results(X)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def _results(self, X: Any) -> list[Prediction]:
        check_is_fitted(self)
        results = self.model_.predict(
            [Input(to_item(each, self.model_.kind)) for each in self._items(X)]
        )
        for row, result in enumerate(results):
            if result.error:
                raise DataError(f"Row {row} of X: {result.error}")
        return results

    def _items(self, X: Any) -> list[Any]:
        if isinstance(X, str):
            raise DataError("X is one text. Give a list of them.")
        if is_frame(X):
            table = from_frame(X)
            chosen = item_columns(table, columns_named(self.text_column), None)
            return table_items(table, chosen or [0] * (len(table.header) == 1), None)
        is_column = isinstance(X, np.ndarray) and X.shape[1:] == (1,)
        return list(X[:, 0] if is_column else X)
