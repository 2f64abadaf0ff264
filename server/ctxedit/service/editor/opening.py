"""The editor: what the web UI, the terminal UI and the command line do to a conversation.

    async with Editor.at(home) as editor:
        workspace = await editor.open("3f2a")
        print(workspace.preview(commands.Exclude(("m3-m5",))))
        await editor.apply(workspace.id, commands.Exclude(("m3-m5",)), version=workspace.version)

All of it acts on the user's own word, so the guard has no part in it.
"""

import time
import zlib
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from ctxedit.config import Config, ConfigFile, config_path
from ctxedit.core.conversation import Conversation
from ctxedit.core.messages import Kind
from ctxedit.core.nodes import Node
from ctxedit.errors import CtxeditError
from ctxedit.hosts import registry, shells
from ctxedit.phrases import Phrase
from ctxedit.service import calibration, finding, policy
from ctxedit.service.backends.stored import Stored
from ctxedit.service.commands import Command
from ctxedit.service.editor import previews
from ctxedit.service.editor.previews import Preview
from ctxedit.service.editor.views import Match
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.execute import execute
from ctxedit.service.repository import Repository
from ctxedit.service.results import Reason, Refusal
from ctxedit.service.view import ConversationView
from ctxedit.store import conversations, hidden, purge, requests, search, sessions
from ctxedit.store.conversations import Listed
from ctxedit.store.database import FILE_NAME, Database, Writer
from ctxedit.store.requests import Sent

# A reply that has not ended by now belongs to a gateway that was killed.
_LONGEST_REPLY_SECONDS = 3600


class _ForgivingConfigFile(ConfigFile):
    """A mistake in the file does not stop the editor, which shows `problem` instead.

    The last good settings hold meanwhile, or else the defaults. They have no upstreams, so that a
    comparison never goes to a provider that the file may have meant to replace.
    """

    def current(self) -> Config:
        try:
            config, self.problem = super().current(), ""
        except CtxeditError as error:
            self.problem = str(error)
            return replace(self._loaded[1] if self._loaded else Config(), upstreams={})
        return config


