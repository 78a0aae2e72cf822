"""The endpoints for working through a batch of unlabelled items."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response, UploadFile
from fastapi.responses import StreamingResponse

from handful.errors import DataError
from handful.inputs.pictures import Picture
from handful.server import uploads
from handful.server.desk import Desk
from handful.server.pool import Pool
from handful.server.schemas import (
    Choice,
    PoolSize,
    State,
    Suggestion,
    labelled,
)
from handful.server.teaching import TextColumn, png_of, teach
from handful.tasks.learner import columns_named


def labelling_routes(desk: Desk, state: Callable[[], State]) -> APIRouter:
    router, pool = APIRouter(prefix="/batch", tags=["Labelling a batch"]), Pool()

    @router.get("")
    def batch_size() -> PoolSize:
        return PoolSize(items=len(pool.inputs))

    @router.post("")
    def add_to_batch(files: list[UploadFile], text_column: TextColumn = None) -> PoolSize:
        """Hold unlabelled items, in memory, until the server stops."""
        pool.extend(uploads.inputs_in(files, desk.model, columns_named(text_column)))
        return batch_size()

    @router.delete("")
    def clear_batch() -> PoolSize:
        pool.clear()
        return batch_size()

    @router.post("/suggestions")
    def suggest(
        count: Annotated[int, Query(ge=1, le=100)] = 5, afresh: bool = False
    ) -> list[Suggestion]:
        """Offer the items whose labels would teach the most. None comes twice, until `afresh`."""
        numbers = pool.suggest(model := _classifier(desk), count, afresh)
        guesses = model.predict([pool[number] for number in numbers])
        return [
            Suggestion(number=n, is_picture=isinstance(pool[n].item, Picture), guess=guess)
            for n, guess in zip(numbers, guesses, strict=True)
        ]

    @router.post("/{number}/label")
    def label_item(number: int, choice: Choice) -> State:
        teach(desk, [labelled(pool[number], choice.labels, _classifier(desk))], [], replace=True)
        return state()

    @router.get("/{number}/picture", response_class=Response)
    def item_picture(number: int) -> Response:
        return png_of(pool[number].item)

    @router.get("/results", response_class=StreamingResponse)
    def results() -> StreamingResponse:
        """Download every item's answer as CSV."""
        if (model := desk.model).task == "verify":
            raise DataError("A verifier answers for pairs, not for a batch.")
        return StreamingResponse(pool.results(model), media_type="text/csv")

    return router


def _classifier(desk: Desk) -> Any:
    if (model := desk.model).task != "classify":
        raise DataError("Only a classifier suggests what to label.")
    return model
