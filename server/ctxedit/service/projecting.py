"""From a request and the edits in force to the bytes that are sent.

While the edits stay the same, a request that only adds to the one before it projects to the same
opening plus the new messages. `Projector` keeps that opening, so that a request costs the same
whether one edit is in force or a thousand.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ctxedit.core import mentions, removed
from ctxedit.core.conversation import Conversation
from ctxedit.core.edits import Edit, EditState, Target
from ctxedit.core.gap_repair import Projection
from ctxedit.core.messages import UNSETTLED, Kind, Message, digest, loaded_tools
from ctxedit.core.nodes import Node, Placed, is_on
from ctxedit.core.pairs import has_late_results, step_around
from ctxedit.core.projection import latest_prompt, project
from ctxedit.core.reasoning import turn_in_progress
from ctxedit.core.second_pass import Road, SecondPass
from ctxedit.core.trims import Batch, Trim
from ctxedit.dialects import cache_markers, extras
from ctxedit.dialects.base import Request
from ctxedit.dialects.reader import RequestReader
from ctxedit.dialects.wire import Json
from ctxedit.service import overrides
from ctxedit.service.view import ConversationView


@dataclass(frozen=True)
class Projected:
    """What is sent for a request."""

    # None and empty: the host's own.
    body: bytes | None = None
    messages: Sequence[Message] = ()
    # See `core.reasoning`.
    prefix_hash: int = 0
    # The roads by which removed text had come back, before it was taken out.
    taken_out: frozenset[str] = frozenset()
    # None where no edit is in force.
    second_pass: SecondPass | None = None


@dataclass(frozen=True)
class _Trimming:
    """What trimming asks of a projection."""

    trims: Mapping[Target, Trim] = field(default_factory=dict)
    # The latest batch, and the depth that its request ended at.
    batch: Batch | None = None
    made_at: int = 0

    @classmethod
    def of(cls, view: ConversationView) -> "_Trimming":
        made_at = max(view.batches, default=0)
        return cls(view.trims, view.batches[made_at], made_at) if view.trims else cls()

    def marks(self, nodes: Sequence[Node | None]) -> list[int]:
        """The depths before which the cache is to be read and kept, the most urgent first."""
        if self.batch is None:
            return []
        last = next(filter(None, reversed(nodes)), None)
        is_new = last is not None and last.depth == self.made_at
        return [self.batch.start] * is_new + [self.batch.frontier]


@dataclass
class _Opening:
    """The first messages of a request, which hold every change, and what they project to."""

    second_pass: SecondPass
    source: Placed
    sent: list[Message]
    encoded: list[bytes]
    prefix_hash: int
    prompt: int
    # Rules for the turn in progress apply only while it is. None: that turn has no changes.
    turn: tuple[object, ...] | None
    deferred_tools: set[str]
    # A dialect's rules differ between models.
    model: object
    # The system prompt, where it is a field and the second pass has changed it.
    system: Json
    taken_out: frozenset[str]
    trimming: _Trimming
    # `encoded` has a cache marker that is not the host's.
    is_marked: bool
    # The first so many of `encoded` as one piece, which is quicker to copy than they are.
    joined: tuple[int, bytes] = 0, b""

    def pieces(self) -> list[bytes]:
        if not self.joined[0]:
            self.joined = len(self.encoded), b",".join(self.encoded)
        count, piece = self.joined
        return [piece, *self.encoded[count:]] if count else []

    def extend(self, placed: Placed) -> None:
        """Take in the messages of a request that continues it, apart from the newest few."""
        source = self.source
        settled = slice(len(source.messages), len(placed.messages) - UNSETTLED)
        source.messages += placed.messages[settled]
        source.nodes += placed.nodes[settled]
        source.rewritten = {i: each for i, each in placed.rewritten.items() if i < settled.stop}
        self.sent += placed.messages[settled]
        self.encoded += [message.raw for message in placed.messages[settled]]


class Projector:
    """Projects the requests of one conversation, and keeps what the next one can use again."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._opening: _Opening | None = None
        self._fields = extras.Fields()
        self.second_pass: SecondPass | None = None
        # The end of the path that it was made for, and how many nodes were off that path.
        self._made_for: tuple[Node | None, int] = None, 0
        # The latest view's log and route, and what follows from them, which takes time to work out.
        self._routed: tuple[object, Sequence[Edit], _Trimming] = None, (), _Trimming()
        self.forget_copy()

    def forget_copy(self) -> None:
        self._reader = RequestReader()
        # What the reader holds: a projected body is read again to change its skills and tools.
        self.copy: Sequence[Message] = ()
        if self.second_pass:
            self.second_pass.shed()
        if self._opening:
            self._opening.joined = 0, b""

    @property
    def bytes_held(self) -> int:
        """What `forget_copy` frees, besides `copy`."""
        joined = len(self._opening.joined[1]) if self._opening else 0
        return joined + (self.second_pass.bytes_held if self.second_pass else 0)

    def __call__(
        self, view: ConversationView, request: Request, placed: Placed, *, keep_prompt: bool = True
    ) -> Projected:
        """`placed`: where the request's messages lie in the view's conversation."""
        if self._routed[0] != (view.log, view.route):
            self._routed = (view.log, view.route), view.routed_log, _Trimming.of(view)
        _, log, trimming = self._routed
        if not (log or trimming.trims or self._conversation.prefix_hashes):
            return Projected()
        placed = _spread(request.messages, placed)
        second_pass = self._second_pass(log, view.path)
        system, unknown = self._fields.cleaned(request, second_pass)
        opening = self._opening
        if (
            opening
            and keep_prompt
            and (opening.second_pass, opening.system) == (second_pass, system)
            and opening.trimming == trimming
            and not (opening.is_marked and cache_markers.spare(request) == 0)
            and self._continues(opening, request, placed)
        ):
            rest = request.messages[len(opening.source.messages) :]
            items = opening.pieces() + [message.raw for message in rest]
            body = request.rebuilt(items, system | unknown)
            result = Projected(body, opening.sent + rest, opening.prefix_hash, opening.taken_out)
            opening.extend(placed)
        else:
            result = self._afresh(request, placed, system, unknown, keep_prompt)
        if second_pass.is_active:
            roads = [Road.SYSTEM] * bool(system) + [Road.UNKNOWN_FIELD] * bool(unknown)
            result = replace(
                result, taken_out=result.taken_out.union(roads), second_pass=second_pass
            )
        return self._with_overrides(request, result, second_pass.state)

    def _second_pass(self, log: Sequence[Edit], path: Sequence[Node]) -> SecondPass:
        """The same one for as long as the edits stay, and nothing more is derived from them."""
        conversation, known = self._conversation, self.second_pass
        (end, off_path), now_off = self._made_for, len(conversation.nodes) - len(path)
        self._made_for = path[-1] if path else None, now_off
        is_same_log = known is not None and known.log == log
        if known and is_same_log and now_off == off_path and (end is None or is_on(path, end)):
            return known
        derived = removed.derived_from_removed(conversation, log, path) if now_off else []
        if not (known and is_same_log and known.derived == derived):
            known = self.second_pass = SecondPass(conversation, log, derived)
        return known

    def _with_overrides(self, request: Request, result: Projected, state: EditState) -> Projected:
        if not state.overrides:
            return result
        sent = self._reader.read_own(request.dialect, result.body) if result.body else request
        if sent is not request:
            self.copy = sent.messages
        return replace(result, body=overrides.applied(sent, state.overrides.values()))

    def _afresh(
        self, request: Request, placed: Placed, system: Json, unknown: Json, keep_prompt: bool
    ) -> Projected:
        """Project the whole request, and keep its opening if later ones can begin with that.

        `system` and `unknown`: the body's fields from which the second pass took removed text.
        """
        dialect, messages, second_pass = request.dialect, request.messages, self.second_pass
        assert second_pass is not None
        nodes, state, trimming = placed.nodes, second_pass.state, self._routed[2]
        projection = project(
            messages,
            nodes,
            state,
            keep_prompt=keep_prompt,
            rewritten=placed.rewritten,
            second_pass=second_pass,
            trims=trimming.trims,
        )
        prefix_hash = overrides.prefix_hash_of(state.overrides.values())
        projection.prefix_hash = digest(prefix_hash, system) if system else prefix_hash
        mended = dialect.mend(request, projection, self._conversation.prefix_hashes)
        plain = dialect.encode(request, projection)
        encoded = extras.cleaned(plain, projection.messages, second_pass)
        fields = mended | system | unknown
        if projection.is_identity and not fields and encoded is plain:
            return Projected(prefix_hash=projection.prefix_hash)
        taken_out = frozenset(projection.draft.taken_out)
        taken_out |= set() if encoded is plain else {Road.UNKNOWN_FIELD}
        same = _same_at_end(messages, encoded)
        stop = len(messages) - UNSETTLED
        marks = trimming.marks(nodes)
        marked = _marked(request, projection, nodes, encoded, marks)
        # The step in which the opening ends must be untouched: it may gain more messages.
        is_settled = stop > 0 and step_around(messages, stop - 1).start >= len(messages) - same
        prompt = latest_prompt(messages)
        # The latest prompt is spared by an edit that names it, but only until there is another.
        spared = (
            prompt is not None
            and (node := nodes[prompt])
            and (state.touches(node) or prompt in placed.rewritten)
        )
        if keep_prompt and is_settled and not (mended or spared):
            start = min(prompt or 0, turn_in_progress(messages) - 1)
            # It may also hold reasoning that is sent only until it ends.
            is_ordinary_turn = start > len(messages) - same and not any(
                self._is_stale(message, projection.prefix_hash) for message in messages[start:]
            )
            # Only the marker at the frontier is for later requests too.
            lasting = marked
            if len(marks) > 1:
                lasting = _marked(request, projection, nodes, encoded, marks[-1:])
            self._opening = _Opening(
                second_pass=second_pass,
                source=placed.first(stop),
                sent=projection.messages[:-UNSETTLED],
                encoded=lasting[:-UNSETTLED],
                prefix_hash=projection.prefix_hash,
                prompt=prompt or 0,
                turn=None if is_ordinary_turn else _turn(request),
                deferred_tools=loaded_tools(messages[:stop]),
                model=request.field("model"),
                system=system,
                taken_out=taken_out,
                trimming=trimming,
                is_marked=lasting is not encoded,
            )
        body = request.rebuilt(marked, fields)
        return Projected(body, projection.messages, projection.prefix_hash, taken_out)

    def _continues(self, opening: _Opening, request: Request, placed: Placed) -> bool:
        """Whether a request is the opening, followed by messages that are sent as they are."""
        messages, length = request.messages, len(opening.source.messages)
        return (
            placed.first(length) == opening.source
            and request.field("model") == opening.model
            and len(messages) >= length + UNSETTLED
            and (latest_prompt(messages) or 0) >= opening.prompt
            and (opening.turn is None or opening.turn == _turn(request))
            and not has_late_results(messages[step_around(messages, length).start :])
            and all(self._is_plain(opening, placed, i) for i in range(length, len(messages)))
        )

    def _is_plain(self, opening: _Opening, placed: Placed, index: int) -> bool:
        """Whether a message after the opening is sent as it is."""
        message, node = placed.messages[index], placed.nodes[index]
        rewritten = placed.rewritten.get(index)
        second_pass, blocks = opening.second_pass, list(message.blocks)
        held = rewritten.nodes if rewritten else filter(None, [node])
        return not (
            message.has_ours
            or mentions.files_named(message)
            or any(second_pass.state.touches(each) for each in held)
            or (second_pass.is_active and extras.has_any(message))
            or second_pass.cleaned(blocks, message, node, rewritten) != blocks
            or self._is_stale(message, opening.prefix_hash)
            or any(b.kind is Kind.CALL and b.name in opening.deferred_tools for b in message.blocks)
        )

    def _is_stale(self, message: Message, prefix_hash: int) -> bool:
        """Whether it has reasoning that was signed under other edits than today's."""
        known = self._conversation.prefix_hashes
        return message.is_signed and any(
            known.get(digest(b.signature), 0) != prefix_hash for b in message.blocks if b.signature
        )


