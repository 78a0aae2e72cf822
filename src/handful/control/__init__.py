"""Policies that adapt to a new task of a family of Gymnasium environments."""

from importlib.util import find_spec

from handful.errors import HandfulError

if not find_spec("gymnasium"):
    raise HandfulError(
        'Environments need Gymnasium. In handful\'s folder, run: pip install ".[rl]"'
    )
