"""Whether a candidate that is nearly its source is a better copy of it: finer, cleaner or less blocky."""

import numpy as np
from PIL import Image

from editharness.data import Picture
from editharness.instruments.instrument import Reading
from editharness.instruments.pixels import Plane, detail, ramp, smooth

_MIDDLE = 768
_BLOCK = 8
# In levels of 255. A source with less noise has none to remove, and smoothing it is no gain.
_NOISY = 1.3


def restoration(source: Picture, candidate: Picture) -> Reading:
    """From 0 to 1. Enlarging by interpolation, compressing and adding noise all give 0."""
    size, original = candidate.pixels().size, source.pixels().convert("L")
    if size[0] < 0.95 * original.width:
        return Reading(0)
    before = _middle(original.resize(size, Image.Resampling.LANCZOS))
    after = _middle(candidate.pixels().convert("L"))
    if min(after.shape) < 4 * _BLOCK:
        return Reading(0)
    (old_noise, old_edges), (new_noise, new_edges) = _noise_and_edges(before), _noise_and_edges(after)
    blocks = _blockiness(after) - _blockiness(before)
    edges, noise = new_edges / old_edges, new_noise / old_noise
    # Noise lifts the smooth parts by more than it lifts the edges.
    is_only_noise = new_edges - old_edges < 1.5 * (new_noise - old_noise)
    gains = {
        f"its edges have {edges:.2f} times the source's detail": 0
        if is_only_noise
        else ramp(edges, 1.03, 1.15),
        f"it has {noise:.0%} of the source's noise": ramp(noise, 0.8, 0.6)
        * ramp(edges, 0.4, 0.6)
        * (old_noise > _NOISY),
        "it has lost the source's compression blocks": ramp(-blocks, 0.3, 0.7) * (noise < 1.5 or edges < 1),
    }
    evidence = max(gains, key=gains.__getitem__)
    return Reading(gains[evidence], evidence)


def _middle(image: Image.Image) -> Plane:
    left, top = (max(0, length - _MIDDLE) // 2 for length in image.size)
    return np.asarray(image, np.float32)[top : top + _MIDDLE, left : left + _MIDDLE]


def _noise_and_edges(light: Plane) -> tuple[float, float]:
    """The fine detail of its smoothest parts, and of its busiest."""
    noise, edges = np.quantile(smooth(np.abs(detail(light)), 5)[::2, ::2], [0.25, 0.95]) + 0.3
    return float(noise), float(edges)


def _blockiness(light: Plane) -> float:
    """By how many levels the steps between pixels are larger on one line in eight than on the others."""
    excesses = []
    for plane in (light, light.T):
        steps = np.abs(np.diff(plane, axis=1)).clip(0, 12).mean(axis=0)
        by_phase = steps[: len(steps) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).mean(axis=0)
        excesses.append(by_phase.max() - np.median(by_phase))
    return float(np.mean(excesses))
