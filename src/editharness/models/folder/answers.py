"""Reading an answer file."""

import codecs

from pydantic import ValidationError

from editharness.errors import Failure, explain
from editharness.models.folder.page import Page, TextReply
from editharness.models.protocol import Reply


class _Refusal(Reply):
    refusal: str


class WrongAnswer(Exception):
    """The file is whole, and needs correcting."""


def read_answer(content: bytes, page: Page) -> str | Failure | None:
    """The reply, or a refusal. None while the file is still being written."""
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        # A misspelt field would otherwise be dropped without a word.
        reply = page.schema.model_validate_json(content, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "json_invalid" and "EOF while parsing" in first["msg"]:
            return None
        try:
            return Failure(f"{page.name} was refused: {_Refusal.model_validate_json(content).refusal}")
        except ValidationError:
            raise WrongAnswer(explain(error)) from None
    if not isinstance(reply, TextReply):
        return content.decode()
    if not reply.text.strip():
        raise WrongAnswer("text: it is empty")
    return reply.text
