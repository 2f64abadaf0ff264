"""What the model receives, measured and sorted. Inspecting changes nothing."""

import json
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ctxedit.core import references
from ctxedit.core.messages import Kind, Message
from ctxedit.dialects import wire
from ctxedit.hosts import catalog
from ctxedit.phrases import Phrase
from ctxedit.service import billing, calibration, proof, routing
from ctxedit.service.billing import Bill
from ctxedit.service.editor.inventory import Inventory, Part, Shelf
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.proof import Proof
from ctxedit.service.results import Effect
from ctxedit.service.usage import Usage
from ctxedit.service.view import ConversationView
from ctxedit.store import requests
from ctxedit.store.requests import Finding, Latest, Sent

_ROWS = 200
_NEARLY_AN_HOUR = 3599
_MOST_BILLED = 10_000


class Row(Struct, frozen=True):
    """One request."""

    at: float
    model: str
    # The provider's HTTP status; 0 if it gave none. None while the reply is still coming.
    status: int | None
    sent_tokens: int
    # The provider gave no count, so `sent_tokens` is an estimate.
    estimated: bool
    # Always an estimate: the provider never saw what was left out.
    saved_tokens: int
    cached_tokens: int | None
    output_tokens: int | None
    # The removed text that it held. None if it was not checked, as when nothing was removed.
    came_back: tuple[Finding, ...] | None


class Compaction(Struct, frozen=True):
    # As the provider received it.
    summary: list[Part]
    # The messages that the host no longer sends, such as `m1-m40`.
    replaces: str


class Inspection(Struct, frozen=True):
    """All that the editors' overview pages and `ctxedit show` tell of a conversation."""

    conversation: str
    version: str
    effect: Effect
    model: str
    upstream: str
    # False where ctxedit has seen no request: the system prompt and tools are then unknown, and
    # `last_request` and `next_request` give None.
    has_request: bool
    # The field, if any, by which the request leans on history that the provider keeps.
    remote_history: str
    usage: Usage
    # An estimate of what the edits in force take out of each request.
    saved_tokens: int
    system: list[Part]
    # Files such as AGENTS.md that stand inside the system prompt, and so cannot be switched off.
    instructions: list[Part]
    resources: list[Part]
    skills: Shelf
    commands: Shelf
    tools: Shelf
    permissions: list[Part]
    compaction: Compaction | None
    # Signed reasoning that is not excluded, yet is left out because an edit comes before it.
    dropped_reasoning: list[str]
    # A third party's reasoning in that position. It is sent, with a note for its text.
    blanked_reasoning: list[str]
    # None where nothing is removed, or the gateway does not see the chat.
    proof: Proof | None
    # Newest first.
    requests: list[Row]
    # None where the model's price is unknown, or the provider has counted nothing.
    bill: Bill | None


class Body(Struct, frozen=True):
    """A request's body. Any keys in it were taken out before it was stored."""

    dialect: str
    path: str
    text: str
    # It is not what the host sent.
    projected: bool

    def indented(self) -> str:
        return json.dumps(wire.loads(self.text.encode()), indent=2, ensure_ascii=False)


async def inspect(editor: Editor, workspace: Workspace) -> Inspection:
    every = await requests.recent(editor.database, workspace.id, _MOST_BILLED)
    live = [sent for sent in reversed(every) if sent.effect == Effect.LIVE]
    view, last, measurement = workspace.view, workspace.last, workspace.measurement
    upcoming, config = workspace.upcoming, editor.config.current()
    # A cache that is still warm after nearly an hour is the dearer kind to write.
    hour_cache = not routing.cache_of(config, _NEARLY_AN_HOUR, workspace.body).is_cold
    listed = Inventory(view, measurement.edited)
    dropped, blanked = measurement.lost_reasoning
    sent = upcoming.sent if upcoming else measurement.edited
    return Inspection(
        conversation=workspace.id,
        version=workspace.version,
        effect=workspace.effect,
        model=last.model,
        upstream=last.upstream,
        has_request=upcoming is not None,
        remote_history=last.remote_history,
        usage=measurement.usage(last, config),
        saved_tokens=measurement.saved_tokens,
        system=listed.system(),
        instructions=listed.instructions(),
        resources=listed.resources(),
        skills=listed.skills_as_sent(),
        commands=listed.commands(),
        tools=listed.tools(),
        permissions=listed.permissions(),
        compaction=_compaction(view, listed, sent.messages),
        dropped_reasoning=dropped,
        blanked_reasoning=blanked,
        proof=await proof.of_chat(editor.database, workspace.id, view.state),
        requests=list(_rows(live))[: -_ROWS - 1 : -1],
        bill=billing.of(live, config, hour_cache=hour_cache),
    )


def window_hint(inspection: Inspection) -> Phrase:
    """How to set a window that is unknown. A JSON string is also a valid key in TOML."""
    return Phrase("window.hint", model=json.dumps(inspection.model or "MODEL", ensure_ascii=False))


def last_request(workspace: Workspace) -> Body | None:
    """The bytes that the provider last received."""
    latest = workspace.latest
    return _body(latest, latest.sent or latest.received, bool(latest.sent)) if latest else None


def next_request(workspace: Workspace) -> Body | None:
    """A preview: the host may add reminders of its own, and trim or compact."""
    view, upcoming = workspace.view, workspace.upcoming
    is_edited = bool(view.state.edits or view.left_out or view.trims)
    return _body(upcoming.latest, upcoming.next.body, is_edited) if upcoming else None


# By the names that the front ends offer.
BODIES = {"last": last_request, "next": next_request}


def _compaction(
    view: ConversationView, listed: Inventory, messages: Sequence[Message]
) -> Compaction | None:
    texts = [
        following.text_of(Kind.ANSWER) if catalog.asks_for_summary(block) else block.text
        for message, following in zip(messages, [*messages[1:], *messages[-1:]], strict=True)
        if Kind.SUMMARY in message.kinds
        for block in message.blocks
        if block.kind is Kind.SUMMARY
    ]
    if not (texts or view.compacted):
        return None
    dropped = set(range(len(view.path))) - view.shown
    return Compaction([listed.part(text) for text in texts], references.describe(dropped))


def _rows(oldest_first: Sequence[Sent]) -> Iterator[Row]:
    for sent, scale in zip(oldest_first, calibration.scales(oldest_first), strict=True):
        yield Row(
            at=sent.at,
            model=sent.model,
            status=sent.status,
            sent_tokens=sent.input_tokens or scale.whole(sent.sent_total or sent.sent_tokens),
            estimated=not sent.input_tokens,
            saved_tokens=max(0, scale.part(billing.left_out(sent))),
            cached_tokens=sent.cached_tokens,
            output_tokens=sent.output_tokens,
            came_back=sent.check.came_back if sent.check else None,
        )


def _body(latest: Latest, body: bytes, projected: bool) -> Body:
    path = latest.path.partition("?")[0]
    return Body(latest.dialect, path, body.decode("utf-8", "replace"), projected)
