"""What the model receives in the place of a trimmed call's output.

    [ctxedit trimmed this output, 214 lines. Read it: search_context(read="m12")]
    Outline: Basket, add_item, total
    Names: shop.prices MAX_ITEMS

A stand-in holds nothing but words of its own call. A call keeps its small arguments, and a bulky
one is left out, never replaced by a note. Models copy the form of their earlier calls: a note would
end up in the user's file, while a call that lacks an argument is refused by the host.
"""

import json
import re
from collections.abc import Container, Iterable, Sequence

from ctxedit.core.markers import Tool
from ctxedit.core.messages import leaves
from ctxedit.router.runs import Run

# All sizes are in characters.
_BULKY = 160
_LINE = 100
# The outline and the names take at most this share of the text that they are from.
_SHARE = 0.15
_ERRORS_SHOWN = 3

_WORD = re.compile(r"[A-Za-z_][\w./-]{5,}\w", re.ASCII)
_NOT_PROSE = re.compile(r"[\d_./-]|[a-z][A-Z]")
_ERROR = re.compile(
    r"\b(?:\w*Error|\w*Exception|ERROR|FAIL(?:ED)?|error|fatal|panic|[Ee]xit code [1-9])\b"
)
_DEFINED = re.compile(
    r"^[ \t\d→|:]*+(?:(?:export|default|pub|async|public|private|abstract) )*+"
    r"(?:def\w*|class|function|fn|func|interface|struct|enum|trait|type|module) ([\w.]+)",
    re.MULTILINE,
)
_HEADING = re.compile(r"^[ \t\d→|:]*+#{1,3} (.+)", re.MULTILINE)


def names_in(text: str) -> list[str]:
    """Its paths and identifiers, in order: what a later call must spell exactly."""
    words = dict.fromkeys(_WORD.findall(text))
    return [word for word in words if len(word) <= _LINE and _NOT_PROSE.search(word)]


def bulky_arguments(run: Run) -> list[str]:
    """None are, if the others could not be written again as they were."""
    bulky = [key for key, value in run.values.items() if len(str(value)) > _BULKY]
    try:
        return bulky if bulky and arguments_without(run, bulky) else []
    except ValueError:
        return []


def arguments_without(run: Run, keys: Container[str]) -> str:
    kept = {key: value for key, value in run.values.items() if key not in keys}
    return json.dumps(kept, ensure_ascii=False, allow_nan=False)


def heading(run: Run, left_out: Sequence[str], ref: str, *, can_search: bool) -> str:
    """`left_out`: the names of the arguments that the call has lost."""
    lines = run.output.count("\n") + 1
    what = f"this output, {lines} line{'s' * (lines > 1)}"
    if left_out:
        is_long = lines > 1 or len(run.output) > 2 * _LINE
        what = f"this call's {', '.join(left_out)}{' and output' * is_long}"
    how = f'. Read it: {Tool.SEARCH}(read="{ref}")' if can_search else f" ({ref})"
    return f"[ctxedit trimmed {what}{how if ref else ''}]"


def outcome(run: Run, left_out: Container[str]) -> list[str]:
    """What was run, if the call no longer says, and how it ended."""
    said = [line for line in map(str.strip, run.output.splitlines()) if line]
    command = [f"$ {run.command}"] if "command" in left_out or "cmd" in left_out else []
    if run.has_failed or not run.file:
        errors = [line for line in said if _ERROR.search(line)]
        said = [*said[:1], *errors[-_ERRORS_SHOWN:], *said[-1:]]
    elif run.changed_file:
        said = [line.replace(run.changed_file, file_name(run.changed_file)) for line in said[:1]]
    else:
        said = []
    return [_clipped(line) for line in dict.fromkeys([*command, *said])]


def contents(run: Run, left_out: Container[str], known: Container[str]) -> list[str]:
    """A file's outline, and the names that nothing else in the context holds."""
    lost = [value for key, value in run.values.items() if key in left_out]
    text = "\n".join([*map(str, leaves(lost)), run.output])
    room = _SHARE * len(text)
    parts = (_HEADING if run.file.endswith(".md") else _DEFINED).findall(text) if run.file else []
    outline = _within(room / 3, map(_clipped, dict.fromkeys(parts)))
    fresh = (name for name in names_in(text) if name not in known and name not in outline)
    names = _within(room - sum(map(len, outline)), fresh)
    lines = {"Outline": ", ".join(outline), "Names": " ".join(names)}
    return [f"{title}: {line}" for title, line in lines.items() if line]


def file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _within(room: float, items: Iterable[str]) -> list[str]:
    kept = []
    for item in items:
        room -= len(item) + 1
        if room < 0:
            break
        kept.append(item)
    return kept


def _clipped(line: str) -> str:
    first = line.partition("\n")[0][:_LINE]
    return first if first == line else f"{first}…"