def projected(
    view: ConversationView, request: Request, placed: Placed, *, keep_prompt: bool = True
) -> Projected:
    """One projection, from scratch."""
    return Projector(view.conversation)(view, request, placed, keep_prompt=keep_prompt)


def _marked(
    request: Request,
    projection: Projection,
    nodes: Sequence[Node | None],
    items: list[bytes],
    depths: Sequence[int],
) -> list[bytes]:
    """The items, with a cache marker before as many of these depths as there is room for."""
    room = cache_markers.spare(request) if depths else None
    marked = list(items) if room else items
    for depth in depths[: room or 0]:
        index = next((i for i, node in enumerate(nodes) if node and node.depth >= depth), None)
        if index is not None:
            cache_markers.mark_before(request, marked, bisect_left(projection.origins, index))
    return marked


def _turn(request: Request) -> tuple[object, ...]:
    messages = request.messages
    return latest_prompt(messages), turn_in_progress(messages), request.field("thinking")


def _same_at_end(messages: Sequence[Message], encoded: Sequence[bytes]) -> int:
    pairs = enumerate(zip(reversed(messages), reversed(encoded), strict=False))
    differing = (count for count, (message, item) in pairs if item is not message.raw)
    return next(differing, min(len(messages), len(encoded)))


def _spread(messages: list[Message], placed: Placed) -> Placed:
    """The same for all of a request's messages, those without a reference included."""
    rewritten = placed.rewritten
    nodes = placed.nodes + [None] * (len(placed.messages) - len(placed.nodes))
    if len(nodes) != len(messages):
        for index in [index for index, message in enumerate(messages) if not message.numbered]:
            nodes.insert(index, None)
        if rewritten:
            places = [index for index, message in enumerate(messages) if message.numbered]
            rewritten = {places[index]: each for index, each in rewritten.items()}
    return Placed(messages, nodes, rewritten)
