"""What fills the window, by category, and the grid that draws it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from ctxedit.core import tokens
from ctxedit.core.messages import Block, Kind, Message, Role
from ctxedit.dialects.settings import Definition
from ctxedit.hosts import catalog
from ctxedit.phrases import Phrase

CELLS = 100


class Category(StrEnum):
    SYSTEM = "system"
    INSTRUCTIONS = "instructions"
    SKILLS = "skills"
    TOOLS = "tools"
    USER = "user"
    ANSWERS = "answers"
    REASONING = "reasoning"
    # With their calls, since the two stay or go together.
    RESULTS = "results"
    RESERVED = "reserved"
    FREE = "free"


_BY_KIND = {
    Kind.STANDING: Category.INSTRUCTIONS,
    Kind.REMINDER: Category.INSTRUCTIONS,
    Kind.REASONING: Category.REASONING,
    Kind.CALL: Category.RESULTS,
    Kind.RESULT: Category.RESULTS,
}


class Share(Struct, frozen=True):
    category: Category
    label: str
    # Always an estimate: no provider says how a request divides.
    tokens: int
    # Of the window; of what is used, where the window is unknown.
    percent: float
    cells: int


class Usage(Struct, frozen=True):
    """What the next request will hold, with the edits now in force."""

    used: int
    # False only if `used` is the provider's own count.
    estimated: bool
    # False if only the messages are known, without the system prompt and tools.
    whole: bool
    # The provider's count for the latest request, if it gave one.
    reported: int | None
    window: int | None
    percent: float | None
    # Every category, in the order of the legend.
    shares: list[Share]
    # Ten rows of ten, in reading order. Empty if there is nothing to draw.
    grid: list[Category]
    # The provider's tokens for each one that ctxedit estimates; see `core.tokens.Scale`.
    scale: float


def tally(
    messages: Iterable[Message], systems: Sequence[str], tools: Sequence[Definition]
) -> Counter[Category]:
    """Estimates for the parts of a request. `tools`: those that the model receives."""
    counts = Counter({Category.TOOLS: sum(tokens.estimate(tool.text) for tool in tools)})
    for text in systems:
        _add_instructions(counts, Category.SYSTEM, text)
    is_opening = True
    for message in messages:
        is_opening = is_opening and message.role is Role.SYSTEM
        for block in message.blocks:
            category = Category.SYSTEM if is_opening else _category(message.role, block)
            if category in (Category.SYSTEM, Category.INSTRUCTIONS):
                _add_instructions(counts, category, block.text)
            elif len(message.blocks) == 1:
                # A message remembers its size, and most have one block.
                counts[category] += tokens.of_messages([message])
            else:
                counts[category] += tokens.of_block(block)
    return counts


def shares(counts: Counter[Category], used: int, window: int | None, reserved: int) -> list[Share]:
    """`used` is divided in proportion to the `counts`. `reserved`: the room for the reply."""
    sizes = _apportioned({category: counts[category] for category in Category}, used)
    if window:
        room = max(0, window - used)
        sizes[Category.RESERVED] = min(reserved, room)
        sizes[Category.FREE] = room - sizes[Category.RESERVED]
    full, cells = window or used or 1, _cells(sizes)
    return [
        Share(c, str(Phrase(f"category.{c}")), size, round(100 * size / full, 1), cells[c])
        for c, size in sizes.items()
    ]


def _category(role: Role, block: Block) -> Category:
    if catalog.skill_loaded(block):
        return Category.SKILLS
    return _BY_KIND.get(block.kind, Category.ANSWERS if role is Role.ASSISTANT else Category.USER)


def _add_instructions(counts: Counter[Category], category: Category, text: str) -> None:
    skills = sum(map(tokens.estimate, catalog.skill_lists(text)))
    files = sum(tokens.estimate(body) for _, body in catalog.instruction_files(text))
    counts[Category.SKILLS] += skills
    counts[Category.INSTRUCTIONS] += files
    counts[category] += max(0, tokens.estimate(text) - skills - files)


def _cells(sizes: Mapping[Category, int]) -> dict[Category, int]:
    """Whatever is there at all gets a cell, at the cost of the largest."""
    cells = _apportioned(sizes, CELLS)
    for category, size in sizes.items():
        if size and not cells[category]:
            cells[max(cells, key=cells.__getitem__)] -= 1
            cells[category] = 1
    return cells


def _apportioned(weights: Mapping[Category, int], total: int) -> dict[Category, int]:
    """Whole numbers in proportion, by the largest remainders."""
    whole = sum(weights.values())
    if not whole:
        return dict(weights)
    parts = {key: weight * total // whole for key, weight in weights.items()}
    by_remainder = sorted(weights, key=lambda key: -(weights[key] * total % whole))
    for key in by_remainder[: total - sum(parts.values())]:
        parts[key] += 1
    return parts
