"""Undoing what an editor does to a whole picture by the way: a zoom or shift, and a change of tone."""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from editharness.instruments.pixels import Plane

# How far the left, top, right and bottom edges moved, as shares of the width and height.
Movement: TypeAlias = NDArray[np.float64]

SIDES = (24, 64, 160, 400)
_SAMPLED = 2500


def find_movement(before: Image.Image, after: Image.Image, sides: tuple[int, ...] = SIDES) -> Movement:
    """Lucas-Kanade for a shift and a stretch along each axis, from coarse to fine. Both images are grey."""
    movement = np.zeros(4)
    for side in sides:
        old, new = (image.resize((side, side), Image.Resampling.BILINEAR) for image in (before, after))
        wanted = np.asarray(old, np.float32)
        down, across = np.gradient(wanted, 1 / side)
        x = (np.arange(side) + 0.5) / side
        y = x[:, None]
        inside = (slice(side // 8, -side // 8, 1 + side // 150),) * 2
        moves = [across * (1 - x), down * (1 - y), across * x, down * y]
        # The last two take up a change of contrast and of brightness.
        effects = np.stack([*moves, wanted, np.full_like(wanted, 100)], -1)[inside].reshape(-1, 6)
        solver = np.linalg.pinv(effects.T @ effects, rcond=1e-6)[:4] @ effects.T
        for _ in range(3):
            movement += solver @ (wanted - np.asarray(move_back(new, movement)))[inside].ravel()
    return movement


def move_back(image: Image.Image, movement: Movement) -> Image.Image:
    box = (movement + np.array([0, 0, 1, 1])) * (image.size * 2)
    return image.transform(image.size, Image.Transform.EXTENT, box.tolist(), Image.Resampling.BICUBIC)


def overlap(before: Image.Image, after: Image.Image, movement: Movement) -> tuple[Image.Image, Image.Image]:
    """Both in the first one's frame, without the border that the movement exposed."""
    width, height = before.size
    border = int(np.abs(movement * (before.size * 2)).max()) + 3
    inside = border, border, width - border, height - border
    return before.crop(inside), move_back(after, movement).crop(inside)


def match_tone(before: Plane, after: Plane) -> Plane:
    """`before`, with the tone and sharpness that bring it nearest to `after`. Channels come last."""
    terms = _tone_terms(before)
    sampled = np.random.default_rng(0).integers(terms.shape[1], size=_SAMPLED)
    known, old, new = (
        terms[:, sampled].astype(np.float64),
        *(x.reshape(-1, 3)[sampled] for x in (before, after)),
    )
    amounts = []
    for start, end in zip(old.T, new.T, strict=True):
        is_clipped = (end <= 4) | (end >= 251)
        weights = 1.0 - 0.99 * is_clipped
        for _ in range(4):
            weighted = known * weights
            amount = np.linalg.solve(weighted @ known.T + 1e-2 * np.eye(len(known)), weighted @ (end - start))
            predicted = start + amount @ known
            # Outliers count for little, so that a real edit does not bend the fit towards itself.
            weights = 1 / (1 + ((end - predicted) / 4) ** 2)
            # A clipped pixel counts only while the fit falls short of it.
            weights[is_clipped] = (abs(predicted - 128) < abs(end - 128))[is_clipped]
        amounts.append(amount)
    fitted = (terms.T @ np.array(amounts, np.float32).T).reshape(before.shape)
    return np.asarray((before + fitted).clip(0, 255), np.float32)


def _tone_terms(colours: Plane) -> Plane:
    """A curve for each channel, a vignette, and an unsharp mask."""
    channels = np.ascontiguousarray(colours.reshape(-1, 3).T) / 128 - 1
    rows, columns = (np.linspace(-1, 1, length, dtype=np.float32) ** 2 for length in colours.shape[:2])
    vignette = (rows[:, None] + columns).ravel() * (channels[1] + 1)
    edges = (colours - cv2.GaussianBlur(colours, (0, 0), max(colours.shape) / 256)).reshape(-1, 3).T / 32
    squares = channels * channels
    return np.vstack([channels, squares, squares * channels, edges, vignette, np.ones_like(vignette)])
