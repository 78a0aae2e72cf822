"""Learn classes of text or pictures from their names, one example or a few."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from handful.errors import DataError, HandfulError, ModelError

if TYPE_CHECKING:
    from handful.evaluation.check import check
    from handful.evaluation.episodes import Score, evaluate
    from handful.evaluation.report import Report
    from handful.models.encoders import Encoder
    from handful.tasks.classifier import Classifier
    from handful.tasks.loading import load
    from handful.tasks.regressor import Regressor
    from handful.tasks.results import Comparison, Estimate, Neighbour, Prediction
    from handful.tasks.verifier import Verifier

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "Comparison",
    "DataError",
    "Encoder",
    "Estimate",
    "HandfulError",
    "ModelError",
    "Neighbour",
    "Prediction",
    "Regressor",
    "Report",
    "Score",
    "Verifier",
    "check",
    "evaluate",
    "load",
]

# Imported on first use, so that `handful --help` does not wait for NumPy.
_HOMES = {
    "Classifier": "tasks.classifier",
    "Comparison": "tasks.results",
    "Encoder": "models.encoders",
    "Estimate": "tasks.results",
    "Neighbour": "tasks.results",
    "Prediction": "tasks.results",
    "Regressor": "tasks.regressor",
    "Report": "evaluation.report",
    "Score": "evaluation.episodes",
    "Verifier": "tasks.verifier",
    "check": "evaluation.check",
    "evaluate": "evaluation.episodes",
    "load": "tasks.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'handful' has no attribute {name!r}")
    return getattr(import_module(f"handful.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
