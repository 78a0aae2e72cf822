"""Writing files so that a failure leaves the old one whole, and where handful keeps its cache."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO

from handful.errors import DataError


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("HANDFUL_CACHE") or user_cache_path("handful"))


def digest(*parts: object) -> str:
    """Return a short name that changes whenever any of the parts does."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def locked(path: Path) -> AbstractContextManager[object]:
    """Return a lock on the path that other handful processes respect."""
    from filelock import FileLock

    return FileLock(cache_folder() / "locks" / digest(path.resolve()))


@contextmanager
def appearing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that gets this name only once it is filled. Hold the folder's lock."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)  # What a kill left.
    partial.mkdir(parents=True)
    try:
        yield partial
        partial.replace(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the path's place only once it is completely written."""
    if path.is_char_device() or path.is_fifo():
        with path.open("wb") as stream:  # Such as /dev/null, which a rename would destroy.
            yield stream
        return
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise DataError(
            f"{path}: cannot be written ({error.strerror}). "
            "Choose a file in a folder that exists and has room."
        ) from error
    finally:
        if partial.exists():
            partial.unlink()
