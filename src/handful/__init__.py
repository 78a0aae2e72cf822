"""Learn classes of text or pictures from their names, one example or a few."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from handful.errors import DataError, HandfulError, ModelError, TrainingError

if TYPE_CHECKING:
    from handful.control.policy import Policy as Policy
    from handful.evaluation.check import check
    from handful.evaluation.entities import TagReport
    from handful.evaluation.episodes import Score, evaluate
    from handful.evaluation.report import Report
    from handful.integrations.estimator import HandfulClassifier as HandfulClassifier
    from handful.integrations.onnx.exporting import export as export
    from handful.models.encoders import Encoder
    from handful.models.trained import TrainedEncoder
    from handful.tasks.classifier import Classifier
    from handful.tasks.loading import load
    from handful.tasks.regressor import Regressor
    from handful.tasks.results import Comparison, Entity, Estimate, Neighbour, Prediction, Tagged
    from handful.tasks.tagger import Tagger
    from handful.tasks.verifier import Verifier
    from handful.training.runs import train

# After each product NumPy's threads would spin for a tenth of a second, on the cores that the next
# network needs. This makes it 2**18 cycles, if NumPy is yet to be imported.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "Comparison",
    "DataError",
    "Encoder",
    "Entity",
    "Estimate",
    "HandfulError",
    "ModelError",
    "Neighbour",
    "Prediction",
    "Regressor",
    "Report",
    "Score",
    "TagReport",
    "Tagged",
    "Tagger",
    "TrainedEncoder",
    "TrainingError",
    "Verifier",
    "check",
    "evaluate",
    "load",
    "train",
]

# Imported on first use, so that `handful --help` does not wait for NumPy.
_HOMES = {
    "Classifier": "tasks.classifier",
    "Comparison": "tasks.results",
    "Encoder": "models.encoders",
    "Entity": "tasks.results",
    "Estimate": "tasks.results",
    "Neighbour": "tasks.results",
    "Prediction": "tasks.results",
    "Regressor": "tasks.regressor",
    "Report": "evaluation.report",
    "Score": "evaluation.episodes",
    "TagReport": "evaluation.entities",
    "Tagged": "tasks.results",
    "Tagger": "tasks.tagger",
    "TrainedEncoder": "models.trained",
    "Verifier": "tasks.verifier",
    "check": "evaluation.check",
    "evaluate": "evaluation.episodes",
    "load": "tasks.loading",
    "train": "training.runs",
    # These need an extra, and so are not in __all__.
    "HandfulClassifier": "integrations.estimator",
    "Policy": "control.policy",
    "export": "integrations.onnx.exporting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'handful' has no attribute {name!r}")
    return getattr(import_module(f"handful.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
