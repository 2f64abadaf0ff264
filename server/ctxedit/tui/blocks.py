"""How a block looks: as a line of the tree, and in full."""

from collections.abc import Sequence

from rich.text import Text

from ctxedit.service.editor.views import BlockView, Status
from ctxedit.tui import diff, text
from ctxedit.tui.pager import Page
from ctxedit.tui.words import say

_MARKS = {
    Status.INCLUDED: "●",
    Status.AVAILABLE: "○",
    Status.LEFT_OUT: "○",
    Status.DROPPED: "○",
    Status.BLANKED: "○",
    Status.EDITED: "✎",
    Status.OVERRIDDEN: "✎",
    Status.TRIMMED: "✂",
    Status.SUMMARISED: "≡",
    Status.EXCLUDED: "✗",
    Status.PROTECTED: "◆",
}
_KIND_WIDTH = 12
_SIZE_WIDTH = 7


def line(block: BlockView, terms: Sequence[str], digits: int, width: int) -> Text:
    removed = block.is_removed
    left = Text("  ") + _opening(block, terms, digits, width)
    size = text.about(block.tokens)
    right = badges(block, plain_too=False).append(" " * (_SIZE_WIDTH - len(size)))
    return text.spread(left, right.append(size, "struck" if removed else "muted"), width)


def brief(block: BlockView, digits: int) -> Text:
    """One line that is cut off at whatever width it is given."""
    shown = _opening(block, (), digits, text.WIDEST)
    shown.no_wrap, shown.overflow = True, "ellipsis"
    return shown


def turn_line(blocks: Sequence[BlockView], folded: bool, width: int) -> Text:
    left = Text.assemble(("▸ " if folded else "▾ ", "muted"))
    left.append(say("turn", n=blocks[0].turn), "heading").append(" ")
    if folded:
        shown = (block for block in blocks if not block.hidden and block.origin != "host")
        left += text.excerpt(next((block.text for block in shown), ""), (), width, "muted")
        if all(block.hidden for block in blocks):
            left.append(say("tree.hidden", count=len(blocks)), "hidden")
    sent = sum(block.tokens for block in blocks if block.is_sent)
    sent += sum(block.summary_tokens for block in blocks if block.summary_at == block.ref)
    size = Text.assemble((text.about(sent).rjust(_SIZE_WIDTH), "text"))
    return text.spread(left, size, width, fill=" " if folded else "─")


def hidden_line(count: int, width: int) -> Text:
    return text.fit(Text.assemble((f"  ┈┈ {say('tree.hidden', count=count)} ┈┈", "hidden")), width)


def kind(name: str) -> Text:
    return Text.assemble((say(f"kind.{name}"), f"kind.{name}"))


def heading(block: BlockView) -> Text:
    facts = [say(f"origin.{block.origin}").lower(), say("tokens", count=text.about(block.tokens))]
    return Text.assemble(
        (block.ref, "heading"),
        " ",
        kind(block.kind),
        text.plain(f" {block.name}".rstrip(), "heading"),
        "  ",
        badges(block, plain_too=True),
        (f"  {' · '.join(facts)}", "muted"),
    )


def page(block: BlockView, terms: Sequence[str]) -> Page:
    """All that is known of a block, under its heading."""
    parts: list[Text | Page] = []
    if block.status is not Status.INCLUDED:
        parts.append(Text(say(f"meaning.{block.status}"), f"status.{block.status}"))
    if block.summary:
        parts.append(text.lines(block.summary, terms))
        parts.append(Text(say("block.replaced"), "status.summarised"))
    if block.trimmed:
        parts += [text.plain(say.sentence(block.trimmed), "muted"), text.lines(block.text, terms)]
        parts += [Text(say("block.replaced"), "status.trimmed")]
        parts += [text.lines(block.whole, terms, "muted")]
    elif block.original is not None:
        parts.append(diff.page(block.original, block.text, terms))
    else:
        parts.append(text.lines(block.text, terms, "muted" if block.is_removed else ""))
    if block.read_only:
        reason = say("block.read_only", reason=say.sentence(block.read_only))
        parts += [Text(), text.plain(reason, "muted")]
    return Page.of(*parts)


def listing(blocks: Sequence[BlockView], terms: Sequence[str]) -> Page:
    return Page.of(*(Page.of(heading(b), page(b, terms), Text()) for b in blocks))


def _opening(block: BlockView, terms: Sequence[str], digits: int, width: int) -> Text:
    style = "struck" if block.is_removed else ""
    return Text.assemble(
        (f"{block.ref:<{digits + 3}} ", "muted"),
        text.fit(kind(block.kind), _KIND_WIDTH),
        " ",
        text.excerpt(f"{block.name} {block.text}", terms, width, style),
    )


def badges(block: BlockView, *, plain_too: bool) -> Text:
    marks = [(f"⚑ {say('pinned').lower()}", "pinned")] if block.pinned else []
    marks += [(say("status.leaving").lower(), "warning")] * block.leaving
    if plain_too or block.status is not Status.INCLUDED:
        word = say("status.cleared" if block.cleared else f"status.{block.status}").lower()
        marks.append((f"{_MARKS[block.status]} {word}", f"status.{block.status}"))
    return Text(" ").join(Text.assemble(badge) for badge in marks)
