"""Notices and progress bars. Both go to standard error."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

logger = logging.getLogger("handful")


def notice(message: str) -> None:
    """Tell the user of something that handful decided for them."""
    logger.warning(message)


@contextmanager
def progress(task: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Yield a function that counts finished items; a bar shows on a terminal after a second."""
    if total is not None and total < 16:
        yield lambda _: None  # A bar costs more than one short prediction can spare.
        return
    from tqdm import tqdm

    with tqdm(desc=task, total=total, delay=1, leave=False, disable=None) as bar:
        yield bar.update


def listing(names: Iterable[object], most: int = 12) -> str:
    """Return names quoted and joined for a message, cut short where they are many."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(number: int, noun: str) -> str:
    """Return "1 class" or "3 classes"."""
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"
