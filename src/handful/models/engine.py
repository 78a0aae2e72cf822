"""Runs a compiled network, at the fastest precision that gives float32's answers here."""

import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable
from functools import cache

from handful.core.arrays import Array
from handful.errors import DataError
from handful.files import digest, replacing
from handful.models import parity
from handful.models.cache import Compiled

Session = Callable[..., list[Array]]
"""Arrays in, float32 arrays out; safe to call from several threads."""


def open_session(network: Compiled, device: str) -> Session:
    if device == "cpu" or (device == "auto" and not _has_cuda()):
        return CpuSession(network, precision_for(network))
    if not _has_cuda():
        raise DataError(f"Device {device!r} is not available here. Use 'cpu' or 'auto'.")
    from handful.models.gpu import TorchSession

    return TorchSession(network, "cuda" if device == "auto" else device)


def check_device(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise DataError(f"No device named {device!r}. Use 'auto', 'cpu', 'cuda' or 'cuda:1'.")
    return device


@cache
def _has_cuda() -> bool:
    # Importing torch takes seconds, so look for NVIDIA's driver first.
    if not shutil.which("nvidia-smi") and "torch" not in sys.modules:
        return False
    from handful.models.gpu import is_available

    return is_available()


class CpuSession:
    """OpenVINO, on the cores that this process may use."""

    def __init__(self, network: Compiled, precision: str) -> None:
        from handful.models.runtime import openvino

        settings = {
            "INFERENCE_PRECISION_HINT": precision,
            "PERFORMANCE_HINT": "LATENCY",
            "ENABLE_CPU_PINNING": False,  # Pinning fails in containers.
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,  # It would make scores depend on the batch.
        }
        graph = openvino.Core().compile_model(network.folder / "graph.xml", "CPU", settings)
        self._request = graph.create_infer_request()
        self._lock = threading.Lock()

    def __call__(self, *inputs: Array) -> list[Array]:
        with self._lock:
            return list(self._request.infer(inputs).to_tuple())


def precision_for(network: Compiled) -> str:
    """Return the fastest precision that passes the parity check, and remember it for this CPU."""
    from handful.models.runtime import openvino

    core = openvino.Core()
    abilities = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    machine = digest(
        core.get_property("CPU", "FULL_DEVICE_NAME"),
        abilities,
        os.environ.get("ONEDNN_MAX_CPU_ISA"),
        openvino.__version__,
    )
    record = network.folder / f"precision-{machine}"
    if not record.exists():
        lower = [name for name, flag in (("bf16", "BF16"), ("f16", "FP16")) if flag in abilities]
        fastest = min([*lower, "f32"], key=lambda name: _trial(network, name)) if lower else "f32"
        with replacing(record) as file:
            file.write(fastest.encode())
    return record.read_text()


def _trial(network: Compiled, precision: str) -> float:
    """Return the seconds that the probes take, or infinity if their answers change."""
    session, probes = CpuSession(network, precision), network.arrays("probes")
    drift = parity.drift(session(*probes), network.arrays("references"))
    if precision != "f32" and drift > parity.TOLERANCE:
        return float("inf")
    start = time.process_time()  # Unlike the clock, it does not count other programs' work.
    session(*probes)
    return time.process_time() - start
