"""Milliseconds for a new candidate on each instrument, once its model is loaded and the source seen."""

import statistics
import time

from PIL import Image

from editharness.data import Edit, Picture
from editharness.evaluation.drawing import photograph, write
from editharness.instruments import Instruments
from editharness.instruments.integrity import Integrity
from editharness.models import Cache

CANDIDATES = 20


def main() -> None:
    store, photo = Cache(), write(photograph("astronaut.png"), "FLIGHT CREW", (20, 440, 300, 500))
    named = {
        name: Instruments(store)[name]
        for name in ("change", "colour", "sharpness", "structure", "text", "objects")
    }
    source = Picture(photo)
    for number, (name, instrument) in enumerate({"integrity": Integrity(store), **named}.items()):
        seconds = []
        for index in range(CANDIDATES + 1):
            edited = photo.copy()
            edited.paste(Image.new("RGB", (80, 80), (number, 90, 220)), (10 * index, 200))
            edit = Edit("Add a blue square.", (source,), Picture(edited))
            start = time.perf_counter()
            instrument.measure(edit, instrument.parameters())
            seconds.append(time.perf_counter() - start)
        print(f"{name:<10}{1000 * statistics.median(seconds[1:]):7.1f} ms")


if __name__ == "__main__":
    main()
