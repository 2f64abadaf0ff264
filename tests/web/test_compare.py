import json

import anyio
import pytest
from playwright.async_api import expect

from ctxedit.compare import design, running
from ctxedit.service.editor import sharing, snapshots
from ctxedit.service.editor.opening import Editor
from tests.support.provider import Raw
from tests.support.world import World
from tests.web.browser import violations

pytestmark = pytest.mark.browser


def error(status, message, **headers):
    return Raw(status, headers, [json.dumps({"error": {"message": message}})])


async def estimate(screen, prompt="My colour?", pattern=""):
    await screen.press("New comparison")
    await screen.dialog.get_by_label("Prompt", exact=True).fill(prompt)
    await screen.dialog.get_by_label("An answer passes").fill(pattern)
    await screen.dialog.get_by_label("Runs for each").fill("1")
    await screen.press("Estimate")
    await expect(screen.page.get_by_role("dialog", name="Estimate")).to_contain_text(prompt)


async def finished(screen):
    await expect(screen.page.locator(".answers .passage").first).to_be_visible()
    await expect(screen.page.locator("progress")).to_have_count(0)


async def test_run_sends_what_was_estimated(world, worked, screen):
    await screen.go("compare")
    await estimate(screen)
    await worked.read("Read the log", "A long line of the log.\n" * 5000)
    await world.settle()
    count = len(world.provider.requests)
    await screen.press("Run")
    await finished(screen)
    assert ["long line" in seen.text for seen in world.provider.requests[count:]] == [False] * 2


async def test_run_does_not_send_what_was_removed_after_the_estimate(world, screen, run):
    await screen.go("compare")
    await estimate(screen)
    await run("exclude", "m5-m8")
    count = len(world.provider.requests)
    await screen.press("Run")
    await expect(screen.page.get_by_role("alert")).to_contain_text("edited since the estimate")
    assert len(world.provider.requests) == count


async def test_a_wait_and_a_lack_of_credit_are_explained_and_a_slow_click_stops(world, screen):
    page = screen.page
    await screen.go("compare")
    await estimate(screen)
    world.provider.will(error(429, "Slow down", **{"Retry-After": "100"}))
    await screen.press("Run")
    await expect(page.locator(".page")).to_contain_text("(HTTP 429: Slow down). Trying again in")

    await page.get_by_role("button", name="Stop").hover()
    await page.mouse.down()
    # By then the countdown has changed, which is a reason to redraw.
    for _ in range(4):
        await page.wait_for_event("response", lambda got: "/api/comparisons/" in got.url)
    await page.mouse.up()
    await expect(page.locator(".page")).not_to_contain_text("Trying again")

    count = len(world.provider.requests)
    world.provider.will(error(400, "Your credit balance is too low."))
    await screen.press("Resume")
    await expect(page.get_by_role("alert")).to_contain_text("out of credit")
    assert len(world.provider.requests) == count + 1


async def test_results_say_what_was_asked_and_open_only_under_their_own_chat(world, screen):
    page = screen.page
    await screen.go("compare")
    await estimate(screen, pattern="gr[e]+n")
    await screen.press("Run")
    await finished(screen)
    for said in ("My favourite colour is green.", "My colour?", "gr[e]+n"):
        await expect(page.locator(".setup")).to_contain_text(said)

    await world.chat().say("Something else entirely.")
    await page.locator(".sidebar").get_by_text("Something else entirely.").click()
    await expect(page.locator(".page")).to_contain_text("Comparisons of other conversations")
    await expect(page.locator("table")).to_have_count(0)
    await screen.press("Show")
    await expect(page.locator(".setup")).to_contain_text("My favourite colour is green.")


async def test_with_no_conversation_a_snapshot_is_imported_and_run(world, visit, tmp_path):
    async with World.running(tmp_path / "other") as other, Editor.at(other.home) as editor:
        await other.chat().say("My favourite colour is green.", "Noted.")
        await other.settle()
        file = tmp_path / "shared.json"
        file.write_bytes(sharing.write(snapshots.freeze(editor, await editor.open())))

    screen = await visit()
    await screen.press("Import")
    await screen.dialog.get_by_label("File").set_input_files(file)
    await screen.press("Import", screen.dialog)
    await expect(screen.page.get_by_role("button", name="Export: main")).to_be_visible()
    await estimate(screen)
    await screen.press("Run")
    await finished(screen)
    assert all(said in world.sent.text for said in ("green", "Noted.", "My colour?"))
    assert await violations(screen.page) == []


async def test_one_that_runs_in_a_terminal_is_not_offered_to_resume(
    world, screen, editor, tmp_path
):
    comparison = await design.prepare(editor, design.Wish(branches=("main", "original")), tmp_path)
    await design.save(editor, comparison)
    world.provider.model = lambda _: anyio.sleep_forever()
    resume = screen.page.get_by_role("button", name="Resume")
    async with anyio.create_task_group() as group:
        group.start_soon(running.run, editor, comparison)
        await screen.go("compare")
        await expect(screen.page.locator(".page")).to_contain_text("running already")
        await expect(resume).to_have_count(0)
        group.cancel_scope.cancel()
    await expect(resume).to_be_visible()
