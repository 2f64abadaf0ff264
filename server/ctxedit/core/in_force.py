"""Which entries of a conversation's edit log hold on a path through its tree.

- One from the editor holds if its anchor is on the path, and the path had not already forked off.
- One from the chat holds if its mark (the receipt, or the id of the call) is on the path. It also
  holds if the mark has shown up elsewhere in the tree, the anchor is on the path, and the path has
  not gone on from there with a reply or a tool result of its own. That last clause keeps a twin
  chat apart.

A clear removes only the messages that it was made on, and none that took their place later. A
queued entry counts as made when the next turn begins, and until then not at all.
"""

from collections.abc import Container, Sequence
from itertools import takewhile

from msgspec import structs

from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Change, Cut, CutAtNextTurn, Edit, Exclude, Fork, Target, Undo
from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.core.nodes import Node, is_on, shared_length, turn_start

# In characters. A shorter prompt, such as "continue", is typed again and again.
_UNREPEATED = 16
_ANY_PROMPT = Message(Role.USER, (Block(Kind.USER),))


def entries_on(
    conversation: Conversation, path: Sequence[Node], session: str, also: Container[str] = ()
) -> list[Edit]:
    """The entries that hold on a path, as stored. `also`: receipts known to come after it."""
    return [
        edit
        for number, edit in enumerate(conversation.edits.values())
        if (
            is_marked_on(conversation, path, edit)
            and not _had_forked(conversation, path, edit, number)
        )
        or (also and edit.receipt in also)
        or _holds_by_anchor(conversation, path, edit, session)
    ]


def applicable(
    conversation: Conversation, entries: Sequence[Edit], path: Sequence[Node], *, busy: bool
) -> list[Edit]:
    """Those entries as they apply now. `busy`: a turn is in progress, so queued ones wait."""
    log = [_fitted(conversation, edit, path) for edit in entries]
    for edit in [edit for edit in log if edit.queued]:
        ahead = path if busy else [*path, Node.below(path[-1], _ANY_PROMPT)]
        _dequeue(conversation, log, edit, ahead)
    return log


def is_turn_over(path: Sequence[Node]) -> bool:
    last = path[-1].message
    return last.role is Role.ASSISTANT and Kind.CALL not in last.kinds


def is_marked_on(conversation: Conversation, path: Sequence[Node], edit: Edit) -> bool:
    if edit.exchange is None:
        anchor = conversation.nodes[edit.anchor]
        # A queued edit hangs on the turn in progress, whose prompt may yet be retyped.
        return is_on(path, anchor.parent if edit.queued and anchor.parent else anchor)
    return any(is_on(path, node) for node in conversation.bearers(edit))


def _had_forked(conversation: Conversation, path: Sequence[Node], edit: Edit, number: int) -> bool:
    """Whether the path had a prompt of its own by the time of this entry from the editor.

    With no session id, that is all that tells a fork from a chat that was rewound afterwards.
    """
    if edit.exchange or edit.session or is_on(path, origin := conversation.nodes[edit.origin]):
        return False
    own = path[shared_length(path, origin) :]
    older = list(takewhile(lambda n: n.edits_before is not None and n.edits_before <= number, own))
    # The user may well type a short prompt again after a rewind. Its answer is then new.
    return any(
        node.message.is_prompt
        and (node is not older[-1] or len(node.message.text_of(Kind.USER)) >= _UNREPEATED)
        for node in older
    )


def _fitted(conversation: Conversation, edit: Edit, path: Sequence[Node]) -> Edit:
    """An edit whose clear reaches no further than the path shares its messages."""
    origin = conversation.nodes[edit.origin]
    if not isinstance(cut := edit.changes[0], Cut) or is_on(path, origin):
        return edit
    depth = shared_length(path, origin)
    if cut.depth <= depth:
        return edit
    gone = tuple(Target(node.id) for node in origin.lineage() if depth <= node.depth < cut.depth)
    changes: tuple[Change, ...] = (Cut(depth), Exclude(gone), *edit.changes[1:])
    return structs.replace(edit, changes=changes)


def _dequeue(conversation: Conversation, log: list[Edit], edit: Edit, path: Sequence[Node]) -> None:
    """Move a queued edit to its place in the log, or take it out if it is not due."""
    position = log.index(edit)
    del log[position]
    later = path[shared_length(path, conversation.nodes[edit.anchor]) :]
    prompt = next((node for node in later if node.message.is_prompt), None)
    if prompt is None:
        return
    while position < len(log) and _is_earlier(conversation, log[position], edit, prompt):
        position += 1
    changes = [Cut(turn_start(prompt)) if c == CutAtNextTurn() else c for c in edit.changes]
    origin = (prompt.parent or prompt).id
    log.insert(position, structs.replace(edit, changes=tuple(changes), origin=origin))


def _is_earlier(conversation: Conversation, other: Edit, queued: Edit, prompt: Node) -> bool:
    # An undo has to stay after what it undoes, and a new branch after what it copies.
    follows = Undo(queued.id) in other.changes or isinstance(other.changes[0], Fork)
    return conversation.nodes[other.origin].depth < prompt.depth and not (
        follows or other.after_queued
    )


def _holds_by_anchor(
    conversation: Conversation, path: Sequence[Node], edit: Edit, session: str
) -> bool:
    if not (conversation.bearers(edit) and _has(path, conversation.nodes[edit.anchor])):
        return False
    if session and edit.session and session != edit.session:
        return False
    own_way = path[shared_length(path, conversation.nodes[edit.origin]) :]
    return not any(node.observed or Kind.RESULT in node.message.kinds for node in own_way)


def _has(path: Sequence[Node], prompt: Node) -> bool:
    """A host that has lost the answer to a prompt may join the prompt to the one after it."""
    if is_on(path, prompt):
        return True
    if prompt.depth + 1 >= len(path) or path[prompt.depth].parent is not prompt.parent:
        return False
    joined, own = (node.message.text_of(Kind.USER) for node in (path[prompt.depth], prompt))
    return bool(own) and joined.startswith(f"{own}\n")
