"""The made-up conversations in the screenshots.

They go through the real gateway to the test provider. The model's words are scripted, and its
prompt cache is simulated: what a request shares with the start of the one before counts as read.
"""

import json
import random

from ctxedit.core.tokens import estimate
from tests.support.provider import Call, Raw, Reply, answer
from tests.support.world import Chat, ours

SYSTEM = """You are a coding agent that works in the user's repository.

# Working style
Read before you write. Make the smallest change that solves the problem, and run the tests after it.

# Permissions
Read, Grep and Glob run freely. Edit and Bash need the user's approval. Never push or deploy.

# Sandbox
Commands run in the repository, with no network.
"""
INSTRUCTIONS = """<system-reminder>
Codebase and user instructions are shown below.

Contents of CLAUDE.md:
- Money is an integer number of cents. Times are stored in UTC.
- Run `make test` before you call anything done.
- Never edit a migration that has been merged.
</system-reminder>"""
SKILLS = """<system-reminder>
The following skills are available for use with the Skill tool:

- migrations: Write and check a database migration.
- release-notes: Draft release notes from the merged changes.
- ctxedit: Clear, trim or search this conversation's context.
</system-reminder>"""
TOOLS = {
    "Bash": "Run a shell command in the repository and return its output.",
    "Edit": "Replace one exact passage of a file.",
    "Glob": "List the files that match a pattern.",
    "Grep": "Search the files for a regular expression.",
    "Read": "Read a file, with line numbers.",
    "Write": "Create a file, or replace all of one.",
}
COUPONS = '''from datetime import date, datetime

from shop.models import Coupon, Order


def is_valid(coupon: Coupon, order: Order) -> bool:
    """A coupon holds through its last day."""
    if coupon.revoked:
        return False
    today = date.today()
    return coupon.starts <= today <= coupon.ends


def discount(coupon: Coupon, order: Order) -> int:
    if not is_valid(coupon, order):
        return 0
    return order.subtotal * coupon.percent // 100
'''
DATED = "invoices refunds reports trials returns payouts taxes stock gifts loyalty exports alerts"
INVOICES = """from datetime import date, timedelta

from shop.models import Invoice, Order


def issue(order: Order) -> Invoice:
    due = date.today() + timedelta(days=order.shop.payment_days)
    return Invoice(order=order, total=order.total, due=due)
"""
_AREAS = ("cart", "checkout", "coupons", "invoices", "orders", "refunds", "shipping", "tax")
_CASES = ("empty", "rounding", "guest", "retry", "partial", "expired", "currency", "limits")


def _test_log(lines, ending):
    pick = random.Random(lines).choice
    passed = (f"tests/test_{pick(_AREAS)}.py::test_{pick(_CASES)} PASSED" for _ in range(lines))
    return "\n".join([ending, "", *passed])


def _query_log(lines):
    rolls = random.Random(1)
    return "\n".join(
        f"00:{n // 60:02}:{n % 60:02}Z order={48200 + n} coupon=SPRING24"
        f" valid={rolls.random() > 0.2} zone=America/Los_Angeles"
        for n in range(lines)
    )


def _table(name, rows):
    """A long file: a fixture, or a list of tickets."""
    rolls = random.Random(name)
    lines = (
        f"{name}{n},{rolls.choice(_AREAS)},{rolls.choice(_CASES)},{rolls.randrange(999)}"
        for n in range(rows)
    )
    return "\n".join(["id,area,case,cents", *lines])


def _tracker_tools():
    """An MCP server with many tools, as agents really have."""
    fields = ("id", "title", "body", "owner", "labels", "state", "since", "until", "page")
    for thing in ("issue", "comment", "label", "milestone", "review", "release", "project"):
        about = {f: {"type": "string", "description": f"The {thing}'s {f}."} for f in fields}
        for verb in ("get", "list", "create", "update", "close", "search"):
            yield {
                "name": f"mcp__tracker__{verb}_{thing}",
                "description": f"{verb.title()} {thing}s in the team's tracker.",
                "input_schema": {"type": "object", "properties": about},
            }


