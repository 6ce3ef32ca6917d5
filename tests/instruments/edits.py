"""Photographs, edits of them, and an instrument's values for one."""

import numpy as np
from PIL import Image

from editharness.data import Task
from editharness.evaluation.audit.photographs import photograph
from editharness.instruments import Instruments
from editharness.models import Cache

CAT = photograph("chelsea.png")
COFFEE = photograph("coffee.png")
CAMERA = photograph("camera.png")


def edit_of(source, candidate, instruction="Edit it."):
    return Task.of(instruction, source, [candidate]).edits[0]


def readings(name, source, candidate, instruction="Edit it.", **parameters):
    return Instruments(Cache()).read(name, parameters, edit_of(source, candidate, instruction))


def values(*arguments, **parameters):
    return {name: reading.value for name, reading in readings(*arguments, **parameters).items()}


def patched(image, *boxes, colour=(0, 60, 255)):
    edited = image.copy()
    for box in boxes:
        edited.paste(colour, box)
    return edited


def offset_by(image, levels):
    return Image.fromarray((np.asarray(image) + np.asarray(levels)).clip(0, 255).astype(np.uint8))


def grainy(image, deviation):
    return offset_by(image, np.random.default_rng(0).normal(0, deviation, (image.height, image.width, 1)))
