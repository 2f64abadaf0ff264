"""The actions of a host and its user that ask ctxedit for nothing.

An action takes a host and a random generator, and returns whether it was possible.
"""

import copy

from . import changes, texts, wires
from .host import Host
from .texts import markers_in

MOST_CHATS = 4
TOOL_NAMES = [
    "ctxedit-{name}",
    "{name}",
    "ctxedit_{name}_0123456789ab",
    "mcp__ctxedit__{camel}_0123456789abcdef0123",
    "{name}_mcp_ctxedit",
    "tool_{name}_post",
]


def _prompts(history):
    return [at for at, message in enumerate(history) if message.role == "user"]


# Going on


async def turn(host, rng):
    await host.say()
    return True


async def calls(host, rng):
    """A turn in which the model reads one or two files, at once or one after the other."""
    if not host.habits.has_tools:
        return False
    story = host.story
    host.prompt(story.text())
    for size in rng.choice([[1], [2], [1, 1]]):
        made = [host.call("read", {"path": f"{story.writer.marker()}.txt"}) for _ in range(size)]
        await host.reply(story.text() if rng.random() < 0.4 else "", made)
        for call in made:
            call.result = story.text()
            host.note(f"result: {call.result!r}")
    await host.reply(story.text())
    return True


async def repeat(host, rng):
    prompt, answer = rng.choice(texts.CONTINUE), rng.choice(texts.STOCK_ANSWERS)
    for _ in range(rng.randint(2, 4)):
        await host.say(prompt, answer)
    return True


async def offline(host, rng):
    """Turns that do not pass through the gateway."""
    turns = rng.choice([1, 1, 2, 3, 13])
    added = [host.message(role, host.story.text()) for role in ("user", "assistant") * turns]
    host.chat.history += added
    host.note(f"without the gateway: {' '.join(min(message.markers) for message in added)}")
    return True


async def restart(host, rng):
    await host.story.product.restart()
    return True


# Changing the history


async def _resend(host, rng, at):
    history = host.chat.history
    prompt = history[at]
    if not host.can_resend(history[: at + 1]) or host.chat.was_changed_unseen(prompt):
        return False
    host.note(f"regenerates the answer to {prompt.text!r}")
    host.chat.rewind(at + 1)
    if prompt.text in changes.TYPED:
        await changes.answer_typed(host)
    elif prompt.text in texts.CLEAR and rng.random() < 0.5:
        await changes.answer_clear(host)
    else:
        await host.reply(host.story.text())
    return True


async def _retype(host, at):
    history = host.chat.history
    if not host.can_go_on_from(history[:at]):
        return False
    host.note(f"goes back to before {history[at].text!r}")
    host.chat.rewind(at)
    await host.say()
    return True


async def regenerate(host, rng):
    return await _resend(host, rng, _prompts(host.chat.history)[-1])


async def retype(host, rng):
    return await _retype(host, _prompts(host.chat.history)[-1])


async def rewind(host, rng):
    """Go back to an earlier prompt, and retype or resend it."""
    if not (earlier := _prompts(host.chat.history)[:-1]):
        return False
    at = rng.choice(earlier[-4:])
    return await (_retype(host, at) if rng.random() < 0.7 else _resend(host, rng, at))


async def delete(host, rng):
    """Delete a turn, or one message of a plain turn. To delete the last turn is to `retype`."""
    history, prompts = host.chat.history, _prompts(host.chat.history)
    if len(prompts) < 2:
        return False
    which = rng.randrange(len(prompts) - 1)
    start, stop = prompts[which : which + 2]
    if stop - start == 2 and rng.random() < 0.4:
        start += rng.randrange(2)
        stop = start + 1
    left = history[:start] + history[stop:]
    if not host.can_go_on_from(left):
        return False
    host.note(f"deletes {stop - start} message(s) from {history[start].text!r}")
    host.chat.history = left
    return True


def _amend(host, rng, rewritten):
    history = host.chat.history
    marked = [message for message in history if markers_in(message.text)]
    if not marked:
        return False
    message = rng.choice([*marked, marked[-1]])
    changed = copy.copy(message)
    changed.text, changed.written_for = rewritten(message.text), None
    if not host.can_go_on_from([changed if m is message else m for m in history]):
        return False
    host.note(f"changes {message.text!r} to {changed.text!r}")
    host.chat.amend(message, changed.text)
    return True


