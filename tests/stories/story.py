"""One story: a first chat, random steps, and a last turn in every chat."""

import copy
import json
import traceback
from collections import Counter
from dataclasses import dataclass
from itertools import count
from random import Random

from . import asides, changes, hosting, texts, wires
from .checks import Broken
from .host import Habits, Host, Withheld

WEIGHTS = hosting.WEIGHTS | asides.WEIGHTS | changes.WEIGHTS
STEPS = {action.__name__: action for action in WEIGHTS}
# How often a story begins with canned turns, or a system prompt worded like a side request.
OPENINGS = {"preset": 0.4, "task_like_system": 0.25}
ACTIONS = (*OPENINGS, *STEPS)
CHANGES = [action.__name__ for action in changes.WEIGHTS]
FEWEST_STEPS, MOST_STEPS = 6, 16


@dataclass(frozen=True)
class Options:
    """What stories may do. `sessions` is True or False for all, or None for a mix."""

    actions: tuple[str, ...] = ACTIONS
    sessions: bool | None = None
    # Steps to leave out, by number. Each step has its own random numbers, so the rest stay alike.
    skip: tuple[int, ...] = ()


@dataclass(frozen=True)
class Failure:
    seed: int
    kind: str
    actions: tuple[str, ...]
    report: str
    # How many stories had used the store before it.
    earlier: int = 0


class Story:
    """All that it does follows from its seed and options, and from what the product answers."""

    def __init__(self, product, seed, options):
        self.product, self.seed, self.options = product, seed, options
        self.rng = rng = Random(seed)
        self.writer, self.serials = texts.Writer(seed, rng), count(1)
        drawn = rng.random() < 0.5
        self.has_sessions = drawn if options.sessions is None else options.sessions
        self.habits = Habits(
            dialect=rng.choice(list(wires.DIALECTS)),
            system=rng.choice(texts.SYSTEMS),
            has_tools=rng.random() < 0.8,
            streams=rng.random() < 0.5,
            escapes_unicode=rng.random() < 0.5,
        )
        self.length = rng.randint(FEWEST_STEPS, MOST_STEPS)
        self.hosts, self.opening = [], []
        self.script, self.actions, self.tally = [], [], Counter(stories=1)
        self.last_exchange = None, None

    def text(self):
        return self.writer.text(self.rng)

    async def play(self):
        """Returns a `Failure`, or None."""
        try:
            await self._open()
            for number in range(1, self.length + 1):
                if number not in self.options.skip:
                    await self._step(number)
            self._begin("end")
            for host in self.hosts:
                await host.say()
        except Withheld as error:
            self.script.append(f"    withheld: {error}")
            self.tally["withheld"] += 1
        except Broken as error:
            return self._failure(error.args[0], str(error))
        except Exception as error:
            return self._failure(f"{type(error).__name__} was raised", traceback.format_exc())
        return None

    def _begin(self, heading):
        self.rng = Random(f"{self.seed} {heading}")
        self.script.append(f"  {heading}")

    async def _open(self):
        self._begin("start")
        rng = self.rng
        drawn = [name for name, share in OPENINGS.items() if rng.random() < share]
        self.actions += [name for name in drawn if name in self.options.actions]
        self.tally.update(self.actions)
        if "task_like_system" in self.actions:
            self.habits.system = rng.choice(texts.TASK_LIKE_SYSTEMS)
        host = Host(self, self.habits)
        host.note(f"has session {host.session} and {self.habits}")
        if "preset" in self.actions:
            preset = rng.choice([texts.GREETING, (self.text(), self.text())])
            host.chat.history += map(host.message, ("user", "assistant"), preset)
            host.note(f"has the preset {preset}")
        await host.say()
        self.opening = copy.deepcopy(host.chat.history)
        for _ in range(rng.randrange(3)):
            await host.say()

    async def _step(self, number):
        """Draw actions until one is possible."""
        self._begin(f"step {number}")
        rng, heading = self.rng, len(self.script) - 1
        names = [name for name in self.options.actions if name in STEPS]
        while names:
            [name] = rng.choices(names, [WEIGHTS[STEPS[name]] for name in names])
            names.remove(name)
            self.script[heading] = f"  step {number}: {name}"
            self.actions.append(name)
            self.tally[name] += 1
            if await STEPS[name](rng.choice(self.hosts), rng):
                return
            self.actions.pop()
            self.tally[name] -= 1
        self.script[heading] = f"  step {number}: nothing is possible"

    def _failure(self, kind, detail):
        sent, arrived = map(_readable, self.last_exchange)
        lines = [f"Seed {self.seed}: {detail}", *self.script]
        lines += ["The host sent:", sent, "The provider got:", arrived]
        return Failure(self.seed, kind, tuple(self.actions), "\n".join(lines))


def _readable(raw):
    """A body with one message to a line, and without its tools."""
    if raw is None:
        return "  nothing"
    lines = []
    for key, value in json.loads(raw).items():
        if key != "tools":
            members = value if isinstance(value, list) else [value]
            lines += [f"  {key}: {json.dumps(member, ensure_ascii=False)}" for member in members]
    return "\n".join(lines)
