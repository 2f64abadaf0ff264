"""The actions that send the chat flattened into one text: side requests and summaries."""

import json

from tests.support.provider import Reply

from . import texts
from .model import Summary, Verdict, markers_of
from .texts import markers_in

HELPER = "You are a helper."


def _is_recognisable(host, messages, session):
    marked = [message for message in messages if markers_in(message.text)]
    replies = [message for message in marked if message.is_written_answer]
    if session:
        return bool(replies)
    known = [message for message in marked if message.markers & host.chat.seen]
    return len(known) >= 2 and any(r.serial > host.chat.shared_until for r in replies)


def _flatten(messages, rng):
    """The messages as one text, and a few words on how it was made."""
    with_results, limit = rng.random() < 0.5, rng.choice([None, None, 60, 100, 160])
    lines = []
    for message in messages:
        lines += [(message.role, message.text)] if message.text else []
        lines += [("tool", c.result) for c in message.calls if with_results and not c.to_ctxedit]
    if limit:
        lines = [(who, text[:limit] + "..." * (len(text) > limit)) for who, text in lines]
    form = rng.choice(["plain", "plain", "JSON", "ASCII JSON"])
    if form == "plain":
        speakers = rng.choice(texts.SPEAKERS)
        flat = rng.choice(["\n", "\n\n"]).join(speakers[who] + text for who, text in lines)
    else:
        listed = [{"role": who, "content": text} for who, text in lines]
        flat = json.dumps(listed, ensure_ascii=form == "ASCII JSON")
    return flat, form + (f", cut at {limit}" if limit else "")


async def _send(host, rng, messages, model, earlier=None):
    """Returns whether it could be sent. `earlier` is a summary that is quoted too."""
    session = host.session if rng.random() < 0.5 else None
    if not _is_recognisable(host, messages, session):
        return False
    flat, form = _flatten(messages, rng)
    markers = markers_in(flat) | (earlier.markers if earlier else set())
    flat = f"{earlier.text}\n\n{flat}" if earlier else flat
    task = rng.choice([*texts.SIDE_TASKS, host.story.writer.sentence(rng, 8, marked=False)])
    place = rng.choice(["user message", "user message", "system prompt", "unknown field"])
    system, prompt, extra = [HELPER], task or "Go.", {}
    if place == "user message":
        prompt = rng.choice([f"{task}\n<log>\n{flat}\n</log>", f"{flat}\n\n{task}"]).strip()
    elif place == "system prompt":
        system.append(f"\n\n{flat}")
    else:
        extra = {"app_context": {"recent": flat}}
    naming = "with" if session else "without"
    host.note(f"side request {naming} a session id, in the {place} ({form}): {task!r}")
    await host.aside(system, prompt, extra, markers, session, model)
    return True


async def side_request(host, rng):
    history, answer = host.chat.history, Reply(host.story.writer.sentence(rng, 3))
    older, ends = history[: rng.randint(2, len(history))], history[:1] + history[1:][-4:]
    return await _send(host, rng, rng.choice([history, older, ends]), lambda _: answer)


async def summarise(host, rng):
    """Older turns give way to a summary in the system message."""
    chat, history = host.chat, host.chat.history
    cuts = [
        at
        for at, message in enumerate(history)
        if at and message.role == "user" and host.can_go_on_from(history[at:])
    ]
    if not cuts:
        return False
    cut = rng.choice(cuts)
    words = " ".join(host.story.writer.sentence(rng, rng.randint(6, 14)) for _ in range(2))
    summary = Summary(words, markers_in(words), set())

    def model(seen):
        """Like a real one, it repeats some of what it was given, and nothing else."""
        summary.sources = markers_in(seen.text)
        facts = sorted(m for m in summary.sources if chat.verdict(m) is not Verdict.REMOVED)[:2]
        summary.text = " ".join([words, *(f"They spoke of {fact}." for fact in facts)])
        return Reply(summary.text)

    quoted = rng.choice([history[:cut], history])
    if not await _send(host, rng, quoted, model, *chat.summaries[-1:]):
        return False
    summary.cut_off = {m for m in markers_of(quoted) if chat.removal(m) is not Verdict.REMOVED}
    host.note(f"puts {summary.text!r} in the system message, for its first {cut} messages")
    chat.summaries.append(summary)
    chat.seen |= summary.markers
    chat.compacted += history[:cut]
    chat.history = history[cut:]
    return True


WEIGHTS = {side_request: 7, summarise: 3}
