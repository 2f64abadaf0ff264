"""A coding agent's tool loop, long enough for trimming to act."""

from tests.support.provider import Call, Reply

TRIM = "[trim]\nenabled = true\n"
NO_CACHE = "[cache]\nminutes = 0\n"
TASK = "Mend the shop."


def source(name, lines=260):
    """A file of about 4,000 tokens. Only its whole text holds `body(name)`."""
    filler = "    # Add it all up, and then hand the sum back to the one who asked for it.\n"
    return f"def {name}_total():\n    rate = {name.upper()}_RATE\n{body(name)}\n{filler * lines}"


def body(name):
    return f"    return the sum for {name} and no more"


class Agent:
    """Each step answers the calls that wait, and has the model make the next."""

    def __init__(self, world, **options):
        self.world, self.chat = world, world.chat(session="agent", **options)
        self._output = None

    async def step(self, tool, arguments, output=""):
        calls = [Call(tool, arguments)]
        if self.chat.waiting:
            await self.chat.run_calls(self._output)
            await self.chat.send(Reply(calls=calls))
        else:
            await self.chat.say(TASK, calls=calls)
        self._output = output

    async def read(self, *names):
        for name in names:
            await self.step("read", {"path": f"{name}.py"}, source(name))

    async def potter(self, steps):
        for _ in range(steps):
            await self.step("bash", {"command": "true"}, "ok")

    async def finish(self):
        await self.chat.run_calls(self._output)
        await self.chat.send(Reply("Done."))
        await self.world.settle()

    def whole(self, *names):
        """Which of these files the latest request held whole."""
        return [name for name in names if body(name) in self.world.sent.text]


async def trimmed_chat(world, settings=TRIM):
    """It has read four files, in m3, m5, m7 and m9. If trimming is on, it has acted."""
    world.configure(settings + NO_CACHE)
    agent = Agent(world)
    await agent.read("cart", "price", "stock", "user")
    await agent.potter(4)
    await agent.finish()
    return agent