class Editor:
    """Opens conversations and changes them.

    Several sessions can share one conversation, each on its own fork. Once an editor has opened a
    conversation by a session, that conversation's id means the session's fork to it.
    """

    def __init__(self, repository: Repository, config: ConfigFile) -> None:
        self.repository = repository
        self.database = repository.database
        self.config = config
        self._followed: dict[str, str] = {}

    @classmethod
    @asynccontextmanager
    async def at(cls, home: Path) -> AsyncIterator["Editor"]:
        async with Database(home / FILE_NAME) as database:
            yield cls(Repository(database), _ForgivingConfigFile(config_path(home)))

    async def stamp(self) -> int:
        """Changes whenever any process writes to the store, or the settings do. Cheap to poll."""
        await self.database.connect()
        version = await self.database.peek("PRAGMA data_version")
        return zlib.crc32(f"{version} {self.settings_stamp()}".encode())

    def settings_stamp(self) -> int:
        """Changes whenever the settings do, or what is wrong with their file."""
        return zlib.crc32(ascii((self.config.current(), self.config.problem)).encode())

    async def purges(self, id: str) -> int:
        """Grows with each purge of a conversation. A UI must then let go of all its text."""
        return await purge.times(self.database, id)

    async def conversations(self, limit: int = 200) -> list[Listed]:
        """The most recently used first. With a limit of -1, all."""
        return await conversations.listing(self.database, limit)

    async def open(self, name: str = "") -> Workspace:
        """A conversation as it is now: by id, the start of one, or a session; else the latest."""
        if session := self._followed.get(name):
            position = await sessions.position(self.database, session, name)
        elif position := await sessions.position(self.database, name):
            self._followed[position.conversation] = name
        listed = await self._listed(position.conversation if position else name)
        concealed = await hidden.current(self.database, listed.id)
        if position:
            last = position.last
        else:
            self._followed.pop(listed.id, None)
            [last] = await requests.recent(self.database, listed.id, 1) or [Sent(at=0)]
        conversation = await self.repository.load(listed.id)
        head = conversation.nodes[position.head] if position else conversation.head
        assert head is not None
        view = self._view(conversation, head.path(), last)
        view = await calibration.calibrated(self.database, view)
        latest = await requests.latest(self.database, listed.id)
        return Workspace(view, listed.title, last, latest, concealed)

    def _view(self, conversation: Conversation, path: list[Node], last: Sent) -> ConversationView:
        # The reply to the last request is not in it, but will be in the next.
        shown = (*last.shown, (last.shown[-1][1] if last.shown else 0, len(path)))
        streaming = last.status is None and time.time() - last.at < _LONGEST_REPLY_SECONDS
        waits = Kind.CALL in path[-1].message.kinds
        config = self.config.current()
        return replace(
            ConversationView.of(conversation, path, last.session, shown=shown),
            busy=streaming or (waits and not registry.was_interrupted(last.client, last.session)),
            compacted=last.compacted,
            remote_history=last.remote_history,
            routes_by_default=config.router_enabled,
            trims_by_default=config.trim_enabled,
        )

    async def chat_of_shell(self, env: Mapping[str, str]) -> str:
        """The name to open for the host whose shell has this environment. Empty outside one."""
        found = shells.candidates(env)
        if not found:
            return ""
        step = "Name a chat with -c; `ctxedit list` shows them."
        if len(found) > 1:
            hosts = " or ".join(shell.title for shell in found)
            message = f"This shell may belong to {hosts}, so its chat is not known. {step}"
            raise Refusal(Reason.AMBIGUOUS_REFERENCE, message)
        [shell] = found
        if session := env.get(shell.shell_session):
            name = session if await sessions.position(self.database, session) else None
        else:
            name = await sessions.latest_of_host(
                self.database, shell.user_agent, shell.adapter_sessions
            )
        if name is None:
            raise Refusal(
                Reason.UNKNOWN_REFERENCE,
                f"This is a shell of {shell.title}, and ctxedit has not seen its chat: it has no"
                f" message yet, or does not pass through the gateway (`ctxedit doctor`). {step}",
            )
        return name

    async def _listed(self, name: str) -> Listed:
        found = await conversations.listing(self.database, 2, name)
        if not found:
            id = "refusal.noConversation" if name else "refusal.noConversations"
            raise Refusal(Reason.UNKNOWN_REFERENCE, Phrase(id, name=repr(name)))
        if name and len(found) > 1 and all(listed.id.startswith(name) for listed in found):
            message = f"Several conversations begin with {name!r}. Give more of the id."
            raise Refusal(Reason.AMBIGUOUS_REFERENCE, message)
        return found[0]

    async def apply(
        self, name: str, command: Command, *, version: str | None = None, once: bool = False
    ) -> Preview:
        """Make a change. `version` is that of the view it was made on; `once`: for one request."""
        workspace = await self.open(name)
        if version is not None:
            workspace.require_fresh(version, command)

        async def require_no_other_edit(writer: Writer, _: str) -> None:
            workspace.require_edit_count(await conversations.count_edits(writer, workspace.id))

        view, effect = workspace.view, workspace.effect
        backend = Stored(self.repository, view, effect, precondition=require_no_other_edit)
        done = await execute(command, backend, policy.EDITOR, once=once)
        return previews.describe(view, done.plan, effect, done.edit.id if done.edit else "")

    async def search(
        self, workspace: Workspace, query: str, kinds: Sequence[finding.Filter] = ()
    ) -> list[Match]:
        """Every block that holds all the words, in order, removed ones included."""
        terms = finding.terms_of(query)
        scores = await search.ranked(self.database, workspace.id, terms) if terms else {}
        return workspace.matches(terms, kinds, scores)

    async def find(
        self, workspace: Workspace, query: str, kinds: Sequence[finding.Filter] = ()
    ) -> list[str]:
        """References only, for search as you type. Other forms of a word count if it has no hit."""
        terms = finding.terms_of(query)
        found = workspace.holding(terms, kinds)
        if terms and not found and await search.ranked(self.database, workspace.id, terms):
            return [match.ref for match in await self.search(workspace, query, kinds)]
        return found

    async def search_all(
        self, query: str, kinds: Sequence[finding.Filter] = (), limit: int = 20
    ) -> list[tuple[Listed, list[Match]]]:
        """The same, in the most recent conversations where the index finds the words."""
        terms = finding.terms_of(query)
        found = []
        for id in await search.conversations(self.database, terms, limit) if terms else []:
            [listed, *_] = await conversations.listing(self.database, 1, id)
            if matches := await self.search(await self.open(id), query, kinds):
                found.append((listed, matches))
        return found

    # Hiding changes the editor's view alone. The model still receives what is hidden.

    async def hide(self, name: str, refs: Iterable[str] | None = None) -> None:
        """With no references, hide all."""
        workspace = await self.open(name)
        await hidden.push(self.database, workspace.id, workspace.hidden | workspace.targets(refs))

    async def unhide(self, name: str, refs: Iterable[str] | None = None) -> None:
        """With no references, reset the view."""
        workspace = await self.open(name)
        left = frozenset() if refs is None else workspace.hidden - workspace.targets(refs)
        await hidden.push(self.database, workspace.id, left)

    async def undo_hiding(self, name: str) -> bool:
        return await hidden.pop(self.database, (await self.open(name)).id)
