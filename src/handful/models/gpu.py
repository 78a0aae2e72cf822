"""Runs a network in torch, for CUDA."""

import torch

from handful.core.arrays import Array
from handful.models import hub, networks, parity
from handful.models.cache import Compiled


def count_devices() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


class TorchSession:
    """A network on a torch device: in float16 if that passes the parity check, else float32."""

    def __init__(self, network: Compiled, device: str) -> None:
        self._device = torch.device(device)
        self._module = networks.build(hub.download(network.network), network.job).to(self._device)
        self._halved = True
        drift = parity.drift(self(*network.arrays("probes")), network.arrays("references"))
        self._halved = drift <= parity.TOLERANCE

    def __call__(self, *inputs: Array) -> list[Array]:
        precision = torch.autocast(self._device.type, torch.float16, enabled=self._halved)
        with torch.inference_mode(), precision:
            outputs = self._module(*(torch.from_numpy(array).to(self._device) for array in inputs))
        return [output.float().cpu().numpy() for output in outputs]
