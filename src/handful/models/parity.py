"""The check that a lower precision gives float32's answers, and the probes that it uses."""

import numpy as np

from handful.core.arrays import Array, sigmoid, softmax, unit

TOLERANCE = 0.02
"""How far a confidence may move and still count as the same answer."""

# About the steepest slope of a blend's logits against the cosine between two items.
_SHARPNESS = 30

PROBE_TEXTS = [
    "my card has not arrived",
    "when will my new card get here?",
    "The match ended in a draw after extra time.",
    "Our team lost the final on penalties, and the coach resigned the next morning.",
    "refund",
    "I would like my money back, please.",
    "A dull film, saved only by its music.",
    "The battery lasts for days and the screen is lovely.",
]
PROBE_CLAIMS = ["This example is sports.", "This example is negative."]


def probe_pictures(side: int) -> Array:
    """Return six pictures of coloured waves with a little grain."""
    random = np.random.default_rng(0)
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, side)] * 2), axis=-1)
    waves = np.sin(grid[None] @ random.normal(0, 12, (6, 1, 2, 3)))
    return (128 + 90 * waves + random.uniform(-20, 20, waves.shape)).astype(np.uint8)


def drift(outputs: list[Array], references: list[Array]) -> float:
    """Return the most that a confidence moves between two runs over the probes."""
    moves = [
        np.abs(_confidences(output, reference) - _confidences(reference, reference)).max()
        for output, reference in zip(outputs, references, strict=True)
    ]
    return float(np.nan_to_num(np.max(moves), nan=1))


def _confidences(outputs: Array, references: Array) -> Array:
    if outputs.ndim == 1:  # Log-odds, which a blend weighs by about a half.
        return sigmoid(outputs / 2)
    # Each probe is classified among the others.
    return softmax(_SHARPNESS * (unit(outputs) @ unit(references).T - 9 * np.eye(len(outputs))))
