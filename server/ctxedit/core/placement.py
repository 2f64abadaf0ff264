"""Where a request's messages lie in one conversation.

1. Go on from where the request before it lay, or walk down from the root, while fingerprints
   match. This settles nearly every request.
2. If more is left than a new prompt or fresh results, the host has rewritten its history. Choose
   the path that holds most of the rest, and line the blocks up with it (`matching`).
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from ctxedit.core import wrapping
from ctxedit.core.conversation import Conversation
from ctxedit.core.matching import TELLING, Fit, Match, Matcher
from ctxedit.core.messages import UNSETTLED, Block, Kind, Message, answered_count
from ctxedit.core.nodes import Node, Placed, Rewritten

_WRITTEN = (Kind.USER, Kind.ANSWER)
# A host may stamp each message anew in every request.
_MOST_VARIANTS = 8


def walk(conversation: Conversation, messages: list[Message]) -> Placed:
    """The first messages, for as long as the tree has them as they are or as they last were."""
    known = conversation.last_placed
    if messages[: len(known.messages)] != known.messages:
        known = Placed([], [])
    nodes = known.nodes + conversation.descend(known.last, messages[len(known.nodes) :])
    return Placed(messages[: len(nodes)], nodes, dict(known.rewritten), known.exact)


def remember(conversation: Conversation, placed: Placed) -> None:
    """Spare the next request the work, as far as it begins the same."""
    count = max(0, len(placed.nodes) - UNSETTLED)
    while count and (placed.nodes[count - 1] is None or _is_split(placed, count)):
        count -= 1
    conversation.remember(placed.first(count))


def line_up(
    conversation: Conversation, messages: list[Message], walked: Placed, session: str
) -> tuple[Placed, list[Match]]:
    """All the messages that the tree has in any form, and the matches that this rests on."""
    start = _sure_length(conversation, walked)
    placed, rest = walked.first(start), messages[start:]
    aliases = _aliases(conversation)
    path = _best_path(conversation, placed.last, rest, aliases, conversation.head_of(session))
    matches = Matcher(rest, path, aliases, is_own=session in conversation.sessions).run()
    matches = _without_half_known_end(matches, rest)
    for match in matches:
        match.message += start
    by_message = {index: list(own) for index, own in groupby(matches, key=lambda m: m.message)}
    last = placed.last
    for index in range(start, matches[-1].message + 1 if matches else 0):
        message, own = messages[index], by_message.get(index, [])
        node = own[-1].origin.node if own else _by_fingerprint(conversation, last, message)
        if node and node.message.fingerprint != message.fingerprint:
            placed.rewritten[index] = _rewritten(own)
        placed.exact = placed.exact and node is not None and node.parent is last
        placed.nodes.append(node)
        last = node or last
    placed.nodes += conversation.descend(last, messages[len(placed.nodes) :])
    placed.messages = messages[: len(placed.nodes)]
    return placed, matches


def new_variants(
    conversation: Conversation, placed: Placed, matches: Sequence[Match]
) -> Iterator[tuple[Node, Block]]:
    """The texts that the user has changed in the app, each with the node that it stands for."""
    changed = [m for m in matches if m.fit is not Fit.SAME and m.identity.kind in _WRITTEN]
    known = conversation.variants() if changed else {}
    for match in changed:
        node, old = match.origin.node, match.origin.block
        text = placed.messages[match.message].blocks[match.identity.position].text
        text = wrapping.bare(text) if match.identity.kind is Kind.USER else text
        for other in match.merged:
            text = text.replace(other.message.text_of(*_WRITTEN).strip(), "", 1)
        has_room = len(known.get(node, ())) < _MOST_VARIANTS and not node.message.purged
        if has_room and old.kind in _WRITTEN and text.strip() not in old.text:
            yield node, Block(old.kind, text.strip())


def _aliases(conversation: Conversation) -> dict[int, int]:
    """From the content of each variant to that of the text which it stands for."""
    aliases = {}
    for node, variants in conversation.variants().items():
        texts = [each for each in node.message.identities if each.kind in _WRITTEN]
        later = (each for variant in variants for each in variant.identities if len(texts) == 1)
        aliases.update({each.content_key: texts[0].content_key for each in later})
    return aliases


def _is_split(placed: Placed, count: int) -> bool:
    """Whether the message after the first so many goes on with the same node as the last."""
    following = placed.rewritten.get(count)
    return following is not None and placed.nodes[count - 1] in following.nodes


def _sure_length(conversation: Conversation, walked: Placed) -> int:
    """Repeats such as "continue" can lead a walk into an old path. A unique reply cannot."""
    for count in range(len(walked.nodes), 0, -1):
        node = walked.nodes[count - 1]
        if node is None or len(conversation.by_model.get(node.message.fingerprint, ())) != 1:
            continue
        # A regenerated call may be the same call in another format.
        if Kind.CALL not in node.message.kinds or len(conversation.children(node.parent)) == 1:
            return count
    return 0


def _best_path(
    conversation: Conversation,
    top: Node | None,
    messages: Sequence[Message],
    aliases: Mapping[int, int],
    head: Node | None,
) -> list[Node]:
    """The path below `top` that holds most of these messages; in a tie, the one last used."""
    answered = messages[: answered_count(messages)]
    wanted = {key: weight for message in answered for key, weight in _weighted_keys(message)}
    wanted |= {aliases[key]: wanted[key] for key in wanted.keys() & aliases.keys()}
    on_the_way: Counter[int] = Counter()
    best, best_rank, score = None, (-1, False), 0
    for node, is_entering in conversation.below(top):
        for key in wanted.keys() & dict(_weighted_keys(node.message)):
            on_the_way[key] += 1 if is_entering else -1
            change = on_the_way[key] == 1 if is_entering else -(on_the_way[key] == 0)
            score += change * wanted[key]
        is_end = is_entering and (node is head or conversation.newest_child(node) is None)
        if is_end and (score, node is head) >= best_rank:
            best, best_rank = node, (score, node is head)
    return best.path()[top.depth + 1 if top else 0 :] if best else []


def _weighted_keys(message: Message) -> Iterator[tuple[int, int]]:
    """Any path may have "continue" and "OK", so a short text weighs less than a long one."""
    yield message.fingerprint, 1
    for each in message.identities:
        if each.content_key:
            yield each.content_key, min(each.size or TELLING, TELLING)
        if each.id_key:
            yield each.id_key, TELLING


def _without_half_known_end(matches: list[Match], messages: Sequence[Message]) -> list[Match]:
    """A last message that holds new blocks too is a new message, or those would go unrecorded."""
    last = matches[-1] if matches else None
    if last is None or last.identity is messages[last.message].identities[-1]:
        return matches
    return [match for match in matches if match.message != last.message]


def _by_fingerprint(conversation: Conversation, last: Node | None, message: Message) -> Node | None:
    """For a message with no lasting block, such as an attachment sent by itself."""
    return None if message.identities else conversation.child(last, message)


def _rewritten(matches: Sequence[Match]) -> Rewritten:
    origins = {m.identity.position: m.origin for m in matches if m.fit is not Fit.MERGED}
    nodes = (node for match in matches for node in (*match.merged, match.origin.node))
    return Rewritten(origins, tuple(dict.fromkeys(nodes)))
