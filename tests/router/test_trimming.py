import json
import random

import pytest

from ctxedit.core.trims import Occasion, TrimReason
from ctxedit.router import stand_ins
from ctxedit.router.cache import Cache
from ctxedit.router.replay import Replay
from ctxedit.router.runs import Run
from ctxedit.router.trimming import RECENT_STEPS
from tests.router.agent import body, source

WARM, COLD = Cache(0.1, is_cold=False), Cache(0.1, is_cold=True)


def run(tool, output="ok", **arguments):
    return Run(tool, json.dumps(arguments), output)


def read(name, lines=260):
    return run("Read", source(name, lines), file_path=f"/src/{name}.py")


def edit(name):
    old, new = f"{body(name)}\n" * 20, "    return what is left of it all\n" * 20
    return run("Edit", file_path=f"/src/{name}.py", old_string=old, new_string=new)


def after(*runs, idle=RECENT_STEPS):
    """A step for each run, and some empty ones, in a context that is large enough."""
    replay = Replay()
    replay.add_text("Mend the shop.", 12_000)
    for each in [*runs, *[run("Bash", command="true")] * idle]:
        replay.begin_step()
        replay.add_run(each)
    return replay


def reasons(batch):
    return [(each.call.step, each.reason) for each in batch.calls] if batch else []


def test_the_recent_steps_stay_even_when_trimming_is_free():
    logs = [run("Bash", source(f"log{n}"), command=f"make {n}") for n in range(5)]
    assert reasons(after(*logs, idle=0).request(COLD)) == [(1, "old"), (2, "old")]


def test_a_small_context_is_left_alone():
    replay = Replay()
    for each in [read("cart"), *[run("Bash", command="true")] * 30]:
        replay.begin_step()
        replay.add_run(each)
    assert replay.request(COLD) is None


def test_a_file_that_is_being_changed_stays_and_a_small_one_stays_longer():
    replay = after(read("cart"), read("large"), read("small", 10), edit("cart"))
    batch = replay.request(COLD)
    assert reasons(batch) == [(2, TrimReason.IDLE), (4, TrimReason.APPLIED)]
    assert json.loads(batch.calls[1].arguments).keys() == {"file_path", "new_string"}


def test_a_file_is_known_by_what_an_edit_quotes_however_it_was_read():
    fetched = run("Bash", source("cart"), command="git show HEAD:cart.py | expand")
    assert reasons(after(fetched, edit("cart")).request(COLD)) == [(2, TrimReason.APPLIED)]
    assert (1, TrimReason.OLD) in reasons(after(fetched, edit("other")).request(COLD))


def test_a_file_that_is_read_again_takes_the_place_of_its_reads_and_changes():
    batch = after(read("cart"), edit("cart"), read("cart")).request(COLD)
    assert reasons(batch) == [(1, TrimReason.SUPERSEDED), (2, TrimReason.SUPERSEDED)]


def test_it_waits_while_the_cache_is_warm_unless_room_is_short():
    def batch(lines):
        logs = (run("Bash", source(f"log{n}", lines), command=f"make {n}") for n in range(7))
        return after(*logs, idle=0).request(WARM)

    assert batch(260) is None
    assert batch(1000).occasion is Occasion.ROOM


def test_a_steady_loop_of_large_reads_is_trimmed_long_before_room_is_short():
    replay = after(idle=0)
    while not (batch := replay.request(WARM)):
        replay.begin_step()
        replay.add_run(read(f"part{replay.step}", 200))
    assert batch.occasion is Occasion.PAYS
    assert replay.tokens + replay.saved < 70_000


@pytest.mark.parametrize("seed", range(12))
def test_wherever_a_session_ends_it_has_cost_hardly_more_than_with_no_trimming(seed):
    dice, replay = random.Random(seed), Replay()
    bills, cached, batches = [0, 0], [0, 0], 0
    for step in range(1, 70):
        name, lines = f"part{dice.randrange(12)}", int(dice.expovariate(1 / 50))
        replay.begin_step()
        replay.add_run(
            dice.choice([read(name, lines), edit(name), run("Bash", source(name, lines))])
        )
        fresh = replay.tokens - cached[1]
        if batch := replay.request(WARM):
            cached[1], batches = replay.tokens - fresh - batch.rebilled, batches + 1
        sizes = [replay.tokens + replay.saved, replay.tokens]
        for arm, size in enumerate(sizes):
            bills[arm] += 0.1 * cached[arm] + 1.25 * (size - cached[arm])
        cached = sizes
        assert step < 15 or bills[1] <= 1.03 * bills[0]
    assert batches


def test_a_stand_in_tells_how_a_command_ended_and_holds_only_its_own_words():
    log = ["collected 90 items", *["tests/test_cart.py ...."] * 80, "E  KeyError: 'vat_rate'"]
    log += [*["a warning that says little"] * 80, "1 failed, 89 passed"]
    command = "pytest -q " + "-p no:cacheprovider " * 9
    [shortened] = after(run("Bash", "\n".join(log), command=command)).request(COLD).calls
    heading, *lines = shortened.stand_in.splitlines()
    assert heading.startswith("[ctxedit trimmed this call's command and output. Read it: ")
    assert heading.endswith('search_context(read="m3")]')
    assert lines[0].startswith("$ pytest -q")
    assert lines[1:4] == ["collected 90 items", "E  KeyError: 'vat_rate'", "1 failed, 89 passed"]
    assert "tests/test_cart.py" in lines[4]


def test_a_name_is_listed_only_where_nothing_else_holds_it_and_within_a_share():
    names = " ".join(f"name_{n:04}" for n in range(900))
    [listed] = stand_ins.contents(run("Bash", names), [], {"name_0000"})
    assert listed.startswith("Names: name_0001 ")
    assert len(listed) < len(names) / 6


def test_arguments_stay_if_the_others_could_not_be_written_again():
    odd = Run("Plot", f'{{"limit": 1e999, "code": "{"x = 1; " * 90}"}}', source("plot"))
    [shortened] = after(odd).request(COLD).calls
    assert shortened.arguments == ""


def test_with_no_search_tool_a_stand_in_does_not_send_the_model_to_it():
    batch = after(read("cart", 900)).next_batch(COLD, 0, can_search=lambda: False)
    assert batch.calls[0].stand_in.startswith("[ctxedit trimmed this output, 904 lines (m3)]")
