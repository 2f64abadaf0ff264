"""What each tool takes. The descriptions are what the model reads, so every word counts."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from ctxedit.core.markers import TOKEN_DESCRIPTION, Tool
from ctxedit.dialects import wire
from ctxedit.dialects.base import MALFORMED
from ctxedit.service.commands import Part
from ctxedit.service.results import Reason, Refusal

_PLACE = "A quote from one message, or its reference from search_context"
_NARROWING = re.compile(
    r"(?i)kind|type|role|except|exclud|keep|only|filter|unless|skip|preserve|before|after|until"
    r"|last|turns"
)


def _joined(value: object) -> object:
    """A model may give a list of references as a list."""
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _is_blank(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_blank, value))
    return not (value.strip() if isinstance(value, str) else value)


def _tidied(value: object) -> object:
    if isinstance(value, list):
        return [_tidied(item) for item in value if not _is_blank(item)]
    return wire.well_formed(value) if isinstance(value, str) else value


class Arguments(BaseModel):
    """One call of a tool. A subclass's docstring is its tool's description."""

    # Hosts add arguments of their own.
    model_config = ConfigDict(extra="ignore", frozen=True, coerce_numbers_to_str=True)

    tool: ClassVar[Tool]
    # For a tool that removes: its own arguments for taking less. To ignore another would take more.
    narrowed_by: ClassVar[str] = ""
    token: Annotated[str, Field(description=TOKEN_DESCRIPTION)] = ""

    def is_written_in(self, arguments: str) -> bool:
        """Whether the JSON of a call, as the model wrote it, comes to these very arguments."""
        try:
            return self.model_validate(wire.loads(arguments.encode())) == self
        except MALFORMED:
            return False

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """A blank optional argument counts as left out: models and hosts fill them all in."""
        literal = cls._literal(given)
        for name in given.keys() - cls.model_fields.keys() if cls.narrowed_by else ():
            if _NARROWING.search(name) and not _is_blank(given[name]):
                raise ValueError(f"there is no argument {name[:40]!r}; use {cls.narrowed_by}")
        given = {k: _joined(v) if k == "start" else v for k, v in given.items()}
        return {
            name: _tidied(value)
            for name, value in given.items()
            if not _is_blank(value) or (name in literal and isinstance(value, str | int))
        }

    @classmethod
    def _literal(cls, given: Mapping[str, Any]) -> set[str]:
        """The arguments that mean what they say even when blank."""
        return {name for name, field in cls.model_fields.items() if field.is_required()}


class ClearConversation(Arguments):
    """Stop receiving everything before the user's latest message. Only when the user asks to \
clear, reset or forget this conversation, in any language. Not for "forget it", a question \
about clearing, or clearing anything else. Give request alone, unless they ask to keep something."""

    tool = Tool.CLEAR
    narrowed_by = "keep_last, keep or summary"
    request: Annotated[str, Field(description="The user's latest message, word for word")] = ""
    keep_last: Annotated[int, Field(ge=0, description="If asked: how many last turns stay")] = 0
    keep: Annotated[list[str], Field(description="If asked: references or quotes that stay")] = []
    summary: Annotated[str, Field(description="If asked: stands in for the rest")] = ""

    @field_validator("keep", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given


class ExcludeRange(Arguments):
    """Stop receiving a range of messages, both ends included, or put a summary in their place. \
You may drop your own answers and tool outputs; the user's messages only when they ask."""

    tool = Tool.EXCLUDE
    narrowed_by = "only, or a list of references such as m3, m5-m7 as start"
    start: Annotated[str, Field(description=_PLACE)]
    end: Annotated[str, Field(description="The same; default: start")] = ""
    summary: Annotated[str, Field(description="Stands in for the range")] = ""
    only: Annotated[Part | None, Field(description="Drop just this kind in it")] = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.only and self.summary:
            raise ValueError("give only or summary, but not both")
        return self


class EditMessage(Arguments):
    """Change the text of an earlier message as you receive it. Give text, or find and replace. \
Reword the user's messages only when they ask and give the new words."""

    tool = Tool.EDIT
    message: Annotated[str, Field(description=_PLACE)] = ""
    text: Annotated[str, Field(description="The whole new text")] = ""
    find: Annotated[str, Field(description="Must occur exactly once")] = ""
    replace: str | None = None
    everywhere: Annotated[bool, Field(description="Every match in the chat; no message")] = False

    @classmethod
    def _literal(cls, given: Mapping[str, Any]) -> set[str]:
        # White space can be found, and an empty replacement deletes.
        replacing = {"find", "replace"} if _is_blank(given.get("text")) else set()
        return super()._literal(given) | replacing

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.everywhere == bool(self.message.strip()) or (self.everywhere and self.text):
            raise ValueError("give either a message, or everywhere with find and replace")
        if self.text.strip() and not (self.find or self.replace):
            return self
        if self.find and self.replace is not None and not self.text:
            return self
        raise ValueError(
            "give either a text that is not empty, or both find and replace;"
            " to remove a message, use exclude_range"
        )


class SearchContext(Arguments):
    """Find messages of this conversation and their references. No query gives an outline."""

    tool = Tool.SEARCH
    query: Annotated[str, Field(description="Words that must all occur")] = ""
    kind: Literal["user", "answer", "reasoning", "tool"] | None = None
    before: Annotated[str, Field(description="Only messages before this reference")] = ""
    limit: Annotated[int, Field(ge=1, le=200)] = 20
    read: Annotated[str, Field(description="A reference to read whole")] = ""
    include_removed: Annotated[bool, Field(description="Only when the user asks")] = False


class UndoLatest(Arguments):
    """Take back the latest clear, exclude or edit. Only when the user asks, unless that change \
was your own."""

    tool = Tool.UNDO


class RedoLatest(Arguments):
    """Make the change that was last undone again. Only when the user asks."""

    tool = Tool.REDO


class InspectContext(Arguments):
    """Report what fills your context: tokens by category, the largest blocks, changes in force, \
what is safe to drop."""

    tool = Tool.INSPECT


class RestoreRange(Arguments):
    """Receive cleared, excluded or edited messages as they were written again. Only when the \
user asks, unless that change was your own."""

    tool = Tool.RESTORE
    start: Annotated[str, Field(description="A reference (m7, m7.2)")]
    end: str = ""
    keep_edits: bool = False


class PinRange(Arguments):
    """Keep a range of messages through later clears. Only when the user asks."""

    tool = Tool.PIN
    start: Annotated[str, Field(description=_PLACE)]
    end: str = ""
    unpin: bool = False


class ContextBranch(Arguments):
    """Named sets of context edits, not git. create copies the active one and switches to it."""

    tool = Tool.BRANCH
    action: Literal["list", "create", "switch", "diff", "delete"]
    name: str = ""


class RealClears(Arguments):
    """Switch ctxedit's real (live) clears on or off for this app. Only when the user asks."""

    tool = Tool.REAL_CLEARS
    off: Annotated[bool, Field(description="Default: switch on")] = False


# The tools that may change the chat, all that are about the chat, and all of them.
Changing = (
    ClearConversation
    | ExcludeRange
    | EditMessage
    | UndoLatest
    | RedoLatest
    | RestoreRange
    | PinRange
    | ContextBranch
)
OnChat = Changing | SearchContext | InspectContext
ToolCall = OnChat | RealClears
_MODELS = {model.tool: model for model in get_args(ToolCall)}
BY_TOOL: dict[Tool, type[ToolCall]] = {tool: _MODELS[tool] for tool in Tool}


def parse(tool: Tool, given: Mapping[str, Any]) -> ToolCall:
    try:
        return BY_TOOL[tool].model_validate(given)
    except ValidationError as error:
        # Values are left out: they may quote text that is later removed.
        causes = "; ".join(
            ": ".join([*map(str, problem["loc"]), problem["msg"].removeprefix("Value error, ")])
            for problem in error.errors()
        )
        message = f"Bad arguments for {tool} ({causes}). Correct them and call it again."
        raise Refusal(Reason.INVALID_ARGUMENTS, message) from None
