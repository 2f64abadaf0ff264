"""The actions that change the context: from the chat, by typed command, and in the editor.

Whether a change is made is the product's decision. The reference model follows what it reports.
"""

from . import texts
from .checks import Broken
from .model import Edit, Verdict, markers_of
from .texts import markers_in

TYPED = ("ctx clear", "ctx undo")


def _settle(host, action, outcome):
    host.story.tally[f"{action}: {outcome}"] += 1
    return outcome == "applied"


def _targets(host, messages):
    """Each text that the model surely receives now: its message, itself, and a marker in it."""
    chat, found = host.chat, []
    for message in messages:
        calls = [] if host.habits.drops_calls else message.calls
        for text in [message.text, *(call.result for call in calls if not call.to_ctxedit)]:
            markers = sorted(markers_in(text) & chat.shown)
            found += [(message, text, m) for m in markers if chat.verdict(m) is Verdict.ARRIVES]
    return found


def _exclusion(chat, message, text):
    """Exclude one text. A result takes its call with it."""
    calls = [call.markers for call in message.calls if call.result == text]
    return chat.exclusion(markers_in(text).union(*calls), message.markers)


# From the chat


async def _ask(host, action, tool, arguments, edit_for):
    """Finish a turn whose prompt asks for a change. `edit_for` takes the prompt that allows it."""
    asked = made = host.chat.history[-1]
    result = await host.use(tool, arguments)
    # A window could slide past the target while the user confirms.
    if result["status"] == "needs_confirmation" and not host.habits.window:
        await _answer(host, result)
        made = host.prompt("yes")
        result = await host.use(tool, arguments)
    if _settle(host, action, result.get("reason") or result["status"]):
        if result.get("effect") != "live":
            raise Broken("a change was not live", result["message"])
        host.chat.commit(edit_for(made), asked, made)
    await _answer(host, result)


async def _answer(host, result):
    await host.reply(host.story.text())
    if result["status"] == "needs_confirmation":
        host.chat.questions |= host.chat.history[-1].markers


async def answer_clear(host):
    asked = host.chat.history[-1]

    def edit_for(made):
        return host.chat.clear(asked.serial - 1, made.serial - 1)

    await _ask(host, "chat_clear", "clear_conversation", {"request": asked.text}, edit_for)


async def chat_clear(host, rng):
    if not host.habits.has_tools:
        return False
    host.prompt(rng.choice(texts.CLEAR).format(host.story.writer.marker()))
    await answer_clear(host)
    return True


def _quotable(host):
    """The targets that will still be in the window once there is one more prompt."""
    history = [*host.chat.history, host.message("user", "")]
    return _targets(host, host.window(history)) if host.habits.has_tools else []


def _quote(chat, text, marker, rng):
    """The marker, alone or with the words after it. A model cannot quote what was replaced."""
    start = text.index(marker)
    quote = text[start : start + rng.choice([len(marker), 30])].split("\n")[0].strip()
    return marker if any(chat.replacing(m)[1] for m in markers_in(quote)) else quote


async def chat_exclude(host, rng):
    chat, targets = host.chat, _quotable(host)
    if not targets:
        return False
    at = rng.randrange(len(targets))
    first, text, marker = targets[at]
    arguments = {"start": _quote(host.chat, text, marker, rng)}
    ends = [t for t in targets[at:][:8] if t[0] is not first and not t[0].calls]
    if ends and not first.calls and rng.random() < 0.5:
        last, text, marker = rng.choice(ends)
        arguments["end"] = _quote(host.chat, text, marker, rng)
        covered = markers_of(m for m in chat.history if first.serial <= m.serial <= last.serial)
    else:
        covered = None
    host.prompt(rng.choice(texts.EXCLUDE))

    def edit_for(_):
        return chat.exclusion(covered, set()) if covered else _exclusion(chat, first, text)

    await _ask(host, "chat_exclude", "exclude_range", arguments, edit_for)
    return True


