"""The errors that a user can fix. Each message names the file, the cause and the fix."""

from importlib.util import find_spec


class HandfulError(Exception):
    """Any mistake that the command reports as a message, with exit status 2."""


class DataError(HandfulError, ValueError):
    """Examples, inputs or settings cannot be used as given."""


class ModelError(HandfulError):
    """A model file or a pretrained network cannot be loaded."""


class TrainingError(HandfulError):
    """A run of `train` diverged."""


def require_extra(extra: str, feature: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise HandfulError(
            f'{feature} needs the {extra} extra. In a clone of handful: pip install ".[{extra}]"'
        )
