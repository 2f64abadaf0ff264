"""The editor: what the web UI, the terminal UI and the command line do to a conversation.

    async with Editor.at(home) as editor:
        workspace = await editor.open("3f2a")
        print(workspace.preview(actions.Exclude(("m3-m5",))))
        await editor.apply(workspace.id, actions.Exclude(("m3-m5",)), version=workspace.version)

All of it acts on the user's own word, so the guard has no part in it.
"""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import structs

from ctxedit.config import ConfigFile, config_path
from ctxedit.core.edits import Actor
from ctxedit.core.markers import Receipt
from ctxedit.hosts import shells
from ctxedit.phrases import Phrase
from ctxedit.service import finding
from ctxedit.service.editor import actions, planning, previews
from ctxedit.service.editor.actions import Action
from ctxedit.service.editor.previews import Preview
from ctxedit.service.editor.views import Match
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.library import Library
from ctxedit.service.results import Reason, Refusal, new_receipt
from ctxedit.store import conversations, hidden, requests, search, sessions
from ctxedit.store.conversations import Listed
from ctxedit.store.database import FILE_NAME, Database


class Editor:
    """Opens conversations and changes them.

    Several sessions can share one conversation, each on its own fork. Once an editor has opened a
    conversation by a session, that conversation's id means the session's fork to it.
    """

    def __init__(self, library: Library, config: ConfigFile) -> None:
        self.library = library
        self.database = library.database
        self.config = config
        self._followed: dict[str, str] = {}

    @classmethod
    @asynccontextmanager
    async def at(cls, home: Path) -> AsyncIterator["Editor"]:
        async with Database(home / FILE_NAME) as database:
            yield cls(Library(database), ConfigFile(config_path(home)))

    async def stamp(self) -> int:
        """Changes whenever any process writes to the store. Cheap enough to poll."""
        await self.database.connect()
        return int(await self.database.peek("PRAGMA data_version"))

    async def conversations(self, limit: int = 200) -> list[Listed]:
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
            conversation = await self.library.load(listed.id)
            head = conversation.nodes[position.head]
            return Workspace(conversation, listed.title, position.last, concealed, head)
        self._followed.pop(listed.id, None)
        [last] = await requests.recent(self.database, listed.id, 1) or [requests.Sent(at=0)]
        return Workspace(await self.library.load(listed.id), listed.title, last, concealed)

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
        self, name: str, action: Action, *, version: str | None = None, once: bool = False
    ) -> Preview:
        """Make a change. `version` is that of the view it was made on; `once`: for one request."""
        workspace = await self.open(name)
        if version is not None:
            workspace.require_fresh(version, action)
        plan = workspace.plan(action)
        done = previews.describe(workspace.chat, plan, workspace.effect)
        if plan.changes:
            chat = workspace.chat
            anchor = planning.anchor_of(chat, plan)
            edit = plan.edit(chat, new_receipt(Receipt.CHANGE), Actor.USER, anchor)
            edit = structs.replace(edit, once=once and actions.can_lapse(action))
            async with self.database.transaction() as writer:
                workspace.require_edit_count(await conversations.count_edits(writer, workspace.id))
                await conversations.append(writer, chat.conversation, edit)
        return done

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