async def chat_edit(host, rng):
    if not (targets := _quotable(host)):
        return False
    _, text, marker = rng.choice(targets)
    word = host.story.writer.replacement()
    host.prompt(texts.EDIT.format(word))
    arguments = {"message": _quote(host.chat, text, marker, rng), "find": marker, "replace": word}
    edit = Edit("replace", replaces={marker: word})
    await _ask(host, "chat_edit", "edit_message", arguments, lambda _: edit)
    return True


async def chat_undo(host, rng):
    if not (host.habits.has_tools and host.chat.in_force()):
        return False
    host.prompt(rng.choice(texts.UNDO))
    await _ask(host, "chat_undo", "undo", {}, lambda _: host.chat.undo())
    return True


# Typed


async def answer_typed(host):
    """Send the command that the history ends in, for the first time or again."""
    chat, asked = host.chat, host.chat.history[-1]
    earlier = [edit for edit in chat.log if edit.asked == asked.serial]
    if not _settle(host, asked.text.replace("ctx ", "typed_"), await host.command()):
        return
    if asked.text == "ctx clear":
        chat.commit(chat.clear(asked.serial - 1), asked)
    # Regenerating lifts no edit, so it is the same undo, unless another change has come since.
    elif chat.log[-1:] != earlier[-1:] or not earlier:
        undo = chat.undo()
        undo.is_exact &= not earlier
        chat.commit(undo, asked)


async def typed_clear(host, rng):
    host.prompt("ctx clear")
    await answer_typed(host)
    return True


async def typed_undo(host, rng):
    if not host.chat.in_force():
        return False
    host.prompt("ctx undo")
    await answer_typed(host)
    return True


# In the editor


async def _open(host):
    """The chat's name in the editor, and its listing. Of two forks it may show the latest only."""
    for is_last_try in (False, True):
        answers = [message for message in host.chat.history if message.is_written_answer]
        marker = min(answers[-1].markers) if answers else None
        if opened := await host.story.product.open(host.session, marker):
            return opened
        if not is_last_try:
            await host.say()
    raise Broken("the editor does not list the chat")


async def _apply(host, action, name, edit, *change):
    outcome = await host.story.product.apply(name, *change)
    host.note(f"editor: {' '.join(map(str, change))}: {outcome}")
    if _settle(host, action, outcome):
        host.chat.commit(edit)
    return True


def _listed(host, listing):
    """The targets that the editor shows in one block only, each with that block's reference."""
    found = []
    for message, text, marker in _targets(host, host.chat.history):
        refs = [ref for ref, shown in listing.items() if marker in shown]
        found += [(message, text, marker, refs[0])] if len(refs) == 1 else []
    return found


async def editor_clear(host, rng):
    name, _ = await _open(host)
    return await _apply(host, "editor_clear", name, host.chat.clear(host.chat.seen_until), "Clear")


async def editor_exclude(host, rng):
    name, listing = await _open(host)
    if not (targets := _listed(host, listing)):
        return False
    edit, refs = Edit("exclude"), set()
    for message, text, marker, ref in targets[rng.randrange(len(targets)) :][: rng.randint(1, 4)]:
        host.note(f"editor: {ref} holds {marker}")
        part = _exclusion(host.chat, message, text)
        edit.removes |= part.removes
        edit.may_remove |= part.may_remove
        refs.add(ref)
    return await _apply(host, "editor_exclude", name, edit, "Exclude", tuple(sorted(refs)))


async def editor_replace(host, rng):
    name, listing = await _open(host)
    if not (targets := _listed(host, listing)):
        return False
    marker, word = rng.choice(targets)[2], host.story.writer.replacement()
    edit = Edit("replace", replaces={marker: word})
    return await _apply(host, "editor_replace", name, edit, "ReplaceAll", marker, word)


async def editor_undo(host, rng):
    if not host.chat.in_force():
        return False
    name, _ = await _open(host)
    return await _apply(host, "editor_undo", name, host.chat.undo(), "Undo")


WEIGHTS = {
    chat_clear: 4,
    chat_exclude: 4,
    chat_edit: 3,
    chat_undo: 4,
    typed_clear: 2,
    typed_undo: 2,
    editor_clear: 3,
    editor_exclude: 4,
    editor_replace: 3,
    editor_undo: 3,
}
