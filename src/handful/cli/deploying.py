"""Commands that put a model to work elsewhere: serve and export."""

import os
import secrets
import sys
import webbrowser
from itertools import count
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import handful
from handful.cli import options
from handful.cli.asking import load_for
from handful.cli.options import check_output, given
from handful.cli.teaching import new_model
from handful.errors import DataError
from handful.feedback import notice


def serve(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A saved model, or where to keep a new one.")
    ] = None,
    port: Annotated[int, Option(help="0 takes any free port.")] = 8642,
    host: Annotated[str, Option(help="Any but loopback needs the token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="HANDFUL_TOKEN", help="Made up, if one is needed and not given.")
    ] = None,
    writable: Annotated[
        bool | None, Option("--writable/--read-only", help="By default writable on loopback alone.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page, if run in a terminal.")] = True,
    task: Annotated[
        Literal["classify", "verify", "tag"] | None, Option(help="What a new model learns.")
    ] = None,
    multi_label: options.MultiLabel = False,
    preset: options.Preset = None,
    encoder: options.Encoder = None,
    device: options.Device = "auto",
) -> None:
    """Teach and try a model in a browser, and answer over HTTP."""
    from handful.server.app import listen, make_app, run, warm_up
    from handful.server.desk import Desk
    from handful.server.guard import Access, is_loopback

    is_local = is_loopback(host)
    made_up = None if token or is_local else secrets.token_urlsafe(24)
    access = Access(is_local, token or made_up, is_local if writable is None else writable)
    names = (Path(f"model{f'-{n}' * (n > 1)}.handful") for n in count(1))
    file, new = file or next(name for name in names if not name.exists()), None
    choices = given(multi_label=multi_label, preset=preset, encoder=encoder)
    if not file.exists() and access.writable:
        check_output(file, [])
        new = new_model(task or "classify", None, choices | {"device": device})
        notice(f"Starting a new model, which is saved to {file} as you teach it.")
    desk = Desk(file, device, new)
    if not new and (choices or task not in (None, desk.model.task)):
        raise DataError(f"{file}: a saved model keeps its task and settings. Give only the file.")
    with listen(host, port) as listener:
        warm_up(desk.model)
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}/"
        address += f"#token={made_up}" if made_up else ""
        notice(f"Serving {file}{', read-only,' * (not access.writable)} at {address}")
        if browser and is_local and sys.stderr.isatty() and _has_screen():
            webbrowser.open(address)
        run(make_app(desk, access), listener)


def _has_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


def export(
    file: options.ModelFile,
    output: Annotated[Path, Option("--output", "-o", help="A new folder.")],
    kind: Annotated[
        Literal["text", "picture"] | None, Option(help="For a model that has only names.")
    ] = None,
) -> None:
    """Write a classifier as ONNX, with a script that needs no handful."""
    handful.export(load_for("classify", file, device="cpu"), output, kind=kind)
    notice(f"Wrote {output}. Try it with: python {output / 'classify.py'} INPUT...")
