"""The errors that a user can fix. Each message names the file, the cause and the fix."""


class HandfulError(Exception):
    """Any mistake that the command reports as a message, with exit status 2."""


class DataError(HandfulError, ValueError):
    """Examples, inputs or settings cannot be used as given."""


class ModelError(HandfulError):
    """A model file or a pretrained network cannot be loaded."""


class TrainingError(HandfulError):
    """A run of `train` diverged."""
