"""Telling other makers' reasoning from Anthropic's and OpenAI's, in those two's dialects.

DeepSeek, Kimi and the like want reasoning back with every tool call, and bind it to nothing (see
`core.reasoning`). The evidence is the reasoning's own form, or else the model's name. Neither is
enough alone: Kimi's signatures look like Anthropic's, and a relay may give a model any name.
"""

import re
from collections.abc import Callable

from ctxedit.core.messages import Block, Kind
from ctxedit.core.reasoning import is_unsigned
from ctxedit.dialects.base import Request

# The reasoning of an answer that ctxedit gives in the model's place.
OWN_REASONING = "[answered by ctxedit]"

_MODELS = re.compile(r"deepseek|kimi|moonshot|minimax|qwen|\b(?:glm|mimo|k\d)", re.IGNORECASE)
# DeepSeek signs with the message's id. Anthropic's signatures are base64, which has no hyphen.
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def has_their_form(block: Block) -> bool:
    return is_unsigned(block) or bool(_UUID.fullmatch(block.signature))


def unbound_in(request: Request) -> Callable[[Block], bool]:
    """The test for a block of this request that is a third party's reasoning."""
    return _is_readable_reasoning if _names_their_model(request) else has_their_form


def answers_need_reasoning(request: Request) -> bool:
    """Whether an answer of ctxedit's own needs some, for the provider to take it back later."""
    blocks = (block for each in request.messages if each.is_signed for block in each.blocks)
    return _names_their_model(request) or any(map(has_their_form, blocks))


def _names_their_model(request: Request) -> bool:
    return bool(_MODELS.search(str(request.field("model"))))


def _is_readable_reasoning(block: Block) -> bool:
    return block.kind is Kind.REASONING and block.name != "redacted_thinking"
