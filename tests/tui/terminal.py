"""A person at the terminal UI.

async with terminal(world) as tui:
    await tui.go("m1")
    await tui.press("x", "enter")
    assert "excluded" in tui.screen
assert "green" not in await next_request(chat)
"""

from contextlib import asynccontextmanager

import anyio
from textual import events

from ctxedit.service.editor.opening import Editor
from ctxedit.tui.app import ContextManager
from ctxedit.tui.tree import key_of


class Terminal:
    def __init__(self, world, pilot):
        self.world, self.pilot, self.app = world, pilot, pilot.app

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.strips)

    @property
    def words(self):
        """The screen with no regard to where its lines break."""
        return " ".join(self.screen.replace("│", " ").replace("▐", " ").split())

    @property
    def outline(self):
        return self.app.manager.messages.outline

    @property
    def cursor(self):
        return next(line for line in self.screen.splitlines() if line.startswith("▌"))

    def style_of(self, text):
        return next(s.style for strip in self.strips for s in strip if text in s.text)

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.pilot.pause()

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def go(self, ref):
        self.outline.reveal(key_of(ref))
        await self.pilot.pause()

    async def shows(self, text):
        """Wait for what comes by itself: a preview after typing, or news from the store."""
        with anyio.move_on_after(20):
            while text not in self.words:
                await self.pilot.pause()
        assert text in self.words, self.screen


@asynccontextmanager
async def terminal(world, name="", size=(80, 24), language="en"):
    await world.settle()
    async with Editor.at(world.home) as editor:
        workspace = await editor.open(name) if await editor.conversations() else None
        async with ContextManager(editor, workspace, language).run_test(size=size) as pilot:
            await pilot.pause()
            yield Terminal(world, pilot)


async def next_request(chat):
    """All the text that the provider receives when the user speaks again."""
    await chat.say("Go on.", "Going on.")
    await chat.world.settle()
    return chat.world.sent.text
