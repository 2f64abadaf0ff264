"""Branches: named sets of edits over one conversation. `core.edits` says what holds on which.

Creating, switching and deleting are entries of the log, so undo takes them back, and a rewind
or a fork treats them like any other edit.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from ctxedit.core.edits import Actor
from ctxedit.core.gap_repair import Draft
from ctxedit.core.nodes import Node
from ctxedit.phrases import Phrase
from ctxedit.service.blocks import BlockRef
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import ConversationView

_NAME = re.compile(r"\w(?:[\w.-]{0,38}\w)?")


class Difference(Struct, frozen=True):
    """A block, skill or tool that two branches send differently. Empty text: it is not sent."""

    # A reference, or a phrase such as `tool Bash` or `router`.
    ref: str
    before: str
    after: str
    # As written, edited, shortened, summarised, removed, left out, added, absent, on or off.
    before_state: str
    after_state: str


class SentBlock(Struct, frozen=True):
    """What one branch sends of a block."""

    block: BlockRef
    state: str
    text: str


def require_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.name", what=what))
    return name


def active(view: ConversationView) -> str:
    return view.branches.names[view.branches.active]


def key_of(view: ConversationView, name: str) -> str:
    """With no name, the active branch."""
    known = view.branches
    key = known.named(name) if name else known.active
    if key is None:
        names = ", ".join(known.names.values())
        raise Refusal(Reason.UNKNOWN_REFERENCE, Phrase("refusal.noBranch", names=names))
    return key


def key_named(view: ConversationView, name: str) -> str:
    """The same, where a name has to be given."""
    return view.branches.named(name) or key_of(view, require_name(name, "branch"))


def diff(
    view: ConversationView, first: str, second: str, *, switches: bool = True
) -> list[Difference]:
    """`switches`: also whether the router and trimming are on, which takes the editor's view."""
    one, other = (view.with_branch(key_of(view, name)) for name in (first, second))
    said: tuple[set[str], set[str]] = set(), set()
    found = [
        Difference(old.block.ref, _text(old, said[0]), _text(new, said[1]), old.state, new.state)
        for old, new in differing(one, other)
    ]
    for key in sorted({*one.state.overrides, *other.state.overrides}):
        was, now = one.state.override(*key), other.state.override(*key)
        if was != now:
            texts = ("\n\n".join(filter(None, [e.description, e.text])) for e in (was, now))
            # The other side of an added skill has no such skill at all.
            states = [
                "absent" if (was.added or now.added) and not e.added else e.state
                for e in (was, now)
            ]
            found.append(Difference(Phrase(f"branches.ref.{key[0]}", name=key[1]), *texts, *states))
    # These may leave the next request alone, and still change a later one.
    for name, first_on, second_on in [
        ("router", one.is_routed, other.is_routed),
        ("trimming", one.is_trimmed, other.is_trimmed),
    ]:
        if switches and first_on != second_on:
            states = ["on", "off"] if first_on else ["off", "on"]
            found.append(Difference(Phrase(f"branches.ref.{name}"), "", "", *states))
    return found


def report(view: ConversationView) -> str:
    """For the model. It quotes nothing, since it stays in the chat."""
    lines = []
    for key, name in view.branches.names.items():
        other, mark = view.with_branch(key), " (active)" * (key == view.branches.active)
        changes = "; ".join(edit.label for edit in other.state.edits[-5:]) or "no edits"
        lines.append(f"{name}{mark}: about {other.size:,} tokens; {changes}")
    return "\n".join(lines)


def diff_report(view: ConversationView, name: str) -> str:
    """For the model: which blocks differ on a branch, without their text."""
    found = diff(view, "", view.branches.names[key_named(view, name)], switches=False)
    lines = [f"{d.ref}: {d.before_state} -> {d.after_state}" for d in found[:50]]
    lines += [f"and {len(found) - 50} more"] if len(found) > 50 else []
    return "\n".join([f"From {active(view)} to {name}:", *(lines or ["no difference"])])


def users_edits(view: ConversationView, key: str) -> set[str]:
    return {edit.id for edit in view.with_branch(key).state.edits if edit.actor is Actor.USER}


def differing(one: ConversationView, other: ConversationView) -> list[tuple[SentBlock, SentBlock]]:
    """By their projections, so with the router's choice. Both views have the same path."""
    views, drafts = (one, other), (one.projection().draft, other.projection().draft)
    shown = (node.depth for node in one.path if node.depth in one.shown)
    indexes = {depth: index for index, depth in enumerate(shown)}
    found = []
    for node in one.path:
        index = indexes.get(node.depth)
        is_edited = any(view.state.touches(node) for view in views)
        if is_edited or any(index in draft.changed for draft in drafts):
            sides = (_sent(view, node, d, index) for view, d in zip(views, drafts, strict=True))
            found += [(a, b) for a, b in zip(*sides, strict=True) if a != b]
    return found


def _text(sent: SentBlock, summaries: set[str]) -> str:
    """A summary is sent once for its whole range. `summaries` gathers those that were given."""
    if sent.text in summaries and sent.block.summary:
        return ""
    summaries.add(sent.block.summary)
    return sent.text


def _sent(
    view: ConversationView, node: Node, draft: Draft, index: int | None
) -> Iterator[SentBlock]:
    """`index`: the node's in the draft. None: the host no longer sends it."""
    for block in view.blocks(node):
        sent = block if index is None else draft.at((index, block.index))
        if block.removed:
            yield SentBlock(block, "summarised" if block.summary else "removed", block.summary)
        elif sent is None:
            yield SentBlock(block, "left out" if node.depth in view.left_out else "removed", "")
        elif sent.text != block.text:
            yield SentBlock(block, "shortened", sent.text)
        else:
            yield SentBlock(block, "edited" if block.edited else "as written", block.text)
