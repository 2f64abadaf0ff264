"""A seeded random walk through the page, with a second client that acts too.

Each text of two chats holds one marker, such as `zq7v0`. An edit keeps its family (`zq7`) and
gives it a new version. After every step the page is read, the host sends a turn, and these hold:

- The markers that the page calls sent are those that the provider gets.
- What the step was meant to remove is gone, and what an edit replaced has not come back unasked.
- A step that only changes the view, or acts on the other chat, changes nothing that is sent.
- A step makes one change at most, even with a double click.

With an odd seed, trimming is on. It decides as a request is made, so the page learns of it after.
"""

import itertools
import random
import re
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import expect

from ctxedit.service import commands
from ctxedit.service.results import Refusal

_MARKER = re.compile(r"zq\d+v\d+")
_ROW_PIXELS = 40
# Two outputs of this size make a chat large enough to be trimmed.
_BULK = " And it goes on to say very little." * 900

# Counts the page's calls, but for its polling and its previews, which change no row.
_WATCH = """() => {
  const real = fetch;
  window.calls = 0;
  window.fetch = async (url, options) => {
    const counts = !/\\/(stamp|preview)\\?/.test(url);
    window.calls += counts;
    try {
      const response = await real(url, options);
      const body = await response.json();
      return { ok: response.ok, status: response.status, json: async () => body };
    } finally {
      setTimeout(() => (window.calls -= counts));
    }
  };
}"""
# Waits until the page has noticed the store's latest state by itself, and has drawn it.
_SETTLE = """async (id) => {
  const { store } = await import(new URL("store.js", document.querySelector("script[src]").src));
  for (let tries = 0; tries < 1000; tries++) {
    await new Promise((resolve) => setTimeout(resolve, 30));
    if (window.calls || store.open?.id !== id) continue;
    const { revision } = await (await fetch(`api/conversations/${id}?`)).json();
    await new Promise((resolve) => setTimeout(resolve));
    if (!window.calls && store.open?.revision === revision) return;
  }
  throw new Error("The page did not catch up.");
}"""
_READ = """() => [...document.querySelectorAll(".row")].map((row) => ({
  key: row.id.slice(4),
  text: [...row.querySelectorAll(".excerpt")].at(-1).textContent,
  gone: row.hasAttribute("data-gone"),
}))"""


def family(marker):
    return marker.partition("v")[0]


@dataclass
class Row:
    key: str
    text: str
    gone: bool

    @property
    def markers(self):
        return set(_MARKER.findall(self.text))


@dataclass
class Thread:
    """A chat, and what the walk knows of it."""

    chat: object
    id: str = ""
    # For each turn, the families of its blocks.
    turns: list[set[str]] = field(default_factory=list)
    reasoning: set[str] = field(default_factory=set)
    # The markers of the last request. None once a step may have changed them.
    sent: set[str] | None = None