class Agent(Chat):
    """A coding agent's host."""

    def __init__(self, world, session):
        super().__init__(world, session=session, model="claude-opus-4-5", stream=False)
        self._previous = ""

    def body(self):
        schema = {"type": "object", "properties": {"input": {"type": "string"}}}
        tools = [{"name": n, "description": d, "input_schema": schema} for n, d in TOOLS.items()]
        tools += [*_tracker_tools(), *self.world.our_tools]
        fixed = {"model": self.model, "max_tokens": 16_000, "system": SYSTEM}
        return fixed | {"tools": tools, "messages": self.history}

    async def send(self, reply=None):
        self.world.provider.model = lambda seen: self._respond(seen, reply)
        return await super().send()

    def _respond(self, seen, reply):
        [said] = answer("anthropic", seen.body, reply)
        text = json.dumps([seen.body[key] for key in ("tools", "system", "messages")])
        pairs = enumerate(zip(self._previous, text, strict=False))
        cached = estimate(text[: next((at for at, (old, new) in pairs if old != new), 0)])
        self._previous = text
        usage = {
            "input_tokens": estimate(text) - cached,
            "cache_read_input_tokens": cached,
            "output_tokens": estimate(json.dumps(said)),
        }
        message = {"id": "msg_1", "type": "message", "model": self.model, "usage": usage}
        return Raw(200, {"Content-Type": "application/json"}, [json.dumps(message | said)])

    async def turn(self, prompt, *steps, then, thinking=None):
        """Each step is a call and its output."""
        opening = [] if self.history else [INSTRUCTIONS, SKILLS]
        parts = [{"type": "text", "text": text} for text in (*opening, prompt)]
        self.history.append({"role": "user", "content": parts})
        for call, output in steps:
            await self.send(Reply(calls=[call], thinking=thinking))
            await self.run_calls(output)
            thinking = None
        await self.send(Reply(then, thinking=thinking))


async def tell(world):
    """Returns the main conversation, which is the latest."""
    world.our_tools = [
        {"name": ours(t.name).name, "description": t.description, "input_schema": t.input_schema}
        for t in (await world.mcp.list_tools()).tools
    ]
    for number, (prompt, reply) in enumerate(
        {
            "Draft the release notes for 2.4": "Here is a draft, grouped by area.",
            "把订单导出改成流式写入": "好的，我先看一下现在的导出逻辑。",
            "Why is the invoice query so slow?": "It scans all orders: the index lacks shop_id.",
            "Review the refund retry logic": "A retry can refund twice: it has no idempotency key.",
        }.items()
    ):
        await Agent(world, f"earlier-{number}").turn(prompt, then=reply)

    agent = Agent(world, "main")
    failure = "FAILED tests/test_coupons.py::test_last_day - assert 0 == 1250"
    await agent.turn(
        "The checkout tests fail on CI, but only at night. Find out why.",
        (Call("Bash", {"command": "ci logs --last-failed"}), _test_log(2400, failure)),
        (Call("Read", {"file_path": "shop/coupons.py"}), COUPONS),
        thinking="Failing only at night suggests a date boundary. The CI log should name the test.",
        then="is_valid() uses date.today(), which is the machine's date. CI runs in UTC, so after"
        " 5 pm Pacific a coupon's last day has already ended there.",
    )
    await agent.turn(
        "Does that hit real customers? Check the staging logs from last week.",
        (Call("Bash", {"command": "logs staging --since 7d --grep coupon"}), _query_log(1300)),
        then="Yes. About one coupon in five was refused on its last evening, all west of UTC.",
    )
    await agent.turn(
        "Fix it. Use the server's time zone, and keep the public API as it is.",
        (
            Call("Grep", {"pattern": "date.today", "path": "shop"}),
            "shop/coupons.py:10: today = date.today()\nshop/invoices.py:7: due = date.today()",
        ),
        (
            Call("Edit", {"file_path": "shop/coupons.py", "old_string": "date.today()"}),
            "Updated shop/coupons.py: 1 line changed.",
        ),
        (Call("Read", {"file_path": "tests/fixtures/orders.csv"}), _table("order", 2600)),
        (Call("Bash", {"command": "make test"}), _test_log(900, "900 passed in 41.2s")),
        thinking="The order already knows its shop, so the signature can stay.",
        then="Fixed: a coupon now holds until midnight in the shop's own zone. All 900 tests pass.",
    )
    return agent


async def carry_on(agent):
    await agent.turn(
        f"Now do the same for invoices. Support sent these cases:\n\n{_table('ticket', 600)}",
        (Call("Read", {"file_path": "shop/invoices.py"}), INVOICES),
        (Call("Read", {"file_path": "tests/fixtures/invoices.csv"}), _table("invoice", 1500)),
        (Call("Bash", {"command": "pytest -k invoices -v"}), _test_log(420, "420 passed in 9.8s")),
        thinking="Grep found date.today() in invoices.py too. Read it before changing anything.",
        then="An invoice's due date has the same fault, on line 7. Shall I change it too?",
    )
    files = [f"shop/{name}.py" for name in DATED.split()]
    steps = [
        step
        for path in files
        for step in (
            (Call("Read", {"file_path": path}), INVOICES),
            (Call("Edit", {"file_path": path, "old_string": "date.today()"}), f"Updated {path}."),
        )
    ]
    await agent.turn(
        "Yes, and wherever else a date is compared.",
        *steps,
        then=f"Done, in {len(files)} files. Each now takes the date from the shop's own zone.",
    )
