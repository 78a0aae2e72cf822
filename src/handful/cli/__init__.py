"""The `handful` command. It parses, calls and prints.

Modules here import the rest of the package only once a command runs, to keep `--help` quick.
"""

import io
import logging
import sys
from collections import deque
from typing import Annotated

import typer

from handful import HandfulError, __version__
from handful.cli import asking, deploying, evaluating, teaching, training, verifying
from handful.cli.printable import printable
from handful.feedback import logger

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    asking.classify,
    teaching.learn,
    teaching.add,
    teaching.remove,
    teaching.info,
    teaching.check,
    asking.suggest,
    teaching.distil,
    asking.tag,
    asking.estimate,
    verifying.verify,
    training.train,
    evaluating.evaluate,
    deploying.export,
    deploying.serve,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _common(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Learn classes of text or pictures from their names, one example or a few."""
    if version:
        print(f"handful {__version__}")
        raise typer.Exit


class _Notices(logging.Handler):
    """A large file is read twice, and would give each of its notices twice."""

    def __init__(self) -> None:
        super().__init__()
        self._given = deque[str](maxlen=1000)

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._given:
            self._given.append(message)
            print(printable(message), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack some of a user's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    notices = _Notices()
    logger.addHandler(notices)
    try:
        app(arguments, prog_name="handful")
    except (HandfulError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    finally:
        logger.removeHandler(notices)
