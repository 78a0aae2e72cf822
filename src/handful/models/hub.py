"""Finding a network's files, and downloading them the first time."""

import re
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from handful.errors import ModelError
from handful.feedback import listing, notice
from handful.files import digest
from handful.models.catalogue import CATALOGUE, Pretrained

# No pickled weights and no code: loading either could run anything.
_WANTED = ["*.json", "model*.safetensors", "*.txt", "*.model"]
_UNWANTED = ["onnx/*", "openvino/*"]
# A setting of years, to mean "never give up", overflows the HTTP client's timer.
_LONGEST_WAIT = 24 * 3600
_patching = threading.Lock()


def in_catalogue(name: str) -> Pretrained | None:
    by_repo = {known.repo.casefold(): known for known in CATALOGUE.values()}
    return (CATALOGUE | by_repo).get(name.casefold())


def find(name: str, revision: str | None = None) -> Pretrained:
    """Return the network that a catalogue name, a folder or a hub name stands for.

    `revision` pins a hub name. The catalogue has its own pins, and a folder is taken as it is.
    """
    if known := in_catalogue(name):
        return known
    folder = Path(name).resolve()
    if (folder / "config.json").is_file():
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return Pretrained(str(folder), digest(stamps))
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) or folder.exists():
        raise ModelError(
            f"{name}: no such encoder. Give one of {listing(CATALOGUE)}, a Hugging Face name such "
            "as 'intfloat/e5-small-v2', or a folder that holds a config.json."
        )
    network = Pretrained(name, revision or "main")
    return network if revision else replace(network, revision=download(network).name)


def download(network: Pretrained) -> Path:
    """Return the folder of the network's files. The hub is asked only if some are missing."""
    if Path(network.repo).is_absolute():
        return Path(network.repo)

    with suppress(OSError):
        return _snapshot(network, local_files_only=True)
    size = f" ({network.megabytes} MB)" if network.megabytes else ""
    notice(f"Downloading {network.repo}{size}, once.")
    try:
        return _snapshot(network, local_files_only=False)
    except Exception as error:  # The hub's client raises its own, its HTTP library's and OSError.
        patterns = " ".join(f"--include '{pattern}'" for pattern in _WANTED)
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"{network.repo}{size} is not on this machine and could not be downloaded: {cause}\n"
            "Connect to huggingface.co and try again. Or run this on a machine that can, and "
            "copy its Hugging Face cache here:\n"
            f"  hf download {network.repo} --revision {network.revision} {patterns}"
        ) from error


def _snapshot(network: Pretrained, local_files_only: bool) -> Path:
    from unittest.mock import patch

    from huggingface_hub import constants, snapshot_download

    wait = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    with (
        _patching,
        patch.multiple(constants, HF_HUB_DISABLE_TELEMETRY=True, HF_HUB_ETAG_TIMEOUT=wait),
    ):
        found = snapshot_download(
            network.repo,
            revision=network.revision,
            allow_patterns=_WANTED,
            ignore_patterns=_UNWANTED,
            local_files_only=local_files_only,
        )
    if not any(Path(found).glob("model*.safetensors")):
        raise FileNotFoundError("it has no safetensors weights")
    return Path(found)
