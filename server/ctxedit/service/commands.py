"""Every change that can be asked for, by any front end. `planning` says what each comes to.

The web UI sends these as JSON, with the lower-case name or the tag as its `action`.
"""

from typing import Literal

from msgspec import Struct

from ctxedit.core import edits
from ctxedit.service import finding


class Range(Struct, frozen=True):
    """From one message or block to another. Each end is a reference or a quote."""

    start: str
    end: str


# A text is a quote, or a list of references and ranges: `m3`, `m3.2`, `m3-m7, m9`.
Refs = tuple[str | Range, ...]


class _Command(Struct, frozen=True, tag_field="action", tag=str.lower, forbid_unknown_fields=True):
    pass


class Clear(_Command, frozen=True):
    """Stop sending the conversation so far. A turn in progress does not count as one to keep."""

    keep_turns: int = 0
    # Earlier blocks that stay too.
    keep: Refs = ()
    # Stands for the rest.
    summary: str = ""
    # Of a typed `ctx clear, then ...`: the words that the model is not to receive.
    typed_words: str = ""


class Exclude(_Command, frozen=True):
    refs: Refs
    summary: str = ""
    # The explicit choice to switch off project instructions among them.
    standing: bool = False


Part = Literal["tool_results", "reasoning", "media"]


class ExcludeOnly(_Command, frozen=True):
    """Exclude the blocks of one kind among these. A call stays, with a note for its result."""

    refs: Refs
    part: Part


class Restore(_Command, frozen=True):
    """Bring back what is cleared or excluded, and the original of what is edited."""

    refs: Refs
    # Only bring back what is removed, as it read then.
    keep_edits: bool = False


class Pin(_Command, frozen=True):
    refs: Refs
    on: bool = True


class Reword(_Command, frozen=True, tag="edit"):
    """Put a text in the place of one message's, or of the one place in it that `find` matches."""

    ref: str | Range
    text: str
    find: str = ""


class ReplaceAll(_Command, frozen=True, tag="replace"):
    """Find and replace, in all that the model receives or in some of it."""

    find: str
    replace: str
    match_case: bool = True
    kinds: tuple[finding.Filter, ...] = ()
    refs: Refs = ()


class Rewrite(_Command, frozen=True):
    """Save the whole conversation as `document.write` gave it, changed."""

    document: str


class Tidy(_Command, frozen=True):
    """Apply the clean-up suggestions: all, or those for some outputs."""

    refs: tuple[str, ...] = ()
    # What to keep of them.
    summary: str = ""


class SetRouting(_Command, frozen=True, tag="route"):
    """Switch the router for this conversation."""

    on: bool = True


class SetTrimming(_Command, frozen=True, tag="trim"):
    """Switch trimming for this conversation."""

    on: bool = True


class Undo(_Command, frozen=True):
    # One of the history's entries. Default: the latest that is not undone.
    edit: str = ""


class Redo(_Command, frozen=True):
    pass


class CreateBranch(_Command, frozen=True):
    name: str
    # Default: the active branch.
    base: str = ""
    switch: bool = True


class SwitchBranch(_Command, frozen=True):
    name: str


class DeleteBranch(_Command, frozen=True):
    name: str


class SetOverride(_Command, frozen=True, tag="equip"):
    """Change a skill or a tool. `tools_and_skills` makes these, and checks the names."""

    change: edits.Override


Command = (
    Clear
    | Exclude
    | ExcludeOnly
    | Restore
    | Pin
    | Reword
    | ReplaceAll
    | Rewrite
    | Tidy
    | SetRouting
    | SetTrimming
    | Undo
    | Redo
    | CreateBranch
    | SwitchBranch
    | DeleteBranch
    | SetOverride
)


def can_lapse(command: Command) -> bool:
    """Whether it can be made for one request only."""
    return not isinstance(command, Undo | Redo | CreateBranch | SwitchBranch | DeleteBranch)
