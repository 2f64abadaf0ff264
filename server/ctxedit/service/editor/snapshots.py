"""Snapshots: one request, frozen as the bytes that the provider would get.

With a prompt, it is the request that the prompt would make next. Without, it is the chat's latest
request, asked again on the branch. Either way, a prompt that is given later follows the turns that
the chat had finished by then.
"""

import time
from dataclasses import replace

import msgspec
from msgspec import Struct, structs

from ctxedit.config import Config
from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.core.projection import latest_prompt
from ctxedit.core.references import Spans
from ctxedit.core.routes import Route
from ctxedit.core.tokens import Scale
from ctxedit.dialects import DIALECTS
from ctxedit.dialects.base import Request
from ctxedit.dialects.reader import RequestReader
from ctxedit.phrases import Phrase
from ctxedit.service import branches
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.measuring import Contents
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.routing import Router
from ctxedit.service.upcoming import PLACEHOLDER, UpcomingRequest
from ctxedit.store import snapshots


class Snapshot(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A request's body, with what it takes to send it again. Its fields are a file format."""

    name: str
    made_at: float
    conversation: str
    branch: str
    # The name of an upstream, never its URL: where a key goes is up to the local config.
    upstream: str
    # What follows the upstream's URL.
    path: str
    dialect: str
    model: str
    headers: dict[str, str]
    # The user's latest words in the body.
    prompt: str
    # The body has these applied already. A host that is run on it has not.
    tools_off: tuple[str, ...]
    # An estimate, scaled to the provider's count where there was one.
    tokens: int
    body: str
    # The request that another prompt would make, with a placeholder for it and with all the turns
    # that the router could choose from. Empty if the chat was in the middle of a turn.
    next_body: str = ""

    def request(self) -> Request:
        return RequestReader().read_own(DIALECTS[self.dialect], self.body.encode())

    def asking(self, prompt: str) -> "Snapshot":
        """With another prompt. Without a `next_body`, it takes the place of the last turn."""
        if not self.next_body:
            return self.reworded(prompt)
        return self._with(self.next_body, PLACEHOLDER).reworded(prompt)

    def reworded(self, prompt: str) -> "Snapshot":
        """The same context with other words of the user's, and none of what followed them."""
        request = self.request()
        index = latest_prompt(request.messages)
        if index is None:
            raise Refusal(Reason.NO_MATCH, Phrase("snapshots.noPrompt", name=self.name))
        later = request.messages[index + 1 :]
        remarks = later[: next((i for i, m in enumerate(later) if m.numbered), len(later))]
        messages = [
            *request.messages[:index],
            _reworded(request.messages[index], self.prompt, prompt),
            *(message for message in remarks if message.role is Role.SYSTEM),
        ]
        items = [request.dialect.bytes_of(message) for message in messages]
        return self._with(request.rebuilt(items, {}).decode(), prompt)

    def _with(self, body: str, prompt: str) -> "Snapshot":
        changed = structs.replace(self, body=body, prompt=prompt)
        scale = Scale.fitted(self.tokens, size_of(self.request()))
        return structs.replace(changed, tokens=scale.whole(size_of(changed.request())))

    def about(self) -> dict[str, object]:
        fields = structs.asdict(self).items()
        return {name: value for name, value in fields if name not in ("body", "next_body")}


def freeze(
    editor: Editor, workspace: Workspace, branch: str = "", prompt: str | None = None
) -> Snapshot:
    """Nothing is kept until `save`. It is named after the branch."""
    view, last = workspace.view, workspace.last
    key = branches.key_of(view, branch)
    upcoming = workspace.upcoming
    if upcoming is None:
        raise Refusal(Reason.NEEDS_GATEWAY, Phrase("snapshots.noRequest"))
    if view.remote_history:
        message = Phrase("snapshots.remoteHistory", field=view.remote_history)
        raise Refusal(Reason.SERVER_SIDE_HISTORY, message)
    is_next, upcoming = prompt is not None and upcoming.awaits_prompt, upcoming.on_branch(key)
    blocks = upcoming.view.blocks(view.prompt) if view.prompt else []
    if prompt is None and upcoming.awaits_prompt and any(b.removed and b.is_users for b in blocks):
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("refusal.promptRemoved"))
    # To keep the chat's cache warm, the router would hold on to its choice for an earlier prompt.
    config = replace(editor.config.current(), cache_minutes=0)
    if prompt is not None and is_next:
        request = upcoming.asking(require_prompt(prompt), config)
    elif prompt is not None:
        request = _routed_for(upcoming, require_prompt(prompt), config).again()
    elif key == view.branches.active and all(edit.made_at <= last.at for edit in view.log):
        request = upcoming.sent
    else:
        request = upcoming.again()
    words = [block.text for block in blocks if block.kind is Kind.USER]
    body = request.dialect.completed(request) if is_next else request.body
    frozen = Snapshot(
        name=view.branches.names[key],
        made_at=time.time(),
        conversation=workspace.id,
        branch=view.branches.names[key],
        upstream=last.upstream,
        path=upcoming.latest.path.removeprefix(f"/{last.upstream}"),
        dialect=upcoming.latest.dialect,
        model=last.model,
        headers=last.headers,
        prompt=prompt if is_next and prompt else "".join(words[-1:]),
        tools_off=tuple(name for kind, name in upcoming.view.state.overrides if kind == "tool"),
        tokens=view.scale.whole(size_of(request)),
        body=body.decode("utf-8", "replace"),
        next_body=_next_body(upcoming),
    )
    return frozen if is_next or prompt is None else frozen.reworded(prompt)


