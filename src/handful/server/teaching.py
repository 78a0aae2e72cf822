"""The endpoints that edit the model, or give its examples away."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Query, Response, UploadFile

from handful.errors import DataError
from handful.inputs.examples import Example
from handful.inputs.labels import Label
from handful.inputs.pictures import Picture
from handful.server import uploads
from handful.server.desk import Desk
from handful.server.schemas import (
    Forgetting,
    Name,
    Shown,
    State,
    Teaching,
    labelled,
)
from handful.tasks.learner import columns_named

TextColumn = Annotated[list[str] | None, Form()]


def teaching_routes(desk: Desk, state: Callable[[], State]) -> APIRouter:
    router = APIRouter(tags=["Teaching"])

    @router.post("/add")
    def add(teaching: Teaching) -> State:
        """Learn examples or names. They are in the model's file before this answers."""
        examples = [each.to_example(desk.model) for each in teaching.examples]
        teach(desk, examples, teaching.declared(), teaching.replace)
        return state()

    @router.post("/add/files")
    def add_files(
        files: list[UploadFile],
        label: Annotated[list[Name] | None, Form()] = None,
        replace: Annotated[bool, Form()] = False,
        text_column: TextColumn = None,
        label_column: Annotated[str | None, Form()] = None,
    ) -> State:
        """Learn the files' items as of one label; or, without one, labelled tables and zips."""
        model, columns = desk.model, columns_named(text_column, label_column)
        if not label:
            examples = [e for file in files for e in uploads.examples_in(file, model, columns)]
        elif model.task in ("classify", "verify"):
            examples = [labelled(e, label, model) for e in uploads.inputs_in(files, model, columns)]
        else:
            raise DataError(
                "This model's examples have no one label. Send a file that has its own."
            )
        teach(desk, examples, [], replace)
        return state()

    @router.post("/remove")
    def remove(forgetting: Forgetting) -> State:
        """Forget a class with its examples, or examples by their ids."""
        which: dict[str, Any] = {"label": forgetting.label} if forgetting.label else {}
        if not which and not forgetting.examples:
            raise DataError("Say what to remove: a label, or examples' ids.")
        _check_has_labels(desk, which)
        desk.edit(lambda model: model.remove(**which, example=forgetting.examples))
        return state()

    @router.post("/undo")
    def undo() -> State:
        """Take back the last edit."""
        desk.undo()
        return state()

    @router.get("/examples")
    def examples(each: Annotated[int, Query(ge=1)] = 12) -> list[Shown]:
        """List up to so many examples of each class."""
        known = desk.model.fitted.knowledge
        by_class: dict[tuple[str, ...], list[Shown]] = {}
        for example in known.examples:
            labels = known.labels_of(example)
            if len(kept := by_class.setdefault(tuple(labels), [])) < each:
                kept.append(
                    Shown(id=example.id, input=example.shown, labels=labels, value=example.value)
                )
        return [shown for kept in by_class.values() for shown in kept]

    @router.get("/examples/{id}/picture", response_class=Response)
    def example_picture(id: str) -> Response:
        found = (each.item for each in desk.model.examples if each.id == id)
        return png_of(next(found, None))

    @router.get("/model/file", response_class=Response)
    def model_file() -> Response:
        """Download the model, with its examples."""
        if not desk.file.exists():
            raise DataError("The model knows nothing yet. Teach it first.")
        return Response(desk.file.read_bytes(), media_type="application/zip")

    return router


def teach(desk: Desk, examples: Sequence[Example], labels: list[Label], replace: bool) -> None:
    if not examples and not labels:
        raise DataError("There is nothing to add. Give examples, labels or both.")
    _check_has_labels(desk, labels)
    settings: dict[str, Any] = {"labels": labels} if labels else {}
    desk.edit(lambda model: model.add(list(examples) or None, replace=replace, **settings))


def _check_has_labels(desk: Desk, labels: object) -> None:
    if labels and desk.model.task == "estimate":
        raise DataError("This model estimates a number, and has no labels.")


def png_of(item: object) -> Response:
    if not isinstance(item, Picture) or not isinstance(item.source, bytes):
        raise HTTPException(404, "There is no such picture.")
    return Response(item.source, media_type="image/png")
