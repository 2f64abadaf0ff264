"""Keeping ctxedit's own earlier calls and search results from bringing text back.

A call that the model wrote before an edit may quote what that edit removed. Its free-text
arguments are blanked, unless the user's message of that turn says the same. A search result is
replaced when a message that it lists has changed since. Both hold also in hosts where calls and
results are plain text. Reports and questions lose their `excerpts`.
"""

import json
import re
from collections.abc import Sequence

from ctxedit.core import excerpts, markers, notes
from ctxedit.core.edits import Cut, Edit, EditState, Exclude, Replace
from ctxedit.core.gap_repair import Draft
from ctxedit.core.markers import FREE_TEXT
from ctxedit.core.messages import Kind, Message, Role
from ctxedit.core.nodes import Node
from ctxedit.core.pairs import Pair, pairs_in, steps_around
from ctxedit.core.references import REFERENCE

# A string literal given to one of those names, in JSON, JavaScript or Python.
_ARGUMENT = re.compile(
    rf"""(\b(?:{"|".join(sorted(FREE_TEXT))})["']?\s*[:=]\s*)(["'`])((?:\\.|(?!\2)[^\\])*)\2""",
    re.DOTALL,
)
_LISTED = re.compile(r"(?:\b|\\n)m(\d+)\b")


def scrub(draft: Draft, nodes: Sequence[Node | None], state: EditState) -> None:
    messages = draft.messages
    for step in steps_around(messages, [i for i, m in enumerate(messages) if m.has_ours]):
        first = next((node for node in nodes[step.start : step.stop] if node), None)
        if first is None or first.message.role is not Role.ASSISTANT:
            continue
        if later := state.made_after(first.depth - 1):
            for pair in pairs_in(messages, step):
                _scrub_pair(draft, pair, first, later)
            _scrub_texts(draft, step, first, later)
            _scrub_excerpts(draft, step, nodes, state)


def _scrub_excerpts(
    draft: Draft, step: range, nodes: Sequence[Node | None], state: EditState
) -> None:
    """The answer after the step may pass a question on."""
    messages, stop = draft.messages, step.stop
    while stop < len(messages) and messages[stop].role is Role.ASSISTANT:
        stop += 1
    for place, block in draft.kept(range(step.start, stop)):
        if node := nodes[place[0]]:
            draft.put_text(place, excerpts.without_stale(node, block, state))


def _scrub_pair(draft: Draft, pair: Pair, node: Node, later: list[Edit]) -> None:
    call = draft.at(pair.call)
    result = draft.at(pair.result) if pair.result else None
    if call is None:
        return
    # A receipt shows a call to be ctxedit's, whatever name the host gave the tool.
    receipts = markers.receipts_in(result.text) if result else []
    is_named = call.may_be_ours and (markers.is_surely_ours(call.name) or "ctxedit" in call.text)
    if not (receipts or is_named):
        return
    draft.put_text(pair.call, _blank(call.text, _visible_prompt(draft, pair.call[0])))
    if pair.result and result and any(r.startswith(markers.Receipt.SEARCH) for r in receipts):
        draft.put_text(pair.result, _without_stale_hits(result.text, node, later))


def _scrub_texts(draft: Draft, step: range, node: Node, later: list[Edit]) -> None:
    """For a step whose call and result are plain text."""
    messages = draft.messages
    if any(Kind.CALL in messages[index].kinds for index in step):
        return
    results = next((messages[i] for i in step if messages[i].role is not Role.ASSISTANT), None)
    if not (results and results.receipts):
        return
    for place, block in draft.kept(step):
        if block.kind is Kind.ANSWER:
            draft.put_text(place, _blank(block.text, _visible_prompt(draft, place[0])))
        elif messages[place[0]] is results and markers.Receipt.SEARCH in block.text:
            draft.put_text(place, _without_stale_hits(block.text, node, later))


def _visible_prompt(draft: Draft, index: int) -> str:
    earlier = (i for i in range(index, -1, -1) if not _is_text_result(draft.messages[i]))
    prompt = next((i for i in earlier if draft.messages[i].is_prompt), None)
    blocks = [] if prompt is None else draft.blocks(prompt)
    return " ".join(b.text for b in blocks if b and b.kind is Kind.USER).casefold()


def _is_text_result(message: Message) -> bool:
    return bool(message.receipts) and Kind.RESULT not in message.kinds


def _blank(arguments: str, prompt: str) -> str:
    def is_safe(text: str) -> bool:
        return bool(REFERENCE.fullmatch(text)) or text.casefold() in prompt

    def in_code(match: re.Match[str]) -> str:
        return match[0] if is_safe(match[3]) else f"{match[1]}{match[2]}{notes.REMOVED}{match[2]}"

    def clean(value: object, key: str = "") -> object:
        if isinstance(value, dict):
            return {name: clean(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [clean(inner, key) for inner in value]
        if not isinstance(value, str):
            return value
        if key in FREE_TEXT:
            return value if is_safe(value) else notes.REMOVED
        return _ARGUMENT.sub(in_code, value)

    try:
        parsed = json.loads(arguments)
        cleaned = clean(parsed)
    except (ValueError, RecursionError):
        return _ARGUMENT.sub(in_code, arguments)
    return arguments if cleaned == parsed else json.dumps(cleaned, ensure_ascii=False)


def _without_stale_hits(result: str, call: Node, later: list[Edit]) -> str:
    cut = 0
    changed: set[int] = set()
    for change in (change for edit in later for change in edit.changes):
        match change:
            case Cut(depth):
                cut = max(cut, depth)
            case Exclude(targets):
                changed.update(target.node for target in targets)
            case Replace(target):
                changed.add(target.node)
    listed = {int(number) - 1 for number in _LISTED.findall(result)}
    hits = [node for node in call.path() if node.depth in listed]
    fresh = [node.ref for node in hits if node.depth >= cut and node.id not in changed]
    return result if len(fresh) == len(hits) else notes.stale_search(fresh)
