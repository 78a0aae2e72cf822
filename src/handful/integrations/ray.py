"""Answering on a Ray cluster. Inputs are read and answers written here; workers hold the model."""

import logging
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import batched, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pyarrow

from handful.errors import DataError, HandfulError
from handful.feedback import progress
from handful.inputs.pictures import Picture
from handful.inputs.queries import Input, portable
from handful.tasks.loading import load

# Some seconds of work, so that a lost worker loses little and none waits long for the last.
_TEXTS_A_CHUNK, _PICTURES_A_CHUNK = 256, 16
_MOST_CORES_A_WORKER = 4


@contextmanager
def on_this_machine_alone() -> Iterator[None]:
    """Within this, a Ray that is started keeps to loopback and reports nothing. Enter it first.

    With reporting off, Ray's dashboard process still asks cloud metadata services where it runs,
    and no setting leaves that process out.
    """
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with patch.dict(os.environ, settings), patch("ray._private.node.Node.start_api_server"):
        yield


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the cluster at an address, or start one for "local"."""
    with on_this_machine_alone() if address == "local" else patch.dict(os.environ):
        import ray

        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise DataError(
                f"No Ray cluster could be joined at {address} ({cause}). Run this on one of its "
                "machines with the head's HOST:PORT, or give --ray local."
            ) from error
        try:
            yield
        finally:
            ray.shutdown()


def answers_on(
    model: Any, inputs: Iterable[Input], start: int, total: int
) -> Iterator[tuple[Input, Any]]:
    """Yield the inputs from `start` on, each beside its result. They are gone through twice."""
    import ray
    from ray.data import ActorPoolStrategy, DataContext, from_arrow_refs

    first = next(islice(inputs, start, None), None)
    if first is None:
        return
    size = _PICTURES_A_CHUNK if isinstance(first.item, Picture) else _TEXTS_A_CHUNK
    # Ray's store spills to disk what memory cannot hold, and hands a lost chunk to another worker.
    chunks = [
        ray.put(_packed(chunk))
        for chunk in batched(islice(inputs, start, None), size, strict=False)
    ]
    context = DataContext.get_current()
    context.execution_options.preserve_order, context.enable_progress_bars = True, False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    cores, workers = _pool_for([n["Resources"].get("CPU", 0) for n in ray.nodes() if n["Alive"]])
    answered = from_arrow_refs(chunks).map_batches(
        Worker,
        fn_constructor_args=(ray.put(_saved(model)), model.fitted.knowledge.backend.device, cores),
        compute=ActorPoolStrategy(
            min_size=1, initial_size=min(workers, len(chunks)), max_size=workers
        ),
        batch_size=None,
        batch_format="pyarrow",
        num_cpus=cores,
    )
    sources = islice(inputs, start, None)
    with progress("Answering", total - start) as advance:
        for row in answered.iter_rows():
            if isinstance(results := pickle.loads(row["results"]), HandfulError):
                raise results
            yield from zip(islice(sources, len(results)), results, strict=True)
            advance(len(results))


class Worker:
    """Loads the model once, and answers for chunks. A user's mistake goes back as an answer."""

    def __init__(self, saved: Any, device: str, cores: int) -> None:
        os.environ["HANDFUL_THREADS"] = str(cores)
        self._saved, self._device, self._model = saved, device, None

    def __call__(self, table: pyarrow.Table) -> pyarrow.Table:
        chunks = map(pickle.loads, table["chunk"].to_pylist())
        return pyarrow.table({"results": [pickle.dumps(self._answer(chunk)) for chunk in chunks]})

    def _answer(self, chunk: list[Input]) -> list[Any] | HandfulError:
        import ray

        try:
            model = self._model = self._model or _loaded(ray.get(self._saved), self._device)
            return model.predict(chunk)
        except HandfulError as error:
            return error


def _pool_for(cores_by_node: list[float]) -> tuple[int, int]:
    """Return the cores to give each worker, and how many such workers fit."""
    usable = [int(cores) for cores in cores_by_node if cores >= 1] or [1]
    cores = min(*usable, _MOST_CORES_A_WORKER)
    return cores, sum(each // cores for each in usable)


def _packed(chunk: Iterable[Input]) -> pyarrow.Table:
    """No worker needs an input's table row."""
    return pyarrow.table({"chunk": [pickle.dumps([replace(portable(e), row={}) for e in chunk])]})


def _saved(model: Any) -> bytes:
    """Unlike a pickle, the model's file holds any encoder that was trained for it."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(file := Path(folder, "model.handful"))
        return file.read_bytes()


def _loaded(saved: bytes, device: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "model.handful")).write_bytes(saved)
        return load(file, device=device)
