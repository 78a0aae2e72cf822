"""Turns a pretrained network into a graph, with all that is needed to run it without torch.

It runs as a process of its own, which hands torch's memory back when it ends:

    python -m handful.models.export SOURCE JOB SIDE TARGET
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import cast

import torch
import transformers
from safetensors.numpy import save_file

from handful.core.arrays import Array
from handful.models import networks, parity
from handful.models.catalogue import Job
from handful.models.quantise import halve_vocabulary, quantise
from handful.models.runtime import openvino
from handful.models.tokens import Layout, Windows

# Attention's cost grows with the square of the window, and sentence encoders learn on short texts.
_LONGEST_WINDOW = 256


def export(source: Path, job: Job, side: int, target: Path) -> None:
    """Write the graph, its tokenizer, and float32 outputs for the parity check."""
    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    takes_pictures = hasattr(config, "vision_config") or hasattr(config, "num_channels")
    facts: dict[str, object] = {
        "takes": "picture" if takes_pictures else "text",
        "reads_names": hasattr(config, "text_config"),
    }
    if takes_pictures == (job in ("picture", "names")):
        network = networks.build(source, job)
        if job == "picture":
            side = side or _own_side(source, config)
            facts["side"], probes = side, (parity.probe_pictures(side),)
        else:
            windows = _save_tokenizer(source, config, job, target)
            facts["layout"], probes = asdict(windows.layout), _probe_tokens(windows, job)
        _save_graph(network, probes, target, fixed_axes=job in ("picture", "names"))
    (target / "facts.json").write_text(json.dumps(facts))


def _own_side(source: Path, config: transformers.PretrainedConfig) -> int:
    crop = networks.read_settings(source / "preprocessor_config.json").get("crop_size")
    if isinstance(crop, dict):
        return crop["height"]
    return getattr(getattr(config, "vision_config", config), "image_size", 224)


def _save_tokenizer(
    source: Path, config: transformers.PretrainedConfig, job: Job, target: Path
) -> Windows:
    if (source / "tokenizer.json").is_file() and config.model_type == "siglip":
        # transformers would pick SentencePiece's own tokenizer, which cannot be saved this way.
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(source)
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))

    if job == "names":
        window = config.text_config.max_position_embeddings
    elif job == "pair":
        window = config.position_buckets // 2
    else:
        trained = networks.read_settings(source / "sentence_bert_config.json")
        longest = trained.get("max_seq_length") or config.max_position_embeddings - 2
        window = min(longest, _LONGEST_WINDOW)

    word, framed = tokenizer.encode("a", add_special_tokens=False), tokenizer.encode("a")
    start = framed.index(word[0])
    layout = Layout(
        first=framed[:start],
        last=framed[start + len(word) :],
        pad=tokenizer.pad_token_id or 0,
        window=window,
        fixed_length=job == "names",
    )
    return Windows(target / "tokenizer.json", layout)


def _probe_tokens(windows: Windows, job: Job) -> tuple[Array, ...]:
    claims = windows.tokenize(parity.PROBE_CLAIMS) if job == "pair" else [[]]
    texts = windows.tokenize(parity.PROBE_TEXTS)
    return windows.pad([windows.cut(ids, claim)[0] for ids in texts for claim in claims])


def _save_graph(
    network: torch.nn.Module, probes: tuple[Array, ...], target: Path, fixed_axes: bool
) -> None:
    tensors = [torch.from_numpy(probe) for probe in probes]
    shapes = [[-1, *probe.shape[1:]] if fixed_axes else [-1, -1] for probe in probes]
    with torch.no_grad():
        outputs = [output.contiguous().numpy() for output in network(*tensors)]
        graph = openvino.convert_model(
            network,
            example_input=[tensor[:2] for tensor in tensors],
            input=[(shape, probe.dtype.type) for shape, probe in zip(shapes, probes, strict=True)],
        )
    halve_vocabulary(graph)
    openvino.save_model(graph, target / "graph.xml", compress_to_fp16=False)
    quantise(graph, probes)
    openvino.save_model(graph, target / "graph-int8.xml", compress_to_fp16=False)
    for name, arrays in (("probes", probes), ("references", outputs)):
        save_file({str(i): array for i, array in enumerate(arrays)}, target / f"{name}.safetensors")


if __name__ == "__main__":
    export(Path(sys.argv[1]), cast(Job, sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
