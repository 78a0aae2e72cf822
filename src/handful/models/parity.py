"""The check that a lower precision gives float32's answers, and the probes that it uses."""

import numpy as np

from handful.core.arrays import Array, unit

TOLERANCE = 0.02
"""How far a confidence may move and still count as the same answer."""

# About the steepest slope of a blend's logits against the cosine between two items.
_SHARPNESS = 30
_TAGS = 3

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
    """Return heaps of shaded discs, which have the edges and textures of photographs."""
    random = np.random.default_rng(0)
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, side)] * 2), axis=-1)
    pictures = np.zeros((8, side, side, 3))
    for picture in pictures:
        tint, radii = random.uniform(60, 190, 3), random.uniform(0.1, 0.6) / np.arange(1, 60) ** 0.6
        for radius in [2, *radii]:
            offsets = grid - random.random(2)
            inside = (offsets**2).sum(axis=-1) < radius**2
            shading = 20 * np.sin(offsets[inside] @ random.normal(0, 3 / radius, (2, 1)))
            picture[inside] = tint + random.normal(0, 40) + random.normal(0, 15, 3) + shading
    return (pictures + random.normal(0, 4, pictures.shape)).clip(0, 255).astype(np.uint8)


def drift(outputs: list[Array], references: list[Array]) -> float:
    """Return how far the confidence of a close call moves between two runs over the probes.

    The probes' own confidences would mostly lie near 0 or 1, where they hide any error.
    """
    errors = [
        np.sqrt(np.mean(np.square(e))) for e in map(_logit_errors, outputs, references, strict=True)
    ]
    # Two classes' logits err, and at even odds confidence moves by a quarter of their difference.
    return float(np.nan_to_num(np.max(errors) * 2**0.5 / 4, nan=1))


def _logit_errors(outputs: Array, references: Array) -> Array:
    if outputs.ndim == 1 or outputs.shape[-1] == _TAGS:  # A blend weighs these by a half at most.
        return (outputs - references) / 2
    if outputs.ndim == 3:  # A vector for each token, and zeros for padding.
        outputs, references = (each[references.any(axis=-1)] for each in (outputs, references))
    cosine_errors = (unit(outputs) - unit(references)) @ unit(references).T
    return _SHARPNESS * cosine_errors[~np.eye(len(outputs), dtype=bool)]
