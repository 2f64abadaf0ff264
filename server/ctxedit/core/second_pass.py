"""Looking for removed text in whatever alignment did not account for.

| What | Taken out of it |
|---|---|
| A message or block that is not in the conversation, or that the host has changed | any passage |
| An answer that was written without the gateway, after an edit | any passage |
| An old exchange that the host has put in again | any passage |
| Unsigned reasoning from before an edit | any passage |
| A field that ctxedit does not know | any passage |
| A host's summary, and the first message of a window | what was derived from removed turns |
| A system message amid the chat, and a host's tags around the user's words | the same |
| The system prompt, and a host's reminders | the same, and whole messages |
| The user's own words, attachments, and tool results | nothing: `proof` reports them |

The result depends only on the conversation and the text, so the prompt cache holds.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum

from ctxedit.core import notes, removed, wrapping
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Edit
from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.core.nodes import Node, Origin, Rewritten
from ctxedit.core.passages import Passage, Passages, Source, replaced

_MESSAGES = (Source.USER, Source.ANSWER, Source.DERIVED)
_SCANNED = (Kind.USER, Kind.ANSWER, Kind.RESULT, Kind.SUMMARY, Kind.ATTACHMENT, Kind.OTHER)
_ALWAYS_DUE = frozenset({Kind.REMINDER, Kind.SUMMARY, Kind.REASONING})
# A host's summary is among so many messages at the start of a request.
_OPENING = 3
_MOST_REMEMBERED = 4096


class Road(StrEnum):
    """How removed text got into a request."""

    USER = "user"
    ATTACHMENT = "attachment"
    TOOL_RESULT = "tool_result"
    ANSWER = "answer"
    SYSTEM = "system"
    # A message that the host changed or added, such as its summary.
    HOST = "host"
    UNKNOWN_FIELD = "unknown_field"


class SecondPass:
    """The removed text of a conversation under one set of edits, and the rules above.

    It remembers what it has scanned, so each request pays only for the text that is new in it.
    """

    def __init__(
        self,
        conversation: Conversation,
        log: Sequence[Edit],
        derived: Sequence[Passage],
        path: Sequence[Node] | None = None,
    ) -> None:
        """For `derived` and `path`, see `removed.passages_of`."""
        self.log, self.derived = log, derived
        self.state = conversation.state(log)
        self._conversation, self._path = conversation, path
        self._passages: Passages | None = None
        # By rule and text: the text that is sent instead, or None if it is the same.
        self._scanned: dict[tuple[str, int], str | None] = {}
        standing = {edit.id for edit in self.state.edits}
        numbers = [number for number, id in enumerate(conversation.edits) if id in standing]
        self.is_active = bool(numbers)
        # By their parent: the edited messages, which a host may merge into the next that it sends.
        self._edited: dict[Node | None, list[Node]] = {}
        for node in map(conversation.nodes.__getitem__, self.state.targeted):
            self._edited.setdefault(node.parent, []).append(node)
        self.first_edit, self.last_edit = min(numbers, default=0), max(numbers, default=0)

    @property
    def passages(self) -> Passages:
        if self._passages is None:
            self._passages = removed.passages_of(
                self._conversation, self.state, self.derived, path=self._path
            )
        return self._passages

    @property
    def is_indexed(self) -> bool:
        return self._passages is not None and self._passages.is_indexed

    @property
    def bytes_held(self) -> int:
        return self._passages.bytes_held if self._passages else 0

    def shed(self) -> None:
        self._passages = None

    def is_due(self, index: int, message: Message, node: Node | None) -> bool:
        """A quick test that most messages of a request fail. `rewritten` ones are due anyway."""
        if node is None or not _ALWAYS_DUE.isdisjoint(message.kinds):
            return True
        return not node.observed and (
            index < _OPENING
            or node.parent in self._edited
            or self._is_slipped_in(node)
            or (bool(self.derived) and any(map(_may_hold_summary, message.blocks)))
        )

    def cleaned(
        self,
        blocks: Sequence[Block | None],
        message: Message,
        node: Node | None,
        rewritten: Rewritten | None,
        *,
        is_first: bool = False,
        is_newest: bool = False,
    ) -> list[Block | None]:
        """A message's blocks, as the edits left them.

        `is_first`: it opens the request's chat. `is_newest`: it is the user's latest message.
        """
        # The user's newest words stay as they are, even if they are an old message changed.
        rewritten = None if is_newest and node else rewritten
        if not self.is_active:
            return list(blocks)

        def clean(block: Block, position: int) -> str:
            if block.signature or block.identity:
                return block.text
            if message.role is Role.SYSTEM or block.kind is Kind.REMINDER:
                return self.in_instructions(block.text)
            if block.kind not in _SCANNED:
                return self._in_reasoning(block, node)
            if rewritten and (origin := rewritten.origins.get(position)):
                return self._beside(block.text, origin)
            if node is None or rewritten or self._is_slipped_in(node):
                # An attachment has no identity, so one in a known message is taken for the user's.
                is_users = node and block.kind is Kind.ATTACHMENT
                return block.text if is_users else self.in_any_text(block.text)
            opens_window = is_first and node.depth > 0
            if opens_window and (quote := wrapping.leading_quote(block.text)):
                return self.in_any_text(quote) + self._in_summary(block.text[len(quote) :])
            if block.kind is Kind.SUMMARY or opens_window or message.by_model:
                return block.text if node.observed else self._in_summary(block.text)
            text = self._without_merged(block, message, node)
            may_hold_summary = self.derived and _may_hold_summary(block)
            return self._in_hosts_part(block.with_text(text)) if may_hold_summary else text

        return [block and block.with_text(clean(block, at)) for at, block in enumerate(blocks)]

    def in_any_text(self, text: str) -> str:
        return self._once("any", text, lambda: self.passages.redact(text))

    def in_setting(self, text: str) -> str:
        """A field's value may well be a word that the user once typed, such as "auto"."""
        return self._once("field", text, lambda: self.passages.redact(text, short_too=False))

    def in_instructions(self, text: str) -> str:
        """They may share whole paragraphs with a file that the model read, or with its answer."""

        def clean() -> str:
            hits = self.passages.whole_in(text, _MESSAGES)
            telling = {hit.passage for hit in hits if hit.passage.telling}
            # Several messages are a transcript. One answer may be a prompt that the model wrote.
            if len(telling) < 2:
                telling = {passage for passage in telling if passage.source is not Source.ANSWER}
                hits = [hit for hit in hits if hit.passage in telling]
            return replaced(text, hits)

        return self._once("instructions", text, clean)

    def _in_summary(self, text: str) -> str:
        if not self.derived:
            return text
        return self._once(
            "summary", text, lambda: replaced(text, self.passages.whole_in(text, [Source.DERIVED]))
        )

    def _in_hosts_part(self, block: Block) -> str:
        if block.kind is not Kind.USER or self._in_summary(block.text) == block.text:
            return self._in_summary(block.text)
        parts = wrapping.unwrap(block.text)
        if not parts.retrieved:
            return block.text
        return self._in_summary(parts.before) + parts.words + self._in_summary(parts.after)

    def _in_reasoning(self, block: Block, node: Node | None) -> str:
        """The model may have gone over a message in its thoughts before that was removed."""
        if block.kind is not Kind.REASONING or node is None or node.edits_before is None:
            return block.text
        had_it = node.edits_before <= self.last_edit or not node.observed
        return self.in_any_text(block.text) if had_it else block.text

    def _beside(self, text: str, origin: Origin) -> str:
        """What the host has added to a block that stays."""
        block_edit = self.state.of_block(origin.node, origin.address, origin.block)
        known = (block_edit.text_of(origin.block) if block_edit else origin.block.text).strip()
        if text.strip() in known:
            return text
        before, same, after = text.partition(known) if known else (text, "", "")
        return self.in_any_text(before) + same + self.in_any_text(after)

    def _without_merged(self, block: Block, message: Message, node: Node) -> str:
        """A message that has no answer, or lost it, is sent as the start of the next one.

        Its edits go with it, unless it may be the user who has typed it again with more.
        """
        answer = self._conversation.newest_child(node)
        for earlier in self._edited.get(node.parent, ()):
            is_answered = self._conversation.newest_child(earlier)
            if earlier is node or (is_answered and (answer is None or answer.observed)):
                continue
            is_longer = len(message.identities) > len(earlier.message.identities)
            for old, block_edit in removed.block_edits_of(self.state, earlier):
                if block_edit is None or block_edit.is_routers or old.kind is not block.kind:
                    continue
                rest = block.text.removeprefix(old.text.rstrip())
                if rest != block.text and (rest.startswith("\n") if rest.strip() else is_longer):
                    return (notes.REMOVED if block_edit.removed else block_edit.text_of(old)) + rest
        return block.text

    def _is_slipped_in(self, node: Node) -> bool:
        """An answer since the first edit that the gateway did not see, or an old one's prompt."""
        if node.observed or (node.edits_before or 0) <= self.first_edit:
            return False
        if node.message.role is Role.ASSISTANT:
            return True
        answer = self._conversation.newest_child(node)
        if answer is None or answer.observed or not node.message.is_prompt:
            return False
        same = self._conversation.by_model.get(answer.message.fingerprint, ())
        return any(each.observed for each in same)

    def _once(self, rule: str, text: str, clean: Callable[[], str]) -> str:
        key = rule, hash(text)
        if key not in self._scanned:
            if len(self._scanned) >= _MOST_REMEMBERED:
                self._scanned.clear()
            cleaned = clean()
            self._scanned[key] = None if cleaned == text else cleaned
        return self._scanned[key] or text


def _may_hold_summary(block: Block) -> bool:
    """A system message amid the chat is read as a result with no call."""
    if block.kind is Kind.RESULT:
        return not (block.call_id or block.name)
    return block.kind is Kind.USER and "</" in block.text
