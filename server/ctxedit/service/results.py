"""What a call returns."""

import secrets
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ctxedit.core.markers import RECEIPT_DIGITS, Receipt
from ctxedit.errors import CtxeditError


class Status(StrEnum):
    APPLIED = "applied"
    REJECTED = "rejected"
    NEEDS_CONFIRMATION = "needs_confirmation"
    RETRY = "retry"
    OK = "ok"


class Effect(StrEnum):
    LIVE = "live"
    NATIVE = "native"
    SOFT = "soft"


class Reason(StrEnum):
    NOT_REQUESTED = "not_requested"
    UNFINISHED_TOOL_CALL = "unfinished_tool_call"
    PROTECTED = "protected"
    UNKNOWN_REFERENCE = "unknown_reference"
    AMBIGUOUS_REFERENCE = "ambiguous_reference"
    REVERSED_RANGE = "reversed_range"
    INVALID_ARGUMENTS = "invalid_arguments"
    NO_MATCH = "no_match"
    AMBIGUOUS_MATCH = "ambiguous_match"
    NOTHING_TO_UNDO = "nothing_to_undo"
    COMPACTED = "compacted"
    DISABLED = "disabled"
    DECLINED = "declined"
    NEEDS_GATEWAY = "needs_gateway"
    SERVER_SIDE_HISTORY = "server_side_history"
    UNIDENTIFIED_CHAT = "unidentified_chat"
    UNCONFIRMED = "unconfirmed"
    STALE = "stale"
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True)
class Hit:
    ref: str
    kind: str
    snippet: str
    # Empty for a block that the model receives as it was written.
    state: str = ""


@dataclass(frozen=True)
class Result:
    """A tool call's answer. The model reads `message`; a program can go by the rest."""

    status: Status
    message: str
    effect: Effect | None = None
    reason: Reason | None = None
    hits: list[Hit] | None = None
    retry_with: dict[str, str] = field(default_factory=dict)
    # For a host that can draw it. The model never receives it.
    picture: dict[str, Any] | None = None


@dataclass(frozen=True)
class Question:
    """Something to put to the user before going on. `key` stands for exactly what was asked."""

    text: str
    key: str
    # The first words of what it is about: for a dialog, and marked as `core/excerpts.py` needs.
    excerpt: str = ""
    in_chat: str = ""

    @property
    def in_dialog(self) -> str:
        """Claude Code shows four lines, and cuts each at the edge of the terminal."""
        return "\n".join([self.text.replace("? ", "?\n", 1), self.excerpt]).strip()


@dataclass(frozen=True)
class Answer:
    key: str
    # None: the user did not choose.
    agreed: bool | None


class Refusal(CtxeditError):
    """Why something was not done, and what to do instead."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason

    def result(self, receipt: str = "") -> Result:
        message = stamped(f"{self} Nothing was changed.", receipt)
        return Result(Status.REJECTED, message, reason=self.reason)


class Retry(Exception):
    """It is not certain which chat a call belongs to. The token can turn up only in that one."""

    def __init__(self) -> None:
        self.token = new_receipt(Receipt.RETRY)

    def result(self) -> Result:
        return Result(
            Status.RETRY,
            "Nothing was done yet: ctxedit has to make sure which chat this is. In your next step,"
            f' make the same call again with token="{self.token}".',
            reason=Reason.UNIDENTIFIED_CHAT,
            retry_with={"token": self.token},
        )


def new_receipt(kind: Receipt) -> str:
    return kind + secrets.token_hex(RECEIPT_DIGITS // 2)


def stamped(message: str, receipt: str) -> str:
    """The receipt comes first, where a host that cuts results short leaves it."""
    return f"[{receipt}] {message}" if receipt else message


def ask_in_chat(question: Question, next_step: str = "") -> Result:
    words = f"{question.text} {question.in_chat}".strip()
    message = (
        f'Nothing was changed yet. Ask the user: "{words}" and end your turn.'
        f" Only if their next message is a yes, make this call again{next_step}."
    )
    return Result(
        Status.NEEDS_CONFIRMATION, stamped(message, question.key), reason=Reason.UNCONFIRMED
    )
