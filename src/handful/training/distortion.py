"""Random changes to a whole batch of pictures, in one resampling."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from handful.core.arrays import Array

_TURNS = [np.linalg.matrix_power([[0, -1], [1, 0]], turns) for turns in range(4)]
ORIENTATIONS = np.array(_TURNS + [turn * [-1, 1] for turn in _TURNS], np.float32)
"""Upright and the three quarter turns; then their mirror images."""


@dataclass(frozen=True)
class Distortion:
    """The most that each may be, either way. Lengths are shares of the picture's side."""

    degrees: float = 12
    zoom: float = 0.15
    stretch: float = 0.12
    shear: float = 0.15
    shift: tuple[float, float] = (0.07, 0.07)
    warp: float = 0.05


USUAL, NONE = Distortion(), Distortion(0, 0, 0, 0, (0, 0), 0)


def distort(
    pictures: Tensor, orientations: Array, most: Distortion, random: np.random.Generator
) -> Tensor:
    """Return (batch, channels, side, side) pictures, each distorted and in its orientation."""
    count, side = len(pictures), pictures.shape[-1]
    angle, zoom, stretch, shear, across, down = random.uniform(-1, 1, (6, count))
    angle = np.radians(most.degrees * angle)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    wide, high = (np.exp(most.zoom * zoom + sign * most.stretch * stretch) for sign in (1, -1))
    shape = np.array([[wide, most.shear * shear], [np.zeros(count), high]])
    matrices = ORIENTATIONS[orientations] @ rotation.transpose(2, 0, 1) @ shape.transpose(2, 0, 1)

    # The grid runs from -1 to 1. Moving a few of its points bends the strokes between them.
    knots = np.stack(np.meshgrid(*[np.linspace(-1, 1, 5) * (1 - 1 / side)] * 2)).reshape(2, -1)
    shifts = 2 * np.stack([across, down], axis=1) * most.shift
    moved = matrices @ knots + shifts[..., None]
    moved += 2 * most.warp * random.uniform(-1, 1, moved.shape)
    coarse = torch.from_numpy(moved.reshape(count, 2, 5, 5).astype(np.float32)).to(pictures.device)
    grid = functional.interpolate(coarse, (side, side), mode="bilinear", align_corners=True)
    return functional.grid_sample(
        pictures.float(), grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=False
    )
