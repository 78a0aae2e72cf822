"""Learn classes of text or pictures from their names, one example or a few."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from handful.errors import DataError, HandfulError, ModelError

if TYPE_CHECKING:
    from handful.evaluation.check import check
    from handful.evaluation.report import Report
    from handful.models.encoders import Encoder
    from handful.tasks.classifier import Classifier
    from handful.tasks.loading import load
    from handful.tasks.regressor import Regressor
    from handful.tasks.results import Estimate, Neighbour, Prediction

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "DataError",
    "Encoder",
    "Estimate",
    "HandfulError",
    "ModelError",
    "Neighbour",
    "Prediction",
    "Regressor",
    "Report",
    "check",
    "load",
]

# Imported on first use, so that `handful --help` does not wait for NumPy.
_HOMES = {
    "Classifier": "tasks.classifier",
    "Encoder": "models.encoders",
    "Estimate": "tasks.results",
    "Neighbour": "tasks.results",
    "Prediction": "tasks.results",
    "Regressor": "tasks.regressor",
    "Report": "evaluation.report",
    "check": "evaluation.check",
    "load": "tasks.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'handful' has no attribute {name!r}")
    return getattr(import_module(f"handful.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
