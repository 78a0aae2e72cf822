"""What makes training quick and repeatable on the device at hand."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import torch

from handful.models.engine import cpu_abilities

# glibc's numbers for two settings, with their usual values.
_TRIM_THRESHOLD, _USUAL_TRIM = -1, 2**26
_MMAP_MAX, _USUAL_MMAP_MAX = -4, 2**16


def mixed_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager[object]:
    """Products in bfloat16 where the device has it, which unlike float16 needs no loss scaling."""
    allowed = wanted and os.environ.get("HANDFUL_PRECISION") != "f32"
    return torch.autocast(device.type, torch.bfloat16, enabled=allowed and has_bfloat16(device))


@cache
def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return "BF16" in cpu_abilities()


def seed_torch(device: torch.device, seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


@contextmanager
def prepared(device: torch.device, seed: int) -> Iterator[None]:
    """Seed torch and set the process up for training, and put all back afterwards."""
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
        torch.enable_grad(),
    ):
        seed_torch(device, seed)
        yield


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """glibc hands each large tensor back to the system, and a step then faults it in again."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, 2**30)
    try:
        yield
    finally:
        libc.mallopt(_MMAP_MAX, _USUAL_MMAP_MAX)
        libc.mallopt(_TRIM_THRESHOLD, _USUAL_TRIM)
        libc.malloc_trim(0)
