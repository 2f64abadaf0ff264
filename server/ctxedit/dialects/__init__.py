"""Wire formats. A dialect reads a request's messages, writes changed ones back and follows a reply.

base      a request, what a dialect provides, and the parts that all share
reader    a body split into messages, without parsing again what an earlier one held
extras    the text outside its messages' blocks: the system prompt, and unknown fields
settings  a request's tools and output limit
stream    a response's bytes as events
toolset   a request without some of its tools
cache_markers   where Anthropic is asked to cache, so that an edit or a trim costs less
wire      JSON as hosts really send it
session   the same for hosts with a native adapter, each in its own `session.py`

The dialects are `anthropic` (with `anthropic_blocks` and `anthropic_repairs`), `openai_chat` (with
`chat_reasoning` and `chat_usage`), `openai_responses` (with `responses_items`), `gemini` and
`ollama`. `third_party` tells the reasoning of DeepSeek, Kimi and the like from that of the makers
whose dialects they borrow.
"""

from functools import cache
from urllib.parse import unquote

from ctxedit.core.messages import Message
from ctxedit.dialects.anthropic import Anthropic
from ctxedit.dialects.base import AS_OUTPUT, Dialect, Purpose
from ctxedit.dialects.gemini import Gemini
from ctxedit.dialects.ollama import Ollama
from ctxedit.dialects.openai_chat import OpenAIChat
from ctxedit.dialects.openai_responses import OpenAIResponses
from ctxedit.dialects.session import SessionFormat
from ctxedit.hosts import registry

DIALECTS: dict[str, Dialect] = {
    dialect.name: dialect
    for dialect in (Anthropic(), OpenAIChat(), OpenAIResponses(), Gemini(), Ollama())
}


@cache
def session_formats() -> dict[str, SessionFormat]:
    return {module.FORMAT.name: module.FORMAT for module in registry.parts("session").values()}


def stored(name: str, raw: bytes) -> Message:
    """A message from the store, which has those of every dialect and session format."""
    if name.endswith(AS_OUTPUT):
        return DIALECTS[name.removesuffix(AS_OUTPUT)].output(raw)
    return (DIALECTS.get(name) or session_formats()[name]).message(raw)


def route(path: str) -> tuple[Dialect, Purpose] | None:
    """The dialect follows from the end of the path."""
    path = unquote(path.partition("?")[0]).rstrip("/")
    for dialect in DIALECTS.values():
        for ending, purpose in dialect.routes.items():
            if path.endswith(ending) and dialect.serves(path):
                return dialect, purpose
    is_plain = path.endswith(("/completions", "/api/generate"))
    return (DIALECTS[OpenAIChat.name], Purpose.PROMPT) if is_plain else None
