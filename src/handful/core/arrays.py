"""Small array functions that work alike on NumPy arrays, torch tensors and graphs for ONNX."""

from typing import Any

from array_api_compat import array_namespace

Array = Any
"""A NumPy array or, where a function asks for its namespace, any array of the standard."""


def unit(vectors: Array) -> Array:
    """Scale the last axis to length one. A zero vector stays zero."""
    xp = array_namespace(vectors)
    if not hasattr(xp, "linalg"):  # The standard leaves it optional.
        return vectors / (xp.sum(vectors**2, axis=-1, keepdims=True) ** 0.5 + 1e-12)
    return vectors / (xp.linalg.vector_norm(vectors, axis=-1, keepdims=True) + 1e-12)


def highest(values: Array) -> Array:
    """Return the highest value along the last axis, which is kept."""
    return array_namespace(values).max(values, axis=-1, keepdims=True)


def columns_of(values: Array, chosen: Array) -> Array:
    """Return the columns of (rows, columns) values for which NumPy's booleans are true."""
    xp = array_namespace(values)
    return xp.take(values, xp.asarray(chosen.nonzero()[0]), axis=1)


def at_best(values: Array, best: Array) -> Array:
    """Return each row's value for its own class, from (rows, classes) or (classes,) values."""
    xp = array_namespace(best)
    if values.ndim == 1:
        return xp.take(xp.asarray(values), best, axis=0)
    return xp.take_along_axis(values, best[:, None], axis=1)[:, 0]


def log_softmax(logits: Array) -> Array:
    xp = array_namespace(logits)
    shifted = logits - highest(logits)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=-1, keepdims=True))


def softmax(logits: Array) -> Array:
    return array_namespace(logits).exp(log_softmax(logits))


def sigmoid(logits: Array) -> Array:
    return (1 + array_namespace(logits).tanh(logits / 2)) / 2


def inverse_of(matrix: Array) -> Array:
    """Invert a positive definite NumPy matrix, in a third of the work that any other takes."""
    from scipy.linalg import inv

    return inv(matrix, check_finite=False, assume_a="pos") if len(matrix) else matrix


def squared_distances(queries: Array, others: Array) -> Array:
    """Return (..., queries, others) for (..., queries, dim) and (..., others, dim)."""
    xp = array_namespace(queries, others)
    lengths = xp.sum(queries**2, axis=-1)[..., None] + xp.sum(others**2, axis=-1)[..., None, :]
    return lengths - 2 * queries @ others.mT
