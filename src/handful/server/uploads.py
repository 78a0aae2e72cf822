"""Uploaded files become inputs or examples, through the same readers as any file."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from fastapi import UploadFile

from handful.errors import DataError
from handful.inputs.columns import Columns
from handful.inputs.examples import Example, read_examples
from handful.inputs.items import clean, no_text_is_a_path
from handful.inputs.marks import read_marked
from handful.inputs.pictures import Picture, has_picture_suffix
from handful.inputs.queries import Input, portable
from handful.inputs.text_files import read_text
from handful.inputs.values import read_valued_examples


def inputs_in(
    uploads: Iterable[UploadFile], model: Any, columns: Columns, most: int | None = None
) -> Iterator[Input]:
    """Yield a picture whole, and up to `most` items of a table, a zip or a text file."""
    for upload in uploads:
        name = _name_of(upload)
        # A text file from within a folder is one item, as it is for the command.
        if is_picture(upload) or ("/" in name and name.lower().endswith(".txt")):
            yield whole(upload)
            continue
        with (
            _on_disk(upload) as (path, hide),
            closing(model.read(path, text_column=columns.text)) as items,
        ):
            found = list(map(portable, islice(items, most)))
        for each in found:
            item = (
                replace(each.item, name=hide(each.shown))
                if isinstance(each.item, Picture)
                else each.item
            )
            yield Input(item, hide(each.file), each.row, each.error and hide(each.error))


def whole(upload: UploadFile) -> Input:
    """Return a picture, or all of a text file."""
    name = _name_of(upload)
    if is_picture(upload) or not name.lower().endswith((".txt", ".md")):
        return Input(Picture(name, upload.file.read()))
    with _on_disk(upload) as (path, _):
        return Input(read_text(path).strip(), file=name)


def examples_in(upload: UploadFile, model: Any, columns: Columns) -> list[Example]:
    """Return the examples in a labelled table, a zip with a subfolder a class, or marked text."""
    if is_picture(upload):
        raise DataError(f"{_name_of(upload)}: say which class it is of, in the field 'label'.")
    settings = model.fitted.knowledge.settings
    with _on_disk(upload) as (path, hide):
        if model.task == "tag":
            return read_marked(path, columns)
        if model.task == "estimate":
            return read_valued_examples(path, columns, model.kind, settings.features)[0]
        found = read_examples(path, columns, model.kind, settings.multi_label)
    return [replace(each, file=hide(each.file)) for each in found]


def is_picture(upload: UploadFile) -> bool:
    name = _name_of(upload)
    is_bare = not PurePosixPath(name).suffix and not (upload.content_type or "").startswith("text/")
    return has_picture_suffix(name) or is_bare or (upload.content_type or "").startswith("image/")


def _name_of(upload: UploadFile) -> str:
    return clean(upload.filename or "upload")


@contextmanager
def _on_disk(upload: UploadFile) -> Iterator[tuple[Path, Any]]:
    """Yield a copy of the upload, and what takes its folder out of a message."""
    name = re.sub(r"[^\w. -]", "_", PurePosixPath(_name_of(upload)).name)[-60:].lstrip(". ")
    with tempfile.TemporaryDirectory() as folder, no_text_is_a_path():
        path = Path(folder, name or "upload")

        def hide(text: str) -> str:
            return text.replace(str(path), _name_of(upload))

        with path.open("wb") as copy:
            shutil.copyfileobj(upload.file, copy)
        try:
            yield path, hide
        except DataError as error:
            raise DataError(hide(str(error))) from error
