"""Running a command with the editor open, and reporting a change."""

import asyncio
import functools
import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import msgspec

from ctxedit import config, terminal
from ctxedit.cli._shared import options
from ctxedit.cli._shared.printing import one_line, reporting_errors, say, say_json, tell
from ctxedit.dialects.wire import well_formed
from ctxedit.hosts import shells
from ctxedit.service.commands import Command
from ctxedit.service.editor import previews
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.previews import Preview
from ctxedit.service.editor.workspace import Workspace
from ctxedit.service.planning import saving
from ctxedit.service.results import Refusal

_AsyncCommand = Callable[..., Coroutine[Any, Any, None]]

_TITLE_LENGTH = 40


class NamedChat(msgspec.Struct, frozen=True):
    """The chat that a command has changed, so that the user can see that it was the right one."""

    id: str
    # Empty where the output goes to a model: the title is the chat's own text, and may be removed.
    title: str
    host: str
    messages: int

    @classmethod
    def of(cls, workspace: Workspace) -> "NamedChat":
        is_private = shells.output_reaches_a_model(os.environ)
        return cls(
            workspace.id,
            "" if is_private else one_line(workspace.title, _TITLE_LENGTH),
            shells.host_of(workspace.last.client, workspace.last.session),
            len(workspace),
        )

    def __str__(self) -> str:
        title = f' "{self.title}"' if self.title else ""
        facts = ", ".join(filter(None, [self.host, f"{self.messages:,} message(s)"]))
        return f"Chat: {self.id}{title} ({facts})"


@dataclass(frozen=True)
class Script:
    """The editor, with the options that every command reads in the same way."""

    editor: Editor
    json: bool
    conversation: str = ""
    dry_run: bool = False
    version: str | None = None
    once: bool = False

    async def chat_name(self) -> str:
        """What `-c` names, else the chat of the host whose shell this is. Empty: the latest."""
        return self.conversation or await self.editor.chat_of_shell(os.environ)

    async def open(self) -> Workspace:
        return await self.editor.open(await self.chat_name())

    def print(self, value: object, text: str) -> None:
        if self.json:
            say_json(msgspec.json.format(msgspec.json.encode(value, enc_hook=str)).decode())
        else:
            say(text)

    async def change(self, action: Command, seen: Workspace | None = None) -> None:
        """`seen`: the view that the user made the change on, if that took them time."""
        workspace = seen or await self.open()
        version = self.version or (seen and seen.version) or None
        if self.dry_run:
            if version:
                workspace.require_fresh(version, action)
            done = workspace.preview(action)
        else:
            done = await self.editor.apply(workspace.id, action, version=version, once=self.once)
        about = {"status": "ok" if self.dry_run else "applied", "conversation": workspace.id}
        if shells.output_reaches_a_model(os.environ):
            done = previews.unquoted(done)
        text, chat = self._describe(done), NamedChat.of(workspace)
        fields = about | {"chat": chat} | msgspec.structs.asdict(done) | {"message": text}
        diffs = (terminal.diff(d.before, d.after, (d.ref, d.ref)) for d in done.differences)
        self.print(fields, "\n".join([text, str(chat), *chain.from_iterable(diffs)]))

    def _describe(self, done: Preview) -> str:
        if not done.changes_anything:
            return " ".join(["Nothing to change.", *done.remarks])
        lines = [_forecast(done) if self.dry_run else done.message]
        if self.once:
            lines.append("It holds for the next request only.")
        if done.uncached_tokens:
            lines.append(f"About {done.uncached_tokens:,} tokens miss the prompt cache, once.")
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in done.warnings)])


async def first_shown(editor: Editor, name: str) -> str:
    """The chat that a UI opens on. The user can pick another there, so none is refused."""
    with suppress(Refusal):
        return name or await editor.chat_of_shell(os.environ)
    return ""


def scripted(function: _AsyncCommand) -> Callable[..., None]:
    """Runs a command with a `Script` in place of the shared options, and adds `--json`.

    Like `reads_chat` and `changes_chat`, it goes below all of a command's other decorators.
    """

    async def run(given: dict[str, Any]) -> None:
        shared = {name: given.pop(name) for name in Script.__annotations__ if name in given}
        async with Editor.at(config.home()) as editor:
            editor.config.current()
            if problem := editor.config.problem:
                tell(f"Warning: {problem} Until then no setting holds and no upstream is known.")
            await function(Script(editor, **shared), **given)

    @options.json
    @functools.wraps(function)
    def command(**given: Any) -> None:
        with reporting_errors(given["json"]):
            asyncio.run(run({name: _cleaned(value) for name, value in given.items()}))

    return command


def reads_chat(function: _AsyncCommand) -> Callable[..., None]:
    """`scripted`, with the option that chooses the chat."""
    return options.conversation(scripted(function))


def changes_chat(function: _AsyncCommand) -> Callable[..., None]:
    """`scripted`, with the options that `Script.change` follows."""
    return options.conversation(options.dry_run(options.version(scripted(function))))


def _cleaned(value: object) -> object:
    """An argument that is not valid in the locale's encoding arrives with lone surrogates."""
    if isinstance(value, tuple):
        return tuple(map(_cleaned, value))
    return well_formed(value) if isinstance(value, str) else value


def _forecast(done: Preview) -> str:
    sentences = [f"Dry run, not done: {done.label}.", *done.remarks, saving(done.saved_tokens)]
    return " ".join(filter(None, sentences))
