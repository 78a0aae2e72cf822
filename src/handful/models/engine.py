"""Runs a compiled network, at the fastest precision that gives float32's answers here."""

import mmap
import os
import re
import shutil
import sys
import threading
import time
import timeit
from collections.abc import Callable
from functools import cache

import numpy as np

from handful.core.arrays import Array
from handful.errors import DataError
from handful.feedback import listing
from handful.files import digest, replacing
from handful.models import parity
from handful.models.cache import Compiled

Session = Callable[..., list[Array]]
"""Arrays in, float32 arrays out; safe to call from several threads."""

# Each with the name by which the engine says that the CPU has it.
_PRECISIONS = {"f32": "FP32", "bf16": "BF16", "f16": "FP16", "int8": "INT8"}


def open_session(network: Compiled, device: str) -> Session:
    if (device := chosen_device(device)) == "cpu":
        return CpuSession(network, precision_for(network))
    from handful.models.gpu import TorchSession

    return TorchSession(network, device)


def chosen_device(device: str) -> str:
    """Return the device that a setting stands for here."""
    if check_device(device) == "cpu" or (device == "auto" and not _cuda_devices()):
        return "cpu"
    if int(device.partition(":")[2] or 0) >= _cuda_devices():
        raise DataError(f"Device {device!r} is not available here. Use 'cpu' or 'auto'.")
    return "cuda" if device == "auto" else device


def check_device(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise DataError(f"No device named {device!r}. Use 'auto', 'cpu', 'cuda' or 'cuda:1'.")
    return device


@cache
def _cuda_devices() -> int:
    # Importing torch takes seconds, so look for NVIDIA's driver first.
    if not shutil.which("nvidia-smi") and "torch" not in sys.modules:
        return 0
    from handful.models.gpu import count_devices

    return count_devices()


def cpu_abilities() -> list[str]:
    """Return the precisions in which this CPU has instructions, such as "BF16"."""
    from handful.models.runtime import openvino

    return openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class CpuSession:
    """OpenVINO, on the cores that this process may use."""

    def __init__(self, network: Compiled, precision: str) -> None:
        from handful.models.quantise import GROUP
        from handful.models.runtime import openvino

        is_int8 = precision == "int8"
        settings = {
            "INFERENCE_PRECISION_HINT": "f32" if is_int8 else precision,
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": GROUP if is_int8 else 0,
            "PERFORMANCE_HINT": "LATENCY",
            "ENABLE_CPU_PINNING": False,  # Pinning fails in containers.
            "INFERENCE_NUM_THREADS": _threads(),
        }
        file = network.folder / ("graph-int8.xml" if is_int8 else "graph.xml")
        with file.with_suffix(".bin").open("rb") as weights:
            self._mapped = mmap.mmap(weights.fileno(), 0, access=mmap.ACCESS_COPY)
        core = openvino.Core()
        shared = openvino.Tensor(np.frombuffer(self._mapped, np.uint8), shared_memory=True)
        graph = core.read_model(file.read_text(encoding="utf-8"), shared)
        self._request = core.compile_model(graph, "CPU", settings).create_infer_request()
        self._lock, self._calls = threading.Lock(), 0
        self._release_file()

    def __call__(self, *inputs: Array) -> list[Array]:
        with self._lock:
            outputs = list(self._request.infer(inputs).to_tuple())
            self._calls += 1
            if self._calls.bit_count() == 1:  # New shapes, which read the file again, grow rare.
                self._release_file()
            return outputs

    def _release_file(self) -> None:
        """Hand back the pages of weights that the engine has copied into its own layout."""
        if sys.platform != "win32":
            self._mapped.madvise(mmap.MADV_DONTNEED)


def _threads() -> int:
    """Return how many threads a network may use, or 0 for one a core."""
    chosen = os.environ.get("HANDFUL_THREADS") or "0"
    if not chosen.isdecimal():
        raise DataError(f"HANDFUL_THREADS is {chosen!r}. Give a whole number, or none.")
    return int(chosen)


def precision_for(network: Compiled) -> str:
    """Return the fastest precision that passes the parity check, and remember it for this CPU."""
    from handful.models.runtime import openvino

    if chosen := os.environ.get("HANDFUL_PRECISION"):
        if chosen not in _PRECISIONS:
            raise DataError(f"HANDFUL_PRECISION is {chosen!r}. Use {listing(_PRECISIONS)} or none.")
        return chosen
    abilities = cpu_abilities()
    machine = digest(
        openvino.Core().get_property("CPU", "FULL_DEVICE_NAME"),
        abilities,
        os.environ.get("ONEDNN_MAX_CPU_ISA"),
        openvino.__version__,
    )
    record = network.folder / f"precision-{machine}"
    if not record.exists():
        usable = [name for name, flag in _PRECISIONS.items() if flag in abilities]
        fastest = min(usable, key=lambda name: _trial(network, name))
        with replacing(record) as file:
            file.write(fastest.encode())
    return record.read_text()


def _trial(network: Compiled, precision: str) -> float:
    """Return the seconds that the probes take, or infinity if their answers change."""
    session, probes = CpuSession(network, precision), network.arrays("probes")
    drift = parity.drift(session(*probes), network.arrays("references"))
    if precision != "f32" and drift > parity.TOLERANCE:
        return float("inf")
    # Unlike the clock, processor time does not count other programs' work.
    return min(timeit.repeat(lambda: session(*probes), timer=time.process_time, repeat=2, number=1))
