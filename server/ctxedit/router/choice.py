"""Which turns to send for a prompt, within a budget, and why.

A turn is a prompt and all that follows it, so no call is parted from its result and no answer from
its question. The budget is for the turns that are chosen; those that always stay come on top.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from enum import StrEnum

from ctxedit.router import words
from ctxedit.router.ranking import Index, clipped

RECENT_TURNS = 2
# Large turns must earn their room, but ranking by score per token would favour small talk.
_SIZE_EXPONENT = 0.2
# With fewer of its words in the conversation, a prompt may refer to it in other words.
_KNOWN_SHARE = 1 / 3
_CLEARLY_BETTER = 1.25
_WORDS_SHOWN = 4


class Why(StrEnum):
    PROTECTED = "protected"
    # Pinned, restored, reworded or summarised.
    CLAIMED = "claimed"
    FIRST = "first"
    RECENT = "recent"
    MATCHES = "matches"
    RELATED = "related"
    UNSURE = "unsure"
    # Not a choice: the one before is held, for the cache's sake.
    CACHED = "cached"
    # Nor is this: the active branch is `original`.
    ORIGINAL = "original"
    # The two reasons for leaving a turn out.
    NO_ROOM = "no_room"
    UNRELATED = "unrelated"

    @property
    def is_sent(self) -> bool:
        return self not in (Why.NO_ROOM, Why.UNRELATED)


@dataclass(frozen=True)
class RankedTurn:
    # The depths of its messages, as a half-open range.
    span: tuple[int, int]
    tokens: int
    # How many requests it took.
    steps: int
    # Why it must be sent, if it must.
    kept: Why | None = None


@dataclass(frozen=True)
class Choice:
    turns: Sequence[RankedTurn]
    # For each turn: why it is sent or not, and how well it matches the prompt, from 0 to 1.
    reasons: Sequence[Why]
    matches: Sequence[float]
    is_unsure: bool = False

    @property
    def left_out(self) -> list[RankedTurn]:
        return [turn for turn, why in zip(self.turns, self.reasons, strict=True) if not why.is_sent]

    def is_missed_by(self, left_out: Container[RankedTurn]) -> bool:
        """Whether another choice lacks a turn that matches clearly better than any that it has."""
        best = {True: 0.0, False: 0.0}
        for turn, match in zip(self.turns, self.matches, strict=True):
            best[turn in left_out] = max(best[turn in left_out], match)
        return best[True] > _CLEARLY_BETTER * best[False]


class Chooser:
    """The finished turns of a conversation, indexed."""

    def __init__(self, earlier: "Chooser | None" = None) -> None:
        self.turns: list[RankedTurn] = []
        self._index: Index = Index(earlier._index if earlier else None)
        self._places: list[slice] = []

    def add(self, turn: RankedTurn, texts: Sequence[str]) -> None:
        """`texts`: one for each message that the model may receive, and at least one."""
        self.turns.append(turn)
        self._places.append(slice(len(self._index), len(self._index) + len(texts)))
        for text in texts:
            self._index.add(text)

    def choose(self, prompt: str, budget: int) -> Choice:
        turns, prompt = list(self.turns), clipped(prompt)
        terms = list(dict.fromkeys(words.terms(prompt)))
        ranking = self._index.rank(terms)
        matches = [max(ranking.matches[place]) for place in self._places]
        fixed = [self._fixed(position) for position in range(len(turns))]
        is_foreign = len(self._index.known(terms)) < _KNOWN_SHARE * len(terms)
        if is_foreign or words.is_about_whole_chat(prompt):
            return Choice(turns, [why or Why.UNSURE for why in fixed], matches, is_unsure=True)
        worth = [
            max(ranking.scores[place]) / (turn.tokens or 1) ** _SIZE_EXPONENT
            for turn, place in zip(turns, self._places, strict=True)
        ]
        # A prompt such as "go on" has no words to go by: it leans on what came last.
        order = sorted(
            (position for position, why in enumerate(fixed) if why is None),
            key=lambda p: (matches[p] == 1, worth[p] if terms else 0, p),
            reverse=True,
        )
        chosen: dict[int, Why] = {}
        for position in order:
            size, match = turns[position].tokens, matches[position]
            # The best match goes even if it alone is over the budget.
            if size <= budget or (match == 1 and not chosen):
                budget -= size
                chosen[position] = Why.MATCHES if match else Why.RELATED
            else:
                chosen[position] = Why.NO_ROOM if match else Why.UNRELATED
        return Choice(turns, [why or chosen[p] for p, why in enumerate(fixed)], matches)

    def shared_words(self, prompt: str) -> list[list[str]]:
        """For each turn, the rarest of the prompt's words that it holds."""
        spelled = {term: word for word in clipped(prompt).split() for term in words.terms(word)}
        shown = {
            t: t if len(w) > 2 * len(t) + 4 else w.strip(".,;:!?\"'") for t, w in spelled.items()
        }
        known = self._index.known(spelled)
        held = (
            (t for t in known if any(self._index.holds(p, t) for p in range(at.start, at.stop)))
            for at in self._places
        )
        return [list(dict.fromkeys(shown[t] for t in terms))[:_WORDS_SHOWN] for terms in held]

    def _fixed(self, position: int) -> Why | None:
        if kept := self.turns[position].kept:
            return kept
        if position >= len(self.turns) - RECENT_TURNS:
            return Why.RECENT
        # The first turn usually sets the task.
        return Why.FIRST if position == 0 else None
