"""What must hold of every request that reaches the provider."""

from collections import Counter
from dataclasses import dataclass, field

from .model import Message, Verdict, markers_of
from .texts import markers_in

COUNTED = {
    Verdict.ARRIVES: "markers that had to arrive",
    Verdict.REMOVED: "markers that had to go",
    Verdict.EITHER: "markers that could do either",
}


class Broken(Exception):
    """A promise does not hold. The first argument is the kind of fault."""

    def __str__(self):
        return ": ".join(self.args)


@dataclass
class Request:
    """A request as the host sent it. A side request has no `messages` and no `prompt`."""

    raw: bytes
    system: str
    # The markers that it carries as its own text, not as a quote in a call to ctxedit.
    markers: set[str]
    messages: list[Message] = field(default_factory=list)
    prompt: Message | None = None
    # Whether the host left none of the chat out. If it did, an undo may put some back.
    is_whole: bool = False


def check(chat, request, seen):
    """Compare what the provider has `seen` with what the reference model says of the chat.

    Returns how many of the request's markers had each verdict.
    """
    arrived, own = markers_in(seen.text), request.markers
    newest = request.prompt.markers if request.prompt else set()
    removal = {m: Verdict.ARRIVES if m in newest else chat.removal(m) for m in arrived | own}
    if not request.prompt:
        unseen = markers_of(filter(chat.was_changed_unseen, chat.history))
        removal |= {m: min(removal[m], Verdict.EITHER) for m in unseen & removal.keys()}
    replacing = {marker: chat.replacing(marker) for marker in removal}

    def having(verdict, markers):
        return {m for m in markers if max(removal[m], replacing[m][0]) is verdict}

    _none("removed text was sent", having(Verdict.REMOVED, arrived))
    is_idle = not chat.log or (request.is_whole and not chat.in_force())
    if is_idle and seen.raw != request.raw:
        raise Broken("a chat with no edits was changed", " ".join(own - arrived))
    _none("kept text is missing", having(Verdict.ARRIVES, own) - arrived)
    _none("another chat's text was sent", arrived - chat.seen - markers_in(request.raw.decode()))
    if seen.refusal:
        raise Broken("the request is invalid", seen.refusal)
    if request.system not in seen.text:
        raise Broken("the system prompt is missing")

    for marker in own:
        verdict, word = replacing[marker]
        if verdict is not Verdict.REMOVED:
            continue
        if removal[marker] is Verdict.ARRIVES and request.prompt and word not in seen.text:
            raise Broken("a replacement is missing", word)
        is_added = word in seen.text and word.encode() not in request.raw
        if removal[marker] is Verdict.REMOVED and is_added:
            raise Broken("removed text was sent", word)
    if request.prompt:
        _check_unmarked(chat, request, seen)
    return Counter({name: len(having(verdict, own)) for verdict, name in COUNTED.items()})


def _check_unmarked(chat, request, seen):
    """Texts with no marker are counted, from the first marked message that no edit can cover."""
    due, is_past_edits = Counter(), False
    for message in request.messages:
        is_past_edits |= message.serial > chat.edited_until and bool(markers_in(message.text))
        if (is_past_edits or message is request.prompt) and not markers_in(message.text):
            due[message.text] += 1
    _none("kept text is missing", {t for t, times in due.items() if seen.text.count(t) < times})


def _none(fault, found):
    if found:
        raise Broken(fault, " ".join(sorted(found)))
