"""Small array functions that work alike on NumPy arrays and torch tensors."""

from typing import Any

from array_api_compat import array_namespace

Array = Any
"""A NumPy array or, where a function says so, a torch tensor."""


def unit(vectors: Array) -> Array:
    """Scale the last axis to length one. A zero vector stays zero."""
    xp = array_namespace(vectors)
    return vectors / (xp.linalg.vector_norm(vectors, axis=-1, keepdims=True) + 1e-12)


def log_softmax(logits: Array) -> Array:
    xp = array_namespace(logits)
    shifted = logits - xp.max(logits, axis=-1, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=-1, keepdims=True))


def softmax(logits: Array) -> Array:
    return array_namespace(logits).exp(log_softmax(logits))


def sigmoid(logits: Array) -> Array:
    return (1 + array_namespace(logits).tanh(logits / 2)) / 2


def squared_distances(queries: Array, others: Array) -> Array:
    """Return (..., queries, others) for (..., queries, dim) and (..., others, dim)."""
    xp = array_namespace(queries, others)
    lengths = xp.sum(queries**2, axis=-1)[..., None] + xp.sum(others**2, axis=-1)[..., None, :]
    return lengths - 2 * queries @ others.mT
