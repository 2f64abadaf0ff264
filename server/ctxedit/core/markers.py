"""ctxedit's own traces in a chat: calls to its tools, and the receipts in their results."""

import re
from enum import StrEnum
from itertools import pairwise


class Tool(StrEnum):
    CLEAR = "clear_conversation"
    EXCLUDE = "exclude_range"
    EDIT = "edit_message"
    SEARCH = "search_context"
    UNDO = "undo"
    INSPECT = "inspect_context"
    RESTORE = "restore_range"
    PIN = "pin_range"
    BRANCH = "context_branch"
    REDO = "redo"
    REAL_CLEARS = "real_clears"


class Receipt(StrEnum):
    """What a result is. A receipt is one of these prefixes and ten hex digits."""

    CHANGE = "ctx-r-"
    SEARCH = "ctx-s-"
    RETRY = "ctx-t-"
    QUESTION = "ctx-q-"


# How an excerpt of the chat begins in a report or a question, and the answer to a typed command.
EXCERPT, TYPED_ANSWER = "[ctx: ", "ctxedit: "
# Every tool's definition has this, so it tells ctxedit's tools under any name.
TOKEN_DESCRIPTION = "Only from retry_with"
# The arguments that may quote the chat, and then all that the tools take.
FREE_TEXT = frozenset(
    {
        "request",
        "start",
        "end",
        "summary",
        "message",
        "text",
        "find",
        "replace",
        "query",
        "before",
        "keep",
        "read",
    }
)
ARGUMENTS = FREE_TEXT | {
    "token",
    "kind",
    "limit",
    "include_removed",
    "unpin",
    "action",
    "name",
    "keep_last",
    "only",
    "everywhere",
    "keep_edits",
    "off",
}

RECEIPT_DIGITS = 10
_RECEIPT = re.compile(rf"(?:{'|'.join(Receipt)})[0-9a-f]{{{RECEIPT_DIGITS}}}")

# Code modes turn names into camelCase.
_SPELLINGS = {tool: re.compile(tool.replace("_", "[_-]?"), re.IGNORECASE) for tool in Tool}
_SERVER = "ctxedit"
_LAST_WORDS = {tool: tool.rpartition("_")[2] for tool in Tool}
_LAST_WORD = re.compile("|".join(_LAST_WORDS.values()))
# In JSON, also inside a string of JSON, in XML or in code.
_IS_GIVEN = r"""(?:\\*["']\s*[:>]|>|\s*=\s*["'])"""
_ARGUMENT = re.compile(rf"\b(?:request|start|message|query){_IS_GIVEN}")
_REQUEST = re.compile(rf"\brequest{_IS_GIVEN}")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_NAME_PART = re.compile("[a-z0-9]+")


def receipts_in(text: str) -> list[str]:
    return _RECEIPT.findall(text)


def tool_named(name: str) -> Tool | None:
    """The tool that a host's name may stand for. Another server's tool can share the name.

    Hosts add their own words before and after a name, and change its case.
    """
    if not _LAST_WORD.search(name.lower()):
        return None
    parts = _NAME_PART.findall(_HUMP.sub("_", name).lower())
    joined = {*parts, *map("".join, pairwise(parts))}
    return next((tool for tool in Tool if tool.replace("_", "") in joined), None)


def is_surely_ours(name: str) -> bool:
    return name in _SPELLINGS or (_SERVER in name.lower() and tool_named(name) is not None)


def tools_wrapped(arguments: str) -> list[Tool]:
    """The tools that a piece of code, or a generic "call a tool" call, may reach."""
    lowered = arguments.lower()
    names_server = _SERVER in lowered
    return [
        tool
        for tool, last_word in _LAST_WORDS.items()
        # A one-word name is too common to count unless the server is named as well.
        if (names_server or "_" in tool)
        and last_word in lowered
        and _SPELLINGS[tool].search(arguments)
    ]


def tools_called_in(answer: str) -> list[Tool]:
    """The tools that an answer may call in plain text: it names one, and holds code or markup."""
    has_code = "{" in answer or "<" in answer or "(" in answer or "`" in answer
    return tools_wrapped(answer) if has_code else []


def may_call_in(answer: str) -> bool:
    """Looser, for any form of call: a tool is named, or one of the arguments is given a value."""
    return bool(tools_wrapped(answer) or _ARGUMENT.search(answer))


def may_hold_a_request(arguments: str) -> bool:
    """Whether a call has a clear's argument at any depth, among any that the host has added."""
    return bool(_REQUEST.search(arguments))
