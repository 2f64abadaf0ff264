"""What is trimmed, what is safe to drop, and what the router would send with a prompt."""

from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual import on
from textual.binding import Binding, BindingType
from textual.events import Mount
from textual.widgets import Input

from ctxedit.service import commands
from ctxedit.service.commands import Command
from ctxedit.service.editor import savings
from ctxedit.service.editor.savings import Routed, Trimmed
from ctxedit.service.suggestions import Review
from ctxedit.tui import forms, text
from ctxedit.tui.desk import Desk
from ctxedit.tui.dialog import Dialog
from ctxedit.tui.pager import Page, Pager
from ctxedit.tui.words import say

# `ctxedit trim` lists them all.
_TRIMMED_SHOWN = 8


class Savings(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+t", "tidy", "tidy.all", key_display="^T", priority=True),
        Binding("ctrl+o", "switch", "key.router", key_display="^O", priority=True),
        Binding("ctrl+r", "trim", "key.trim", key_display="^R", priority=True),
        Binding("ctrl+f", "fresh", "key.fresh", key_display="^F", priority=True),
        Binding("up", "scroll(-1)"),
        Binding("down", "scroll(1)", "key.scroll", key_display="↑↓"),
    ]

    def __init__(self, desk: Desk) -> None:
        self._desk, self._pager = desk, Pager(can_focus=False)
        self._prompt = Input(placeholder=say("router.prompt"))
        self._is_on = self._trims = self._is_fresh = False
        heading = Text(say("section.savings"))
        super().__init__(heading, (), self._prompt, self._pager)

    def action_fresh(self) -> None:
        self._is_fresh = not self._is_fresh
        self._show()

    def action_scroll(self, rows: int) -> None:
        self._pager.action_move(rows)

    def action_tidy(self) -> None:
        self._confirm("tidy", commands.Tidy())

    def action_switch(self) -> None:
        heading = "router.stop" if self._is_on else "router.start"
        self._confirm(heading, commands.SetRouting(not self._is_on))

    def action_trim(self) -> None:
        heading = "trim.stop" if self._trims else "trim.start"
        self._confirm(heading, commands.SetTrimming(not self._trims))

    def _confirm(self, heading: str, action: Command) -> None:
        self.dismiss(None)
        forms.confirm(self._desk, say(heading), action)

    @on(Mount)
    @on(Input.Submitted)
    def _show(self) -> None:
        editor, workspace, prompt = self._desk.editor, self._desk.workspace, self._prompt.value
        with self._desk.reporting():
            review = savings.suggested(editor, workspace)
            routed = savings.routed(editor, workspace, prompt, fresh=self._is_fresh)
            trimmed = savings.trimmed(editor, workspace)
            self._is_on, self._trims = routed.on, trimmed.on
            pages = [_trimming(trimmed), _suggestions(review), _router(routed)]
            self._pager.show(Page.of(*(pages[::-1] if prompt else pages)))


def _trimming(trimmed: Trimmed) -> Page:
    state = say("router.on" if trimmed.on else "router.off")
    lead = say.sentence(trimmed.message) if trimmed.on else say("trim.about")
    rows = (
        _row(c.ref, f"{c.tool} {c.subject}", say(f"trim.{c.reason}"), c.saved_tokens)
        for c in trimmed.calls[-_TRIMMED_SHOWN:][::-1]
    )
    heading = text.section(f"{say('trim')} · {state}")
    return Page.of(heading, Text(lead if trimmed.live else say("trim.gateway")), *rows)


def _suggestions(review: Review) -> Page:
    key = "free" if not review.payback else "pays" if review.pays else "early"
    verdict = say(f"tidy.{key}", tokens=text.about(review.saved_tokens), requests=review.payback)
    rows = (
        _row(s.ref, f"{s.tool} {s.subject}", say(f"cause.{s.cause}", by=s.by), s.saved_tokens)
        for s in review.suggestions
    )
    lead = Text(verdict if review.suggestions else say("tidy.none"))
    return Page.of(text.section(say("tidy")), lead, *rows)


def _router(routed: Routed) -> Page:
    state = say("router.on" if routed.on else "router.off")
    sends = say(
        "router.sends", sent=text.about(routed.sent_tokens), full=text.about(routed.full_tokens)
    )
    lead = say(f"verdict.{routed.verdict}") if routed.live else say("router.gateway")
    rows = (
        _row(
            f"{'●' if turn.sent else '○'} {turn.refs}",
            turn.opening,
            " · ".join([say(f"why.{turn.why}"), *turn.words]),
            turn.tokens,
            "" if turn.sent else "muted",
        )
        for turn in routed.turns
    )
    return Page.of(text.section(f"{say('router')} · {state}"), Text(f"{sends} {lead}"), *rows)


def _row(refs: str, subject: str, reason: str, tokens: int, style: str = "") -> Table:
    table = Table.grid(expand=True, padding=(0, 1))
    table.add_column(width=11, no_wrap=True)
    table.add_column(ratio=2, no_wrap=True)
    table.add_column(ratio=3)
    table.add_column(width=7, justify="right")
    cells = text.plain(subject, style), text.plain(reason, "muted")
    table.add_row(Text(refs, style), *cells, Text(text.about(tokens), "muted"))
    return table