async def edit(host, rng):
    """Put a word into a message or write it anew, and save it without sending."""

    def rewritten(text):
        if rng.random() < 0.25:
            return host.story.text()
        at = rng.choice([match.start() for match in texts.MARKER.finditer(text)])
        return f"{text[:at]}{host.story.writer.marker()} {text[at:]}"

    return _amend(host, rng, rewritten)


async def extend(host, rng):
    more = rng.choice([" ", "\n\n"]) + host.story.writer.sentence(rng, rng.randint(2, 12))
    return _amend(host, rng, lambda text: text + more)


# Changing how the history is sent


def _adopt(host, **habits):
    vars(host.habits).update(habits)
    host.note(f"now has {habits}")
    return True


async def window(host, rng):
    return _adopt(host, window=rng.choice([2, 3, 4, None]) if host.habits.window else 3)


async def fold(host, rng):
    return _adopt(host, window=rng.randint(2, 4), folds=True)


async def drop_calls(host, rng):
    return host.habits.has_tools and _adopt(host, drops_calls=not host.habits.drops_calls)


async def decorate(host, rng):
    kind = rng.choice(["time", "retrieval", *[None] * bool(host.habits.decoration)])
    return _adopt(host, decoration=kind, decorates_before=rng.random() < 0.5)


async def rename_tools(host, rng):
    return host.habits.has_tools and _adopt(host, tool_names=rng.choice(TOOL_NAMES))


async def switch(host, rng):
    """Another dialect, new call ids, or both."""
    ids = rng.choice(["kept", "random", "numbered"])
    for number, call in enumerate(c for message in host.chat.history for c in message.calls):
        call.signature = ""
        if ids != "kept":
            call.id = f"call_{number}" if ids == "numbered" else f"toolu_{rng.getrandbits(80):x}"
    host.note(f"has {ids} call ids")
    others = [name for name in wires.DIALECTS if ids != "kept" or name != host.habits.dialect]
    return _adopt(host, dialect=rng.choice(others))


# More chats


async def fork(host, rng):
    """Copy the chat, whole or up to an earlier turn."""
    chat, history = host.chat, host.chat.history
    length = rng.choice([len(history), rng.choice(_prompts(history))])
    kept = history[:length]
    if len(host.story.hosts) == MOST_CHATS:
        return False
    if not (chat.is_identified_by(kept) and host.can_go_on_from(kept)):
        return False
    other = Host(host.story, host.habits, copy.deepcopy(chat))
    other.note(f"is a fork of {host.name}, up to {kept[-1].text!r}")
    other.chat.rewind(length)
    await other.say()
    if not host.session:
        await host.say()
    chat.shared_until = other.chat.shared_until = max(chat.shared_until, kept[-1].serial)
    return True


async def twin(host, rng):
    """A new chat with the story's preset and first prompt, and perhaps its first answer."""
    story = host.story
    *opening, answer = story.opening
    # With no session id, its first request is that of a regenerate in a chat of one turn.
    unmoved = [h for h in story.hosts if not h.session and h.asked == opening[-1].serial]
    if len(story.hosts) == MOST_CHATS or any(h.chat.log for h in unmoved):
        return False
    other = Host(story, story.habits)
    other.chat.history = copy.deepcopy(opening)
    other.note("is a twin: it opens as A did")
    is_same_answer = story.has_sessions and rng.random() < 0.4
    await other.reply(answer.text if is_same_answer else story.text())
    shared = answer if is_same_answer else opening[-1]
    if is_same_answer:
        other.chat.history[-1].serial = answer.serial
    for each in story.hosts:
        each.chat.shared_until = max(each.chat.shared_until, shared.serial)
    for each in [] if story.has_sessions else [other, *unmoved]:
        await each.say()
    return True


WEIGHTS = {
    turn: 5,
    calls: 5,
    repeat: 2,
    offline: 3,
    restart: 2,
    regenerate: 5,
    retype: 3,
    rewind: 3,
    delete: 4,
    edit: 3,
    extend: 3,
    window: 2,
    fold: 2,
    drop_calls: 2,
    decorate: 3,
    rename_tools: 2,
    switch: 4,
    fork: 4,
    twin: 3,
}
