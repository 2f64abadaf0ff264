"""One conversation as the editor shows it at one moment. Nothing here changes anything."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ctxedit.core import edits, tokens
from ctxedit.core.edits import Target
from ctxedit.core.messages import Kind, Role
from ctxedit.core.nodes import is_on, turn_start
from ctxedit.phrases import Phrase
from ctxedit.service import commands, document, finding, planning, policy, summaries
from ctxedit.service.blocks import BlockRef
from ctxedit.service.commands import Command
from ctxedit.service.editor import history, previews, views
from ctxedit.service.editor.history import Entry
from ctxedit.service.editor.previews import Preview
from ctxedit.service.editor.views import BlockView, Match, Place, Status
from ctxedit.service.finding import Found, Version
from ctxedit.service.measuring import Measurement
from ctxedit.service.planning.reword import texts_of
from ctxedit.service.planning.selection import blocks_of
from ctxedit.service.planning.undo import redoable
from ctxedit.service.results import Effect, Reason, Refusal
from ctxedit.service.summaries import Summary
from ctxedit.service.upcoming import UpcomingRequest
from ctxedit.service.view import ConversationView
from ctxedit.store.requests import Latest, Sent


@dataclass(eq=False)
class Workspace:
    """A view, with what only the editor adds: a title, the last request, and hidden blocks."""

    view: ConversationView
    title: str
    # The latest request: its figures, and its body if that is kept.
    last: Sent
    latest: Latest | None
    hidden: frozenset[Target]

    def __post_init__(self) -> None:
        self.id, self.busy = self.view.conversation.id, self.view.busy
        self.effect = Effect(self.last.effect)
        # The latest request as the host sent it.
        self.body = self.latest.received if self.latest else b""
        self._edit_count = len(self.view.conversation.edits)
        self.version = f"{self._edit_count}-{self.view.path[-1].id}"

    def __len__(self) -> int:
        """The number of messages."""
        return len(self.view.path)

    def blocks(self, start: int = 0, stop: int | None = None) -> list[BlockView]:
        """The blocks of a slice of the messages, which are counted from 0 here."""
        view = self.view
        return [self._view(block) for node in view.path[start:stop] for block in view.blocks(node)]

    def blocks_of(self, refs: Iterable[str]) -> list[BlockView]:
        return [self._view(block) for block in blocks_of(self.view, refs)]

    def block(self, ref: str) -> BlockView:
        return self._view(blocks_of(self.view, [ref])[0])

    def editable(self, ref: str) -> BlockView:
        """The one block that a reference names and whose text can be changed."""
        texts = texts_of(self.view, ref)
        if len(texts) > 1:
            names = ", ".join(block.ref for block in texts[:10])
            message = f"{ref} has several texts. Name one: {names}."
            raise Refusal(Reason.AMBIGUOUS_REFERENCE, message)
        return self._view(texts[0])

    def places(self) -> list[Place]:
        marked = {target.node for target in self.hidden}
        hidden = {
            block.position
            for node in self.view.path
            if node.id in marked
            for block in self.view.blocks(node)
            if block.target in self.hidden
        }
        return [
            Place((node.depth + 1, index), turn, each.kind, (node.depth, index) in hidden)
            for node, turn in zip(self.view.path, self._turns, strict=True)
            for index, each in enumerate(node.message.blocks)
        ]

    def continues(self, earlier: "Workspace") -> bool:
        """Whether each reference of an earlier view still names the same message."""
        return is_on(self.view.path, earlier.view.path[-1])

    def history(self) -> list[Entry]:
        """Newest first."""
        return history.entries(self.view)

    @property
    def can_undo(self) -> bool:
        return bool(edits.still_standing(self.view.entries))

    @property
    def can_redo(self) -> bool:
        return redoable(self.view) is not None

    def document(self) -> str:
        return document.write(self.view)

    def preview(self, command: Command) -> Preview:
        plan = planning.plan(self.view, command, policy.EDITOR)
        plan.saved_tokens = self.measurement.saving_of(plan)
        return previews.describe(self.view, plan, self.effect)

    @cached_property
    def upcoming(self) -> UpcomingRequest | None:
        return UpcomingRequest.of(self.view, self.latest)

    @cached_property
    def measurement(self) -> Measurement:
        return Measurement(self.view, self.upcoming)

    def matches(
        self, terms: list[str], kinds: Sequence[finding.Filter], scores: Mapping[int, float]
    ) -> list[Match]:
        found = finding.matches(self._scope(kinds), terms, scores) if terms else []
        return [self._match(each, terms) for each in found]

    def holding(self, terms: list[str], kinds: Sequence[finding.Filter]) -> list[str]:
        """The keys of what holds the terms as typed. Quick enough for each key press."""
        wanted, found = finding.kinds_of(kinds, Kind), self.searchable if terms else []
        for term in terms:
            found = [entry for entry in found if term in entry[2]]
        return list(dict.fromkeys(key for key, kind, _ in found if kind in wanted))

    def only_as_written(self, keys: Iterable[str], terms: list[str]) -> list[str]:
        """Those among some hits from which an edit or trimming has taken the terms out."""
        edited = (key for key in keys if len(self._texts[key]) > 1)
        best = ((key, finding.best(self._texts[key], terms, by_stem=True)) for key in edited)
        return [key for key, found in best if found and found.version is Version.ORIGINAL]

    def system_holds(self, terms: list[str]) -> bool:
        """Some hosts put the project's instructions there, where they are no block."""
        return bool(terms) and all(term in self._system for term in terms)

    @cached_property
    def searchable(self) -> list[tuple[str, Kind, str]]:
        return [(key, each.kind, each.folded) for key, all in self._texts.items() for each in all]

    def snippet(self, key: str, terms: list[str]) -> str:
        return finding.snippet(self._texts[key][0], terms)

    @cached_property
    def _texts(self) -> dict[str, list[Found]]:
        """By key: a block's reference, or for a summary `s` and the reference of its place."""
        scope, texts = self._scope(()), defaultdict(list)
        for found in (found for node in self.view.path for found in scope.texts(node)):
            texts["s" * (found.version is Version.SUMMARY) + found.block.ref].append(found)
        return dict(texts)

    def _scope(self, kinds: Sequence[finding.Filter]) -> finding.Scope:
        wanted = finding.kinds_of(kinds, Kind)
        return finding.Scope(self.view, self.view.path, wanted, removed_too=True, stand_ins=True)

    @cached_property
    def _system(self) -> str:
        if self.upcoming is None:
            return ""
        request = self.upcoming.next
        systems = (m for m in request.messages if m.role is Role.SYSTEM)
        texts = (block.text for message in systems for block in message.blocks)
        return "\n".join([*request.dialect.system_texts(request), *texts]).casefold()

    def targets(self, refs: Iterable[str] | None) -> frozenset[Target]:
        blocks = blocks_of(self.view, [f"m1-m{len(self)}"] if refs is None else refs)
        return frozenset(block.target for block in blocks)

    def require_fresh(self, version: str, command: Command) -> None:
        """A chat that has only grown still means the same by each reference.

        A clear counts turns, so for that it must not have gained one.
        """
        count, _, head = version.partition("-")
        seen = self.view.conversation.nodes.get(int(head)) if head.isdecimal() else None
        holds = seen and is_on(self.view.path, seen) and count == str(self._edit_count)
        is_clear = isinstance(command, commands.Clear)
        if not holds or (is_clear and seen and self._turns[seen.depth] != self._turns[-1]):
            raise _stale()

    def require_edit_count(self, count: int) -> None:
        if count != self._edit_count:
            raise _stale()

    @cached_property
    def _turns(self) -> list[int]:
        """For each message, the number of its turn."""
        starts = {turn_start(node) for node in self.view.prompts()}
        turns, turn = [], 0
        for depth in range(len(self)):
            turn += depth in starts
            turns.append(max(turn, 1))
        return turns

    def _view(self, block: BlockRef) -> BlockView:
        view, original, status = self.view, block.original, self._status(block)
        summary = self._summaries.get(block) if block.summary else None
        trim = block.trim if status is Status.TRIMMED else None
        is_overridden = status is Status.OVERRIDDEN
        text = (finding.stand_in if trim or is_overridden else finding.last_wording)(view, block)
        is_reworded = block.edited or text != original.text
        size = view.scale.part(tokens.of_block(original))
        return BlockView(
            ref=block.ref,
            message=block.node.depth + 1,
            turn=self._turns[block.node.depth],
            role=block.node.message.role,
            kind=block.kind,
            origin=views.origin_of(block),
            status=status,
            text=text,
            tokens=view.scale.part(tokens.estimate(text)) if is_reworded else size,
            original_tokens=size,
            original=original.text if is_reworded else None,
            name=block.tool,
            cleared=block.cleared,
            pinned=view.is_pinned(block),
            hidden=bool(self.hidden) and block.target in self.hidden,
            summary=block.summary,
            summary_at=summary.place.ref if summary else "",
            summary_of=summary.refs if summary else "",
            summary_tokens=view.scale.part(summary.tokens) if summary else 0,
            leaving=bool(self._leaving) and block in self._leaving,
            edit=block.block_edit.edit.id if block.block_edit else "",
            read_only=Phrase("readOnly.overridden") if is_overridden else block.read_only,
            trimmed=Phrase(f"trim.{trim.reason}") if trim else "",
        )

    def _match(self, found: Found, terms: list[str]) -> Match:
        block, version, status = found.block, found.version, self._status(found.block)
        sent = version is Version.SUMMARY or (version is Version.CURRENT and status in views.SENT)
        message, snippet = block.node.depth + 1, finding.snippet(found, terms)
        return Match(block.ref, message, found.kind, status, snippet, block.cleared, version, sent)

    def _status(self, block: BlockRef) -> Status:
        lost = self._lost.get(block.ref) if block.original.signature else None
        return lost or views.status_of(self.view, block)

    @cached_property
    def _lost(self) -> dict[str, Status]:
        """The reasoning that a change before it has cost. Only the next request shows which."""
        if not (self.view.log or self.view.route):
            return {}
        dropped, blanked = self.measurement.lost_reasoning
        return dict.fromkeys(dropped, Status.DROPPED) | dict.fromkeys(blanked, Status.BLANKED)

    @cached_property
    def _summaries(self) -> dict[BlockRef, Summary]:
        return {block: each for each in summaries.in_force(self.view) for block in each.blocks}

    @cached_property
    def _leaving(self) -> set[BlockRef]:
        """What is sent now, and no longer once the turn in progress has ended."""
        view = self.view
        if len(view.log) == len(view.entries):
            return set()
        return set(view.kept()) - set(replace(view, busy=False).kept())


def _stale() -> Refusal:
    return Refusal(Reason.STALE, Phrase("refusal.stale"))
