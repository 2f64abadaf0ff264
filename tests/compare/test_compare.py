import json
import re
import shlex
import sys
from itertools import cycle
from pathlib import Path

import anyio
import pytest

from ctxedit.compare import design, running
from ctxedit.errors import CtxeditError
from ctxedit.service.editor.opening import Editor
from tests.support.provider import Raw, Reply

DOCS = Path(__file__).parents[2] / "docs" / "editor.md"


def billed(text, fresh, cached, output):
    usage = {"input_tokens": fresh, "cache_read_input_tokens": cached, "output_tokens": output}
    message = {"type": "message", "content": [{"type": "text", "text": text}], "usage": usage}
    return Raw(200, {}, [json.dumps(message)])


def error(status, message, **headers):
    return Raw(status, headers, [json.dumps({"error": {"message": message}})])


async def test_the_figures_are_those_of_a_provider_with_known_behaviour(world, two, ask):
    answers = {
        True: cycle([billed("yes", 100, 900, 10)] * 9 + [billed("no", 100, 900, 20)]),
        False: cycle([billed("yes", 2000, 0, 50)] + [billed("no", 2000, 0, 50)] * 4),
    }
    world.provider.model = lambda seen: next(answers["blue" in seen.text])
    world.configure("[prices]\nstrict = { input = 3, cached = 0.3, output = 15 }\n")
    before = await ask("list")
    found = await ask(*two, "-p", "Well?", "-n", 10, "--expect", "^yes", "-j", 3)
    main, blue = found["arms"]

    assert (main["passes"], blue["passes"], found["factors"]) == (2, 9, ["history"])
    assert list(blue["pass_rate"].values()) == pytest.approx([0.9, 0.5958, 0.9821], abs=1e-4)
    assert list(blue["output_tokens"].values()) == pytest.approx([11, 8.738, 13.262], abs=1e-3)
    assert (main["input_tokens"]["value"], blue["input_tokens"]["value"]) == (2000, 1000)
    assert main["cost"]["value"] == pytest.approx((2000 * 3 + 50 * 15) / 1e6)
    assert blue["cost"]["value"] == pytest.approx((100 * 3 + 900 * 0.3 + 11 * 15) / 1e6)
    assert found["verdict"]["winner"] == "blue"
    assert found["verdict"]["p"] == pytest.approx(0.005477, abs=1e-6)
    assert await ask("list") == before


async def test_three_out_of_three_against_none_is_no_winner(world, two, run):
    world.provider.model = lambda seen: Reply("yes\x1b[2J" if "blue" in seen.text else "no")
    output = (await run(*two, "-n", 3, "--expect", "yes")).output
    for part in ("fewer than 4 runs", "No winner", "Cost: unknown", "-no\n+yes␛[2J", "[6/6]"):
        assert part in output


async def test_nothing_is_sent_before_the_user_agrees(world, two, run, ask):
    count = len(world.provider.requests)
    await run("branch", "tool", "read", "--off")
    await run("branch", "skill", "haiku", "--file", "-", input="Count syllables.")
    found = await ask(*two, "-p", "A", "-p", "B", "--price", "1000000,0,0", "--dry-run")
    refused = await run(*two[:-1], code=1)

    assert found["factors"] == ["prompt", "history", "skills", "tools"]
    assert found["cost"] == pytest.approx(found["input_tokens"])
    assert "differ in 3 factors (history, skills, tools)" in refused.output
    assert "--yes" in refused.output
    assert len(world.provider.requests) == count


async def test_a_skill_alone_is_one_factor(chat, run, ask):
    await run("branch", "create", "b")
    await run("branch", "skill", "haiku", "--file", "-", input="Count syllables.")
    assert (await ask("compare", "main", "b", "--dry-run"))["factors"] == ["skills"]
    assert "+Count syllables." in (await run("branch", "diff", "main", "b")).output
    assert (await run("branch", "list")).output.splitlines()[2].startswith("* b")


async def test_bad_input_is_named(world, two, run):
    for arguments, cause in [
        (["--key-env", "NO_SUCH_KEY"], "NO_SUCH_KEY is not set"),
        (["--upstream", "nowhere"], "no upstream 'nowhere'"),
        (["--expect", "("], "not a regular expression"),
        (["-n", 0], "from 1 to"),
        (["-p", " "], "prompt is empty"),
        (["pink"], "no such branch"),
        (["-s", "x"], "no snapshot 'x'"),
        (["--agent", "no-such-host"], "Cannot find"),
        (["--agent", "git"], "needs a git repository"),
    ]:
        assert cause in (await run(*two, *arguments, code=1)).output