def remarks_on(frozen: Snapshot, prompt: str | None) -> list[Phrase]:
    """What to tell the user who gave this prompt to `freeze`."""
    return [Phrase("snapshots.midTurn")] if prompt is not None and not frozen.next_body else []


def _next_body(upcoming: UpcomingRequest) -> str:
    if not upcoming.awaits_prompt:
        return ""
    request = _leaving_out(upcoming, ()).next
    return request.dialect.completed(request).decode("utf-8", "replace")


def _routed_for(upcoming: UpcomingRequest, prompt: str, config: Config) -> UpcomingRequest:
    """With the router's choice for a prompt that takes the place of the turn in progress."""
    view, dialect = upcoming.view, upcoming.received.dialect
    if not (view.prompt and view.prompt.depth):
        return upcoming
    raw = dialect.encode_changed(Message(Role.USER, (Block(Kind.USER, prompt),)))
    asked = replace(view, path=view.path[: view.prompt.depth]).with_prompt(dialect.message(raw))
    route = Router().route(asked, upcoming.received, config, 0)
    return _leaving_out(upcoming, route.turns if route else ())


def _leaving_out(upcoming: UpcomingRequest, turns: Spans) -> UpcomingRequest:
    """With these in the place of the router's choice. What is trimmed stays so."""
    view = upcoming.view
    route = structs.replace(view.route or Route(view.path[-1].id), turns=turns)
    return replace(upcoming, view=view.with_route(route))


def require_prompt(prompt: str) -> str:
    if not prompt.strip():
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("snapshots.emptyPrompt"))
    return prompt


def size_of(request: Request) -> int:
    return Contents.of(request).size


async def save(editor: Editor, snapshot: Snapshot, name: str) -> Snapshot:
    named = structs.replace(snapshot, name=branches.require_name(name, "snapshot"))
    body = msgspec.json.encode(named)
    if not await snapshots.add(editor.database, name, named.conversation, body):
        raise Refusal(Reason.INVALID_ARGUMENTS, Phrase("snapshots.exists", name=name))
    return named


async def load(editor: Editor, name: str) -> Snapshot:
    body = await snapshots.get(editor.database, name)
    if body is None:
        raise Refusal(Reason.UNKNOWN_REFERENCE, Phrase("snapshots.unknown", name=repr(name)))
    return msgspec.json.decode(body, type=Snapshot)


async def listing(editor: Editor) -> list[Snapshot]:
    """Newest first."""
    return [await load(editor, name) for name in await snapshots.names(editor.database)]


async def delete(editor: Editor, name: str) -> None:
    await snapshots.delete(editor.database, (await load(editor, name)).name)


def _reworded(message: Message, old: str, new: str) -> Message:
    """Notes and summaries may share a block with the user's words, and stay."""
    blocks = list(message.blocks)
    for index, block in reversed(list(enumerate(blocks))):
        if old.strip() and block.kind is Kind.USER and old.strip() in block.text:
            before, _, after = block.text.rpartition(old if old in block.text else old.strip())
            blocks[index] = block.with_text(before + new + after)
            return message.with_blocks(blocks)
    return message.with_blocks([*blocks, Block(Kind.USER, new)])
