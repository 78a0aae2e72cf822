"""Turns a pretrained network into a graph, with all that is needed to run it without torch.

It runs as a process of its own, which hands torch's memory back when it ends:

    python -m handful.models.export SOURCE JOB SIDE TARGET
"""

import json
import logging
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import cast

import torch
from safetensors.numpy import save_file

from handful.core.arrays import Array
from handful.models import hub, networks, parity
from handful.models.cache import Compiled
from handful.models.catalogue import Job
from handful.models.preprocessing import kind_taken, own_side, read_config, save_tokenizer
from handful.models.quantise import halve_vocabulary, quantise
from handful.models.runtime import openvino
from handful.models.tokens import Windows


def export(source: Path, job: Job, side: int, target: Path) -> None:
    """Write the graph, its tokenizer, and float32 outputs for the parity check."""
    config = read_config(source)
    facts: dict[str, object] = {
        "takes": kind_taken(config),
        "reads_names": hasattr(config, "text_config"),
    }
    if (facts["takes"] == "picture") == (job in ("picture", "names")):
        network = networks.build(source, job)
        if job == "picture":
            side = side or own_side(source, config)
            facts["side"], probes = side, (parity.probe_pictures(side),)
        else:
            windows = save_tokenizer(source, config, job, target)
            facts["layout"], probes = asdict(windows.layout), _probe_tokens(windows, job)
        _save_graph(network, probes, target)
    (target / "facts.json").write_text(json.dumps(facts))


def _probe_tokens(windows: Windows, job: Job) -> tuple[Array, ...]:
    claims = windows.tokenize(parity.PROBE_CLAIMS) if job in ("pair", "marks") else [[]]
    texts = windows.tokenize(parity.PROBE_TEXTS)
    return windows.pad([windows.cut(ids, claim)[0] for ids in texts for claim in claims])


def _save_graph(network: torch.nn.Module, probes: tuple[Array, ...], target: Path) -> None:
    tensors = [torch.from_numpy(probe) for probe in probes]
    # Tokens come in any number and pictures in one size, both in batches of any length.
    shapes = [[-1, -1] if probe.ndim == 2 else [-1, *probe.shape[1:]] for probe in probes]
    with torch.no_grad():
        outputs = [output.contiguous().numpy() for output in network(*tensors)]
        graph = openvino.convert_model(
            network,
            dynamo=True,
            example_input=[tensor[:2] for tensor in tensors],
            input=[(shape, probe.dtype.type) for shape, probe in zip(shapes, probes, strict=True)],
        )
    halve_vocabulary(graph)
    openvino.save_model(graph, target / "graph.xml", compress_to_fp16=False)
    quantise(graph, probes)
    openvino.save_model(graph, target / "graph-int8.xml", compress_to_fp16=False)
    for name, arrays in (("probes", probes), ("references", outputs)):
        save_file({str(i): array for i, array in enumerate(arrays)}, target / f"{name}.safetensors")


def save_onnx(network: Compiled, file: Path) -> None:
    """Write a text or picture network, in float32, for ONNX Runtime."""
    module = networks.build(hub.download(network.network), network.job)
    probes = tuple(torch.from_numpy(probe[:2]) for probe in network.arrays("probes"))
    axes = dict.fromkeys((0, 1) if network.job == "text" else (0,), torch.export.Dim.DYNAMIC)
    for talkative in ("torch.onnx", "onnxscript"):
        logging.getLogger(talkative).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            probes,
            dynamic_shapes=[axes] * len(probes),
            output_names=["final", "middle"],
            verbose=False,
        )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # They name this machine's folders.
    program.save(file)


if __name__ == "__main__":
    export(Path(sys.argv[1]), cast(Job, sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