async def test_a_remote_upstream_needs_its_own_key(world, two, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-not-for-work")
    world.configure('work = "https://llm.example.com"\n')
    async with Editor.at(world.home) as editor:
        wish = design.Wish(branches=("main", "blue"), upstream="work")
        comparison = await design.prepare(editor, wish)
        with pytest.raises(CtxeditError, match="WORK_API_KEY is not set"):
            design.routes(comparison, editor.config.current())


async def test_after_a_rate_limit_or_a_failure_only_the_missing_runs_are_made(
    world, two, run, ask, monkeypatch
):
    monkeypatch.setenv("TEST_API_KEY", "sk-mine")
    limited = error(429, "Slow down", **{"Retry-After": "0"})
    cut_off = Raw(200, {}, ['data: {"type": "message_start", "message": {}}\n\n'])
    world.provider.will(limited, Reply("first"), cut_off, *[limited] * 4)
    halted = (await run(*two, "-n", 2, code=1)).output
    assert "ended early" in halted
    assert "overloaded (HTTP 429: Slow down). Trying again in 0 s." in halted
    id = re.search(r"--resume (\w+)", halted)[1]
    assert (await ask("compare", "--show", id))["verdict"]["kind"] == "unfinished"

    world.provider.will(error(401, "Bad key sk-mine"))
    assert (
        "Bad key [key]). Check TEST_API_KEY"
        in (await run("compare", "--resume", id, code=1)).output
    )

    await run("undo")
    count = len(world.provider.requests)
    found = await ask("compare", "--resume", id)
    assert (found["finished"], found["arms"][0]["runs"][0]["answer"]) == (4, "first")
    assert ["blue" in seen.text for seen in world.provider.requests[count:]] == [True, True, False]


async def test_an_interrupted_comparison_resumes_and_cannot_run_twice_at_once(world, two, ask):
    async with Editor.at(world.home) as editor:
        wish = design.Wish(branches=("main", "blue"), runs=2)
        comparison = await design.prepare(editor, wish)
        await design.save(editor, comparison)
        first = anyio.Event()
        world.provider.will(Reply("kept"))
        answer, world.provider.model = world.provider.model, lambda _: anyio.sleep_forever()

        async def start():
            await running.run(editor, comparison, on_run=lambda _: first.set())

        async with anyio.create_task_group() as group:
            group.start_soon(start)
            await first.wait()
            with pytest.raises(CtxeditError, match="running already"):
                await running.run(editor, comparison)
            group.cancel_scope.cancel()
    world.provider.model = answer
    found = await ask("compare", "--resume", comparison.id)
    assert (found["finished"], found["arms"][0]["runs"][0]["answer"]) == (4, "kept")


async def test_an_answer_reaches_a_check_as_data(world, two, ask):
    text = "$(touch a) `touch b`; touch c \" ' \n touch d"
    world.provider.model = lambda seen: Reply(text if "blue" in seen.text else "plain")
    found = await ask(
        *two, "-n", 1, "--check", 'cmp - "$CTXEDIT_ANSWER" && grep b "$CTXEDIT_ANSWER"'
    )
    assert [arm["passes"] for arm in found["arms"]] == [0, 1]
    assert [path.name for path in Path.cwd().iterdir()] == ["home"]

    found = await ask(*two, "-n", 1, "--check", "no-such-check")
    assert (found["verdict"]["kind"], found["arms"][0]["pass_rate"]) == ("unchecked", None)


@pytest.mark.skipif(sys.platform == "win32", reason="The page is written for a POSIX shell")
async def test_the_worked_example_runs_as_written(world, run):
    example = DOCS.read_text("utf-8").partition("### A worked example")[2]
    commands, shown = re.findall(r"```\w+\n(.*?)```", example, re.DOTALL)[:2]
    chat = world.chat()
    await chat.say("Decision: don't migrate the API. We stay on v1.", "Understood.")
    await chat.say("The client lives in api.py.", "I see it.")
    world.provider.model = lambda seen: Reply(
        "Call GET /v1/orders." if "don't migrate" in seen.text else "Call GET /v2/orders."
    )
    for line in commands.replace("\\\n", "").splitlines():
        result = await run(*shlex.split(line)[1:])

    def steady(text):
        return re.sub(r"Comparison .*|Seconds .*| in [\d.]+ s", "", text)

    assert steady(result.stdout) == steady(shown)


async def test_a_report_says_what_was_asked_and_of_which_chat(two, run, ask):
    [chat] = await ask("list")
    report = (await run(*two, "-n", 1, "-p", "My colour?", "--expect", "b.ue")).stdout
    assert f"of the chat {chat['id']}\nPrompt: My colour?\nPattern: b.ue\n" in report
    assert f"chat {chat['id']}  My colour?" in (await run("compare", "--list")).stdout


@pytest.mark.parametrize(
    "meanwhile",
    [
        ["exclude", "m3"],
        ["exclude", "m1-m2", "--summary", "They have a colour."],
        ["edit", "m3", "--text", "I have a cat."],
        ["branch", "tool", "read", "--off"],
        ["purge", "{id}", "--yes"],
    ],
)
async def test_what_is_removed_after_the_estimate_is_not_run(two, run, ask, editor, meanwhile):
    await run("exclude", "m1-m2", "--summary", "They like blue.")
    comparison = await design.prepare(editor, design.Wish(branches=("main", "blue")))
    await run(*(word.format(id=comparison.arms[0].conversation) for word in meanwhile))
    with pytest.raises(CtxeditError, match="Estimate again"):
        await design.save(editor, comparison)
    assert await ask("compare", "--list") == []


async def test_list_prices_are_in_dollars_and_never_added_to_the_users_own(world, chat, run):
    await run("snapshot", "create", "own")
    chat.model = "claude-sonnet-4-5"
    await chat.say("Go on")
    world.configure("[prices]\nstrict = { input = 3, output = 15 }\n")
    listed = await run("compare", "main", "original", "--dry-run")
    mixed = await run("compare", "main", "-s", "own", "--dry-run")
    assert "Cost: about $0." in listed.output
    assert "Cost: unknown. Give --price, or add claude-sonnet-4-5" in mixed.output


async def test_an_estimate_is_in_the_providers_tokens(chat, run, ask):
    await run("snapshot", "create", "s")
    wish = ["compare", "main", "-s", "s", "-p", "Well?", "-n", 1]
    estimate, found = await ask(*wish, "--dry-run"), await ask(*wish, "--yes")
    billed = sum(arm["input_tokens"]["value"] for arm in found["arms"])
    assert estimate["input_tokens"] == pytest.approx(billed, rel=0.15)


@pytest.mark.skipif(sys.platform == "win32", reason="a folder that is in use cannot be deleted")
async def test_only_commands_need_the_current_folder(two, run, ask, tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert (await ask(*two, "-n", 1))["finished"] == 2
    assert "has been deleted" in (await run(*two, "--check", "true", code=1)).output
