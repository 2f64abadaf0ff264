"""Which finished calls to shorten inside a tool loop, and when.

A *step* is a reply of the model's with all that answers it. The newest steps stay whole, and so do
the calls about a file that is still being worked on. Any other bulky call is *due*.

Shortening a call has the provider bill all that follows it anew, so due calls wait, and go together
in a *batch*. A batch is made when the cache has expired, when room is short, or when all of this
holds:

- it pays for itself, if the session goes on for as long again;
- waiting has by now cost as much as the break will, which spaces batches best;
- were the session to end at once, it would have cost at most a little more than with no trimming;
  or the context is large, and the batch pays within a few requests.

A batch leaves a *frontier*: the step of the first call that is still worth shortening later. The
cache is asked to keep what lies before it, so that the next batch can start there.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from ctxedit.core import tokens
from ctxedit.core.trims import Occasion, TrimReason
from ctxedit.router import stand_ins
from ctxedit.router.cache import LONGEST_OUTLOOK, Cache
from ctxedit.router.runs import Run

RECENT_STEPS = 3
# In tokens: a call that is hardly larger than its stand-in, a context that is too small to be worth
# it, and one that is near the point where hosts compact.
_SMALL_CALL = 80
_SMALL_CONTEXT = 12_000
CROWDED = 100_000
# A file's calls stay until sending them unused has cost this much, so a large file goes sooner.
_FILE_PATIENCE = 1500
_CACHED_PRICE = 0.1
# In steps: the least for a file that is being changed, and the most for any.
_SHORTEST_HOLD, _LONGEST_HOLD = 8, 20
# The most that a session may lose, as a share of its bill; and the fewest steps to count on.
_RISK = 0.025
_SHORTEST_SESSION = 15
# In a large context, a batch that pays within so many requests is worth a greater risk.
_AT_ONCE = 5
# In characters: a line that is in two texts by no chance, and a host's remark in a file's place.
_TELLING = 20
_LONGEST_NOTICE = 400
_APPLIED = TrimReason.APPLIED


@dataclass(eq=False)
class Call:
    """A bulky finished call that may yet be shortened."""

    run: Run
    # What reads it again. Empty for a search of ctxedit's, which only repeats other messages.
    ref: str
    step: int
    # Of the call and its output, as they are sent now.
    tokens: int
    # The provider checks the form of its arguments, so they must stay.
    keeps_arguments: bool = False
    # Why it is already shortened, if it is.
    reason: TrimReason | None = None
    # The name of the file whose text it holds.
    file: str = ""
    is_superseded: bool = False
    _sizes: dict[TrimReason, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Shortened:
    """What is sent of a call in place of its arguments and output."""

    call: Call
    reason: TrimReason
    # Empty if they stay as they are.
    arguments: str
    stand_in: str

    @property
    def tokens(self) -> int:
        return size_of(self.call.run.name, self.arguments or self.call.run.arguments, self.stand_in)


@dataclass(frozen=True)
class PlannedBatch:
    """A batch by its calls and steps. `core.trims.Batch` is the same by nodes, for the store."""

    calls: Sequence[Shortened]
    occasion: Occasion
    # The tokens that each request now lacks besides, and those that this one is billed anew.
    saved: int
    rebilled: int
    # The first step that the cache lacks now, and the frontier.
    start: int
    frontier: int


@dataclass(frozen=True)
class _Due:
    """A call that could be shortened, from which step on, and the tokens that this would save."""

    call: Call
    reason: TrimReason
    since: int
    saved: int


def size_of(name: str, arguments: str, output: str) -> int:
    return tokens.estimate(name) + tokens.estimate(arguments) + tokens.estimate(output)


class Trimmer:
    """Follows a context as it grows, and says before each request what to shorten.

    Call `begin_step` for each reply, then `add_text` and `add_call` for its blocks and results,
    and `next_batch` before each request.
    """

    def __init__(self) -> None:
        # The tokens that are sent of each step. Step 0 is what comes before the first reply.
        self._sizes = [0]
        self.tokens = 0
        # With nothing trimmed: the context's tokens, and their sum over the earlier requests.
        self._full = self._resent = 0
        self._frontier, self._batch_step = 1, 0
        self._open: list[Call] = []
        # The names in what will stay.
        self._known: set[str] = set()
        # By a file's name: the last step that used it. And the files that were changed.
        self._used: dict[str, int] = {}
        self._changed: set[str] = set()

    @property
    def step(self) -> int:
        return len(self._sizes) - 1

    @property
    def saved(self) -> int:
        return self._full - self.tokens

    def begin_step(self) -> None:
        self._resent += self._full
        self._sizes.append(0)

    def add_text(self, text: str, size: int | None = None) -> None:
        """Anything that must stay as it is."""
        self._grow(tokens.estimate(text) if size is None else size)
        self._known.update(stand_ins.names_in(text))

    def add_call(self, run: Run, ref: str, *, keeps_arguments: bool = False) -> Call:
        size = size_of(run.name, run.arguments, run.output)
        call = Call(run, ref, self.step, size, keeps_arguments)
        self._note_use(call)
        if size <= _SMALL_CALL:
            self.add_text(f"{run.arguments}\n{run.output}", size)
            return call
        self._grow(size)
        bulky = stand_ins.bulky_arguments(run)
        small = (str(value) for key, value in run.values.items() if key not in bulky)
        self._known.update(stand_ins.names_in(" ".join(small)))
        self._open.append(call)
        return call

    def shorten(self, shortened: Shortened) -> None:
        """Take note of a call that this or an earlier batch has shortened."""
        call, size = shortened.call, shortened.tokens
        self._sizes[call.step] -= call.tokens - size
        self.tokens -= call.tokens - size
        call.tokens, call.reason = size, shortened.reason
        if call.reason is not TrimReason.APPLIED:
            self._known.update(stand_ins.names_in(shortened.stand_in))
            self._open = [other for other in self._open if other is not call]

    def note_batch(self, frontier: int) -> None:
        """Take note that a batch was made for the request that ends here."""
        self._frontier, self._batch_step = frontier, self.step

    def next_batch(
        self,
        cache: Cache,
        credit: float,
        *,
        fixed: int = 0,
        crowded: int = CROWDED,
        can_search: Callable[[], bool] = lambda: True,
    ) -> PlannedBatch | None:
        """The batch for the request that ends here, if one is worth it. It counts as made.

        `fixed`: the tokens of the system prompt and tools. `crowded`: from how many room is short.
        """
        due = self._due() if self._full >= min(_SMALL_CONTEXT, crowded // 2) else []
        if not due:
            return None
        options = []
        for start in self._starts(cache, due):
            part = [each for each in due if each.call.step >= start]
            saved = sum(each.saved for each in part)
            # The newest step is in no cache yet.
            rebilled = sum(self._sizes[start:-1]) - saved
            if saved and (
                occasion := self._occasion(cache, credit, part, rebilled, fixed, crowded)
            ):
                gain = cache.saving(saved, self._outlook) - cache.cost(rebilled)
                options.append((gain, start, part, occasion))
        if not options:
            return None
        _, start, part, occasion = max(options, key=lambda option: option[0])
        before, is_searchable, calls = self.tokens, can_search(), []
        for each in part:
            calls.append(self._shortened(each.call, each.reason, can_search=is_searchable))
            self.shorten(calls[-1])
        self.note_batch(self._next_frontier(cache, start))
        rebilled = sum(self._sizes[start:-1])
        return PlannedBatch(calls, occasion, before - self.tokens, rebilled, start, self._frontier)

    # When

    @property
    def _outlook(self) -> int:
        return min(max(self.step, _SHORTEST_SESSION), LONGEST_OUTLOOK)

    def _starts(self, cache: Cache, due: Sequence[_Due]) -> list[int]:
        """The steps before which the cache holds all: the frontier, and those that came since."""
        if cache.is_cold or not cache.keeps_prefix:
            return [1]
        later = (each.call.step for each in due if each.call.step > self._batch_step)
        return sorted({1, self._frontier, *later})

    def _occasion(
        self,
        cache: Cache,
        credit: float,
        due: Sequence[_Due],
        rebilled: int,
        fixed: int,
        crowded: int,
    ) -> Occasion | None:
        saved = sum(each.saved for each in due)
        if cache.is_cold:
            return Occasion.EXPIRED
        if self.tokens + fixed >= crowded and 3 * saved >= self.tokens:
            return Occasion.ROOM
        pays = cache.pays(saved, rebilled, self._outlook)
        if pays and self._has_waited(cache, due, rebilled):
            is_large = 2 * (self.tokens + fixed) >= crowded
            is_quick = is_large and cache.pays(saved, rebilled, _AT_ONCE)
            if is_quick or self._is_within_risk(cache, credit, saved, rebilled, fixed):
                return Occasion.PAYS
        return None

    def _has_waited(self, cache: Cache, due: Sequence[_Due], rebilled: int) -> bool:
        """Whether sending the due calls whole has by now cost as much as the break will."""
        spent = sum(cache.saving(each.saved, self.step - each.since + 1) for each in due)
        # The stand-ins are billed once whenever they come, so waiting does not spare that.
        stand_in_tokens = sum(e.call.tokens - e.saved for e in due if e.reason is not _APPLIED)
        return spent >= cache.cost(rebilled - stand_in_tokens)

    def _is_within_risk(
        self, cache: Cache, credit: float, saved: int, rebilled: int, fixed: int
    ) -> bool:
        """Whether the session could end as soon as is likely, and have lost little."""
        sure = max(_SHORTEST_SESSION - self.step, 0)
        bill = cache.write * self._full + cache.price * (self._resent + fixed * self.step)
        allowance = credit + cache.saving(self.saved, sure) + _RISK * bill
        return cache.pays(saved, rebilled, 1 + sure, debt=-allowance)

    def _next_frontier(self, cache: Cache, start: int) -> int:
        """An early call that is still held may not be worth billing all after it again."""
        before = [0, *accumulate(self._sizes)]
        best, gain, held = self.step, 0.0, 0
        for call in reversed(self._open):
            if call.step >= start:
                held += call.tokens
                rebilled = before[self.step] - before[call.step] - held
                own = cache.saving(held, self._outlook) - cache.miss(rebilled)
                is_recent = self.step - call.step < RECENT_STEPS
                best, gain = (call.step, own) if own >= gain or is_recent else (best, gain)
        return best

    # Which

    def _due(self) -> list[_Due]:
        sizes: defaultdict[str, int] = defaultdict(int)
        for call in self._open:
            sizes[call.file] += call.tokens * (not call.is_superseded)
        due = []
        for call in self._open:
            since = call.step + RECENT_STEPS
            reason = TrimReason.SUPERSEDED if call.is_superseded else TrimReason.OLD
            if call.file and not call.is_superseded:
                idle_from = self._used[call.file] + self._hold(call.file, sizes[call.file])
                if idle_from <= self.step:
                    reason, since = TrimReason.IDLE, max(since, idle_from)
                elif call.run.changed_file and not call.reason:
                    reason = TrimReason.APPLIED
                else:
                    continue
            if since <= self.step and (saved := self._saving(call, reason)) > _SMALL_CALL // 4:
                due.append(_Due(call, reason, since, saved))
        return due

    def _hold(self, file: str, size: int) -> int:
        shortest = _SHORTEST_HOLD if file in self._changed else RECENT_STEPS
        return max(shortest, min(round(_FILE_PATIENCE / (_CACHED_PRICE * size)), _LONGEST_HOLD))

    def _note_use(self, call: Call) -> None:
        run = call.run
        if not run.file:
            return
        file = stand_ins.file_name(run.file)
        self._used[file] = self.step
        # A change that failed holds nothing of the file.
        call.file = "" if run.changed_file and run.has_failed else file
        if run.changed_file:
            self._changed.add(file)
        lines = [line for key in run.replaced for line in str(run.values[key]).splitlines()]
        quoted = max(lines, key=len, default="").strip()
        for earlier in self._open:
            if earlier.file == file and _supersedes(run, earlier.run):
                earlier.is_superseded = True
            elif not earlier.file and len(quoted) > _TELLING and quoted in earlier.run.output:
                # However it was read, the edit shows that this is the file's text.
                earlier.file = file

    # What

    def _saving(self, call: Call, reason: TrimReason) -> int:
        if reason not in call._sizes:
            call._sizes[reason] = self._shortened(call, reason, can_search=True).tokens
        return call.tokens - call._sizes[reason]

    def _shortened(self, call: Call, reason: TrimReason, *, can_search: bool) -> Shortened:
        run = call.run
        bulky = [] if call.keeps_arguments or not call.ref else stand_ins.bulky_arguments(run)
        left_out = [key for key in bulky if reason is not _APPLIED or key in run.replaced]
        lines = [stand_ins.heading(run, left_out, call.ref, can_search=can_search)]
        if call.ref:
            lines += stand_ins.outcome(run, left_out)
        if call.ref and reason in (TrimReason.OLD, TrimReason.IDLE):
            lines += stand_ins.contents(run, left_out, self._known)
        arguments = stand_ins.arguments_without(run, left_out) if left_out else ""
        return Shortened(call, reason, arguments, "\n".join(lines))

    def _grow(self, size: int) -> None:
        self._sizes[-1] += size
        self.tokens += size
        self._full += size


def _supersedes(run: Run, earlier: Run) -> bool:
    """A file that is read whole again takes the place of its earlier changes too."""
    is_whole = run.reading == (earlier.changed_file, "") and not run.has_failed
    # A short answer may be a host's "unchanged since the last read".
    return run.supersedes(earlier) or (is_whole and len(run.output) > _LONGEST_NOTICE)