class Walk:
    def __init__(self, seed, world, editor):
        self.random, self.world, self.editor = random.Random(seed), world, editor
        self.numbers = itertools.count(1)
        self.threads = [Thread(world.chat(session=name)) for name in ("one", "two")]
        self.open = self.threads[-1]
        self.steps, self.rows = [], []
        self.trims = seed % 2 == 1
        if self.trims:
            world.configure("[trim]\nenabled = true\n[cache]\nminutes = 0\n")

    async def run(self, visit, count):
        for thread in self.threads:
            await self._begin(thread)
        # Tall enough that the list draws every row.
        self.screen = await visit(
            viewport={"width": 1400, "height": 1200 + 3 * _ROW_PIXELS * count}
        )
        self.page = self.screen.page
        await self.page.evaluate(_WATCH)
        kinds = [
            *[self.exclude, self.restore, self.edit, self.undo, self.elsewhere],
            *[self.summarise, self.select, self.switch_chat, self.hide, self.filter],
            *[self.double_click, self.undo_by_toast, self.replace, self.search],
            *[self.pin, self.clear, self.change_mode, self.rewrite],
        ]
        # Every kind comes up before any comes again.
        order = (k for _ in itertools.count() for k in self.random.sample(kinds, len(kinds)))
        for step in itertools.islice(order, count):
            self.steps.append(step.__name__)
            try:
                await self._take(step)
            except Exception as error:
                error.add_note("The steps:\n" + "\n".join(self.steps))
                raise

    async def _take(self, step):
        await self._look()
        # A step may set the first three: markers or families that must be gone, whether that is
        # for one request only, and how many changes it makes.
        self.gone, self.is_once, self.most = set(), False, 1
        self.earlier, before = self.open.sent, await self._changes()
        await step()
        await self._look()
        assert await self._changes() - before <= self.most, "The step made too many changes."
        is_whole = not await self.page.locator(
            ".chip[aria-pressed=true], .hiding:not([hidden])"
        ).count()
        thread, trimmed = self.open, await self._trimmed()
        sent = await self._ask(thread)
        batch = await self._trimmed() - trimmed
        # Signed reasoning goes too when something before it changes.
        just_trimmed = (batch | thread.reasoning) - sent if batch else set()
        claimed = self._claimed() - just_trimmed
        on_screen = {family(marker) for row in self.rows for marker in row.markers}
        wrong = claimed ^ {marker for marker in sent if is_whole or family(marker) in on_screen}
        assert not wrong, f"The page is wrong about {wrong}. The provider got {sent}."
        back = {marker for marker in sent if {marker, family(marker)} & self.gone}
        assert not back, f"{back} should be gone."
        moved = thread.sent is not None and (thread.sent - just_trimmed) ^ sent
        assert not moved, f"No step was meant to change {moved}."
        thread.sent = None if self.is_once else sent | {f"{f}v0" for f in thread.turns[-1]}

    # The host

    def _text(self):
        return f"zq{next(self.numbers)}v0 is what this one is about."

    def _note_turn(self, thread, *texts):
        thread.turns.append(set(map(family, _MARKER.findall(" ".join(texts)))))

    async def _begin(self, thread):
        await self._ask(thread)
        for path in ["a.txt", "b.txt"][: 1 + self.trims]:
            prompt, output = self._text(), self._text()
            await thread.chat.read(prompt, output + _BULK * self.trims, path)
            self._note_turn(thread, prompt, output)
        prompt, answer, thinking = self._text(), self._text(), self._text()
        await thread.chat.say(prompt, answer, thinking=thinking)
        self._note_turn(thread, prompt, answer, thinking)
        thread.reasoning = set(_MARKER.findall(thinking))
        await self._ask(thread)
        thread.id = (await self.editor.open(thread.chat.headers["x-session-id"])).id

    async def _ask(self, thread):
        """Sends a turn. Returns the earlier markers that the provider got with it."""
        prompt, answer = self._text(), self._text()
        await thread.chat.say(prompt, answer)
        await self.world.settle()
        self._note_turn(thread, prompt, answer)
        return set(_MARKER.findall(self.world.sent.text)) - set(_MARKER.findall(prompt))

    async def _trimmed(self):
        blocks = (await self.editor.open(self.open.id)).blocks()
        return set(_MARKER.findall(" ".join(block.whole for block in blocks if block.trimmed)))

    async def _changes(self):
        return sum([len((await self.editor.open(each.id)).history()) for each in self.threads])

    # The page

    async def _look(self):
        await self.page.evaluate(_SETTLE, self.open.id)
        self.rows = [Row(**row) for row in await self.page.evaluate(_READ)]

    def _claimed(self):
        return {marker for row in self.rows if not row.gone for marker in row.markers}

    def _pick(self, kinds="mst", where=lambda row: True):
        """A block (m), a summary (s) or a turn (t), if one is on the screen."""
        rows = [row for row in self.rows if row.key[0] in kinds and where(row)]
        row = self.random.choice(rows) if rows else None
        self.steps[-1] += f" {row and row.key}"
        return row

    def _families(self, row):
        is_turn = row.key[0] == "t"
        return self.open.turns[int(row.key[1:]) - 1] if is_turn else set(map(family, row.markers))

    def _reworded(self, marker):
        return f"{family(marker)}v{next(self.numbers)}"

    async def _key(self, key, row=None):
        if row:
            await self.screen.point(row.key)
        else:
            await self.page.evaluate("document.activeElement.blur()")
        await self.screen.keys.press(key)

    async def _done(self):
        """Waits for the toast, and agrees to any second look. Returns whether it offers Undo."""
        toast = self.page.locator(".toast:not([data-seen])")
        anyway = self.screen.dialog.get_by_role("button", name="Exclude anyway")
        await expect(toast.or_(anyway)).to_be_visible()
        if await anyway.count():
            await anyway.click()
        text = await toast.evaluate("toast => (toast.dataset.seen = toast.textContent)")
        await expect(self.screen.dialog).to_have_count(0)
        self.steps[-1] += f": {text}"
        self.open.sent = None
        return text.endswith("Undo")

    async def _save(self):
        await self.screen.keys.press("Control+Enter")
        return await self._done()

    # Steps that change what is sent

    async def exclude(self):
        if row := self._pick():
            await self._key("x", row)
            await self._done()
            self.gone = self._families(row)

    async def select(self):
        """Ticks two rows, and excludes them for good or for one request."""
        first = self._pick("m", lambda row: not row.gone)
        second = self._pick("m", lambda row: row is not first)
        if first and second:
            await self.screen.tick(first.key, second.key)
            self.is_once = self.random.random() < 0.5
            await self.screen.bar.get_by_label("Next request only").set_checked(self.is_once)
            await self.screen.press("Exclude", self.screen.bar)
            assert await self._done()
            self.gone = self._families(first) | self._families(second)

    async def restore(self):
        if row := self._pick(where=lambda r: r.gone or r.key[0] != "m" or "trimmed" in r.text):
            await self._key("r", row)
            await self._done()
            # Each block comes back as the page showed it, and not as it was first written.
            shown = {marker for each in self.rows for marker in each.markers}
            self.gone = {f"{family(marker)}v0" for marker in shown} - shown

    async def edit(self):
        row = self._pick("ms", lambda row: row.markers and not row.key.endswith(".1"))
        if row:
            [old] = row.markers
            await self.screen.point(row.key)
            await self.screen.row(row.key).locator(".size").first.dblclick()
            box = self.screen.dialog.get_by_role("textbox")
            await box.fill((await box.input_value()).replace(old, self._reworded(old)))
            assert await self._save()
            self.gone = {old}

    def _editable(self):
        """A marker that is sent, and not in reasoning."""
        row = self._pick("ms", lambda r: r.markers and not (r.gone or r.key.endswith(".1")))
        return row and min(row.markers)

    async def replace(self):
        if await self.page.locator(".chip[aria-pressed=true]").count():
            await self.filter()
        elif old := self._editable():
            await self._key("F")
            await self.screen.dialog.get_by_label("Find", exact=True).fill(f"{old} ")
            await self.screen.dialog.get_by_label("Replace with").fill(f"{self._reworded(old)} ")
            assert await self._save()
            self.gone = {old}

    async def rewrite(self):
        """Edits the full conversation, across a new turn of the chat."""
        if old := self._editable():
            await self._key("D")
            box = self.screen.dialog.get_by_role("textbox")
            await box.fill((await box.input_value()).replace(f"{old} ", f"{self._reworded(old)} "))
            await self._ask(self.open)
            assert await self._save()
            self.gone = {old}

    async def summarise(self):
        if row := self._pick("t"):
            await self._key("S", row)
            await self.screen.dialog.get_by_role("textbox").fill(self._text())
            assert await self._save()
            self.gone = self._families(row)

    async def pin(self):
        if row := self._pick():
            await self._key("p", row)
            await self._done()
            # What is pinned is sent whole.
            self.open.sent = None if self.trims else self.earlier

    async def clear(self):
        await self._key("c")
        keep = self.random.randrange(1, len(self.open.turns))
        await self.screen.dialog.get_by_role("spinbutton").fill(str(keep))
        await self._save()

    async def undo(self):
        await self._key(self.random.choice("uuU"))
        await self._done()

    async def double_click(self):
        button = self.page.locator(".top").get_by_role("button", name="Undo", exact=True)
        if await button.is_enabled():
            await button.dblclick(delay=self.random.choice([0, 150]))
            await self._done()

    async def undo_by_toast(self):
        """Excludes in one chat, goes to the other, and takes the change back from there."""
        row, thread = self._pick("m", lambda row: not row.gone), self.open
        if row is None:
            return
        await self._key("x", row)
        assert await self._done()
        # A toast stays while it is hovered over, so a slow machine does not miss it.
        await self.screen.toast.hover()
        await self.page.evaluate("id => { location.hash = `#/${id}/` }", self._other().id)
        self.open = self._other()
        await self._look()
        unchanged = self.open.sent
        await self.screen.press("Undo", self.screen.toast)
        await self._done()
        self.open.sent, thread.sent, self.most = unchanged, self.earlier, 2

    async def elsewhere(self):
        """The second client, on either chat."""
        thread = self.random.choice([self.open, self.open, self._other()])
        blocks = (await self.editor.open(thread.id)).blocks()
        block = self.random.choice([block for block in blocks if _MARKER.search(block.text)])
        [old] = _MARKER.findall(block.text)
        command = self.random.choice(
            [
                commands.Exclude((block.ref,)),
                commands.Exclude((f"m1-m{block.message}",), self._text()),
                commands.Restore((f"m1-m{block.message}",), keep_edits=True),
                commands.ReplaceAll(f"{old} ", f"{self._reworded(old)} "),
                commands.Clear(1, summary=self._text()),
                commands.Undo(),
            ]
        )
        self.steps[-1] += f" {thread is self.open} {command}"
        with suppress(Refusal):
            await self.editor.apply(thread.id, command)
            thread.sent = None

    # Steps that change only the view

    def _other(self):
        return next(thread for thread in self.threads if thread is not self.open)

    async def switch_chat(self):
        self.open = self._other()
        await self.page.locator(f'nav a[href^="#/{self.open.id}"]').first.click()

    async def hide(self):
        if self.random.random() < 0.3:
            await self._key("R")
        elif row := self._pick("mt"):
            await self._key("h", row)
            await self._look()
            await self.page.evaluate("document.querySelector('.toast')?.remove()")

    async def filter(self):
        pressed = self.page.locator(".chip[aria-pressed=true]")
        chip = self.page.locator(".chip").nth(self.random.randrange(5))
        await (pressed if await pressed.count() else chip).click()

    async def change_mode(self):
        await self.screen.press(self.random.choice(["Raw history", "Resolved", "Side by side"]))

    async def search(self):
        """Under Sent, a text's first wording is found only while its row has it."""
        if row := self._pick("ms", lambda row: row.markers):
            first = f"{family(min(row.markers))}v0"
            box = self.page.get_by_role("searchbox", name="Search this conversation")
            await box.fill(first)
            await self.page.get_by_label("Where to search").select_option("sent")
            found = "1 of 1" if first in self._claimed() else "0 matches"
            await self._look()
            await expect(self.page.get_by_label("Matches")).to_have_text(found)
            await box.fill("")
