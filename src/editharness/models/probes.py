"""The tiny requests that show what a model can do."""

from typing import Literal

from PIL import Image

from editharness.data import Picture
from editharness.models.protocol import Reply

QUESTION = "Is snow white? Answer Yes or No."
SHORT_REPLY = 32
# Below this, Yes and No are not what the model is about to say, and their ratio means nothing.
LEAST_ANSWER_MASS = 0.05


# The prompt never mentions the word, so only a model that is given the schema can write it.
class Password(Reply):
    word: Literal["quince"]


def holds_password(reply: object) -> bool:
    return isinstance(reply, str) and "quince" in reply.lower()


def snow() -> Picture:
    return Picture(Image.new("RGB", (224, 224), "white"))
