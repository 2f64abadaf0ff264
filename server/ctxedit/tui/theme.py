"""The colours, dark and light. Everything else names a style and never a colour."""

from rich.theme import Theme as Styles
from textual.theme import Theme

DARK, LIGHT = "ctxedit-dark", "ctxedit-light"

_COLOURS = {
    "background": ("#11141b", "#fcfcfa"),
    "surface": ("#191d27", "#f1f2f4"),
    "cursor": ("#2a3247", "#dde4f5"),
    "line": ("#343b4f", "#cfd3dc"),
    "faint": ("#5f6880", "#8f96a5"),
    "muted": ("#8b93a7", "#626a7a"),
    "text": ("#dde1ea", "#1e222b"),
    "blue": ("#7aa7ff", "#2456c9"),
    "cyan": ("#62cfe0", "#0a7285"),
    "green": ("#7fd49b", "#1b7740"),
    "yellow": ("#ecc573", "#8a6100"),
    "orange": ("#f2a070", "#b04c0e"),
    "red": ("#f58693", "#bf2b3e"),
    "pink": ("#e79ad8", "#a52f8e"),
    "violet": ("#b49cff", "#6a40d0"),
}

_STYLES = {
    "text": "{text}",
    "muted": "{muted}",
    "faint": "{faint}",
    "line": "{line}",
    "heading": "bold {text}",
    "key": "bold {blue}",
    "brand": "bold {background} on {blue}",
    "cursor": "on {cursor}",
    "match": "not strike {background} on {yellow}",
    "good": "{green}",
    "warning": "{yellow}",
    "error": "{red}",
    "removed": "strike {red}",
    "added": "underline {green}",
    "struck": "strike {muted}",
    # Hiding touches the view alone, so it shares no colour with a status.
    "hidden": "italic {cyan}",
    "pinned": "{pink}",
    "effect.live": "{green}",
    "effect.native": "{green}",
    "effect.soft": "{yellow}",
    "json.key": "{blue}",
    "json.str": "{text}",
    "json.brace": "{muted}",
    "json.number": "{orange}",
    "status.included": "{muted}",
    "status.left_out": "{muted}",
    "status.dropped": "{muted}",
    "status.blanked": "{muted}",
    "status.available": "italic {muted}",
    "status.edited": "{yellow}",
    "status.overridden": "{yellow}",
    "status.trimmed": "{violet}",
    "status.summarised": "{violet}",
    "status.excluded": "{red}",
    "status.protected": "{muted}",
    "kind.user": "{blue}",
    "kind.answer": "{green}",
    "kind.reasoning": "{violet}",
    "kind.call": "{orange}",
    "kind.result": "{orange}",
    "kind.media": "{blue}",
    "kind.attachment": "{blue}",
    "kind.standing": "{pink}",
    "kind.reminder": "{muted}",
    "kind.summary": "{violet}",
    "kind.other": "{muted}",
    "category.system": "{text}",
    "category.instructions": "{pink}",
    "category.skills": "{yellow}",
    "category.tools": "{cyan}",
    "category.user": "{blue}",
    "category.answers": "{green}",
    "category.reasoning": "{violet}",
    "category.results": "{orange}",
    "category.reserved": "{muted}",
    "category.free": "{faint}",
}


def _colours(name: str) -> dict[str, str]:
    return {colour: pair[name == LIGHT] for colour, pair in _COLOURS.items()}


def for_text(name: str) -> Styles:
    colours = _colours(name)
    return Styles({style: rule.format_map(colours) for style, rule in _STYLES.items()})


def for_widgets(name: str) -> Theme:
    colours = _colours(name)
    return Theme(
        name=name,
        dark=name == DARK,
        primary=colours["blue"],
        accent=colours["cyan"],
        success=colours["green"],
        warning=colours["yellow"],
        error=colours["red"],
        foreground=colours["text"],
        background=colours["background"],
        surface=colours["surface"],
        panel=colours["line"],
        variables={
            "cursor": colours["cursor"],
            "scrollbar": colours["line"],
            "scrollbar-background": colours["background"],
        },
    )
