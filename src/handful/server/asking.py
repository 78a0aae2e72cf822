"""The endpoints that answer, and change nothing."""

from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, UploadFile
from fastapi.concurrency import run_in_threadpool

from handful.errors import DataError
from handful.inputs.queries import Input
from handful.server import uploads
from handful.server.batching import Batcher
from handful.server.desk import Desk
from handful.server.schemas import Answers, Items, Pair
from handful.tasks.learner import columns_named
from handful.tasks.results import Comparison, Estimate, Prediction, Tagged

# One request holds the model until it is answered, so none may take more than about a minute.
MOST_ITEMS, MOST_CHARACTERS = 1024, 500_000
_RESULTS = {"classify": Prediction, "tag": Tagged, "estimate": Estimate}


def asking_routes(desk: Desk) -> APIRouter:
    router = APIRouter(tags=["Asking"])

    def answer(items: list[Any]) -> list[Any]:
        model = desk.model
        if model.task == "verify":
            return model.compare(*map(list, zip(*items, strict=True)))
        return model.predict(items)

    batcher = Batcher(answer)

    def add_routes(task: str, result: type) -> None:
        shape = Answers[result]  # type: ignore[valid-type]

        @router.post(f"/{task}", name=task, response_model=shape)
        async def from_json(items: Items) -> Any:
            """Answer for texts, pictures in base64, or rows of numbers, in order."""
            return {"results": await batcher.ask(_few(items.to_inputs(_model_for(desk, task))))}

        @router.post(f"/{task}/files", name=f"{task} files", response_model=shape)
        async def from_files(
            files: list[UploadFile], text_column: Annotated[list[str] | None, Form()] = None
        ) -> Any:
            """Answer for pictures, and for each item of a table, a zip or a text file."""
            model, too_many = _model_for(desk, task), MOST_ITEMS + 1
            found = uploads.inputs_in(files, model, columns_named(text_column), too_many)
            inputs = await run_in_threadpool(lambda: list(islice(found, too_many)))
            return {"results": await batcher.ask(_few(inputs))}

    for task, result in _RESULTS.items():
        add_routes(task, result)

    async def compare(pair: tuple[Input, ...]) -> Comparison:
        [found] = await batcher.ask([_few(list(pair))])
        if found.error:
            raise DataError(found.error)
        return found

    @router.post("/verify")
    async def verify(pair: Pair) -> Comparison:
        """Say whether two texts or pictures are of one identity."""
        return await compare(pair.to_inputs(_model_for(desk, "verify")))

    @router.post("/verify/files")
    async def verify_files(first: UploadFile, second: UploadFile) -> Comparison:
        """Say whether two pictures or text files are of one identity."""
        _model_for(desk, "verify")
        return await compare(
            await run_in_threadpool(lambda: tuple(map(uploads.whole, (first, second))))
        )

    return router


def _model_for(desk: Desk, task: str) -> Any:
    if (model := desk.served).task != task:
        raise DataError(f"This model is for /{model.task}, not /{task}.")
    return model


def _few(inputs: list[Input]) -> list[Input]:
    if not inputs:
        raise DataError("There is nothing to answer for. Give texts, pictures or rows.")
    characters = sum(len(each.item) for each in inputs if isinstance(each.item, str))
    if len(inputs) > MOST_ITEMS or characters > MOST_CHARACTERS:
        raise HTTPException(
            413, f"Send at most {MOST_ITEMS:,} items and {MOST_CHARACTERS:,} characters at once."
        )
    return inputs
