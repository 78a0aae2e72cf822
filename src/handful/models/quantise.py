"""Rewrites a graph's linear layers to multiply in 8 bits, and its vocabulary to take 16.

Each run of `GROUP` weights has its own scale. The engine scales each token's activations in the
same runs as it goes, so no answer depends on what else is in the batch.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from handful.core.arrays import Array
from handful.models.runtime import openvino

GROUP = 64

ops = openvino.opset13


def halve_vocabulary(graph: Any) -> None:
    """Store the largest lookup table in float16. In float32 the engine reads it whole to load."""
    lookups = [node for node in graph.get_ordered_ops() if node.get_type_name() == "Gather"]
    tables = [node.input_value(0).get_node() for node in lookups]
    stored = [t for t in tables if t.get_type_name() == "Constant" and len(t.shape) == 2]
    table = max(stored, key=lambda each: each.get_data().size, default=None)
    if table is not None and table.get_data().dtype == np.float32:
        halved = ops.convert(ops.constant(table.get_data().astype(np.float16)), "f32")
        table.output(0).replace(halved.output(0))


def quantise(graph: Any, probes: Sequence[Array]) -> None:
    """Change the graph in place. The probes show which channels are always large."""
    by_input = defaultdict(list)
    for node in filter(_is_linear, graph.get_ordered_ops()):
        source = node.input_value(0)
        by_input[source.get_node().get_name(), source.get_index()].append(node)
    layers = list(by_input.values())
    taps = [nodes[0].input_value(0) for nodes in layers]

    for nodes, seen in zip(layers, _activations(graph, taps, probes), strict=True):
        # A few channels would use up the 8 bits. Take their level out of the product and share
        # their spread with the weights, as SmoothQuant does (Xiao et al. 2023, arXiv:2211.10438).
        weights = [node.input_value(1).get_node().get_data() for node in nodes]
        level = np.median(seen, axis=0)
        spread = np.sqrt(_size(seen - level) / _size(np.concatenate(weights)))
        shifted = ops.subtract(nodes[0].input_value(0), level)
        evened = ops.multiply(shifted, 1 / spread)
        for node, matrix in zip(nodes, weights, strict=True):
            product = ops.matmul(evened, _in_bytes(matrix * spread), False, True)
            node.output(0).replace(ops.add(product, matrix @ level).output(0))


def _is_linear(node: Any) -> bool:
    if node.get_type_name() != "MatMul" or not node.get_attributes()["transpose_b"]:
        return False
    weights = node.input_value(1).get_node()
    if weights.get_type_name() != "Constant":
        return False
    return len(weights.shape) == 2 and weights.shape[1] % GROUP == 0


def _activations(graph: Any, taps: list[Any], probes: Sequence[Array]) -> list[Array]:
    """Return the (tokens, channels) that the probes send through each tap."""
    if not taps:
        return []
    tapped = openvino.Model(taps, graph.get_parameters()).clone()
    run = openvino.compile_model(tapped, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return [found.reshape(-1, found.shape[-1]) for found in run(list(probes)).to_tuple()]


def _size(rows: Array) -> Array:
    """Return each column's root mean square, kept clear of zero."""
    return np.sqrt((rows**2).mean(axis=0)) + rows.std() / 100 + 1e-9


def _in_bytes(matrix: Array) -> Any:
    """Return the matrix as bytes and their scales, in the form that the engine keeps packed."""
    groups = matrix.reshape(len(matrix), -1, GROUP)
    low, high = (end(axis=2, keepdims=True, initial=0) for end in (groups.min, groups.max))
    step = (high - low) / 255 + 1e-12
    zero = np.round(-low / step)
    levels = np.clip(np.round(groups / step) + zero, 0, 255)
    stored = (ops.convert(ops.constant(part.astype(np.uint8)), "f32") for part in (levels, zero))
    return ops.reshape(ops.multiply(ops.subtract(*stored), step), list(matrix.shape), False)
