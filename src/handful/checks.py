"""Checks on what a user asks for, each with its one wording."""

from collections.abc import Collection
from importlib.util import find_spec
from numbers import Integral

from handful.errors import DataError, HandfulError
from handful.feedback import listing


def check_choice(what: str, name: str, choices: Collection[str]) -> str:
    if name not in choices:
        raise DataError(f"There is no {what} named {name!r}. Choose from {listing(choices)}.")
    return name


def check_least(**settings: tuple[object, int]) -> None:
    """Each setting is what was given, or None, and the least whole number that it may be."""
    for name, (given, least) in settings.items():
        if given is not None and not (isinstance(given, Integral) and int(given) >= least):
            raise DataError(f"{name.capitalize()} must be at least {least}, not {given!r}.")


def require_extra(extra: str, feature: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise HandfulError(
            f'{feature} needs the {extra} extra. In a clone of handful: pip install ".[{extra}]"'
        )
