"""A judge that answers at once without looking, in the form that each side can read."""

import json
import threading
import zlib

from tests.loopback import Loopback, instance

_MARKS = {f"score_{side}_{what}": 3 for side in "AB" for what in ("instruction", "quality")}
# The shortest reply that rewardharness reads: no thought, and no tool call.
VERDICT = f"<answer>{json.dumps({'preference': 'A', **_MARKS})}</answer>"
# A prompt that starts so is answered as ImgEdit-Bench asks.
RATE = "Give three ratings."


def yes(seen):
    if not seen.images or "praises" in seen.text:
        return 0.1
    return 0.3 + zlib.crc32(seen.images[-1][-200:]) % 600 / 1000


def reply(seen):
    if seen.text.startswith(RATE):
        return "First: 3\nSecond: 3\nThird: 3"
    return instance(seen.schema, seen.schema, 0.7) if seen.schema else VERDICT


if __name__ == "__main__":
    with Loopback(record=False, yes=yes, reply=reply) as server:
        print(server.url, flush=True)
        threading.Event().wait()
