import aiohttp
import pytest
from playwright.async_api import expect

from tests.support.provider import Raw, Reply
from tests.web.browser import violations


async def make_branch(screen):
    """`lean` lacks the favourite colour."""
    await screen.go("branches")
    await screen.press("New branch")
    await screen.dialog.get_by_label("Name").fill("lean")
    await screen.press("Create and switch")
    await screen.told("Created the branch lean")
    await screen.go("conversation")
    await screen.tick("m1", "m2")
    await screen.keys.press("x")
    await screen.told("Excluded m1-m2")
    await screen.go("branches")


@pytest.mark.browser
async def test_branches_skills_and_snapshots(world, screen, sent, tmp_path):
    page = screen.page
    await make_branch(screen)
    await screen.press("Switch off: read")
    await screen.told("Switched off the tool read")
    await screen.press("Add a skill")
    await screen.dialog.get_by_label("Name").fill("haiku")
    await screen.dialog.get_by_label("Instructions").fill("Count <b>syllables</b>.")
    await screen.press("Save")
    await screen.told("Added the skill haiku")

    await screen.press("Take a snapshot")
    await screen.dialog.get_by_label("Name").fill("first")
    await screen.press("Save")
    async with page.expect_download() as download:
        await screen.press("Export: first")
    await (await download.value).save_as(tmp_path / "first.json")
    file = tmp_path / "first.json"
    file.write_text(file.read_text("utf-8"), encoding="utf-16")
    await screen.press("Import")
    await screen.dialog.get_by_label("File").set_input_files(file)
    await screen.press("Import", screen.dialog)
    await expect(screen.dialog).to_contain_text("a snapshot never changes")
    await screen.dialog.get_by_label("Name").fill("second")
    await screen.press("Import", screen.dialog)
    await expect(page.get_by_role("button", name="Export: second")).to_be_visible()
    assert await violations(page) == []

    await screen.press("Diff: main")
    await expect(screen.dialog.locator("del")).to_have_text("Count <b>syllables</b>.")
    await screen.press("Close")
    text = await sent()
    assert ("green" in text, "syllables" in text, "read" in world.sent.tools) == (
        False,
        True,
        False,
    )
    await screen.press("Switch: main")
    await screen.told("Switched to the branch main")
    assert "green" in await sent()
    await screen.press("Delete: lean")
    await screen.told("Deleted the branch lean")


@pytest.mark.browser
async def test_a_comparison_is_estimated_run_resumed_and_shown(world, screen, visit):
    page, count = screen.page, len(world.provider.requests)
    world.configure("[prices]\nstrict = { input = 3, output = 15 }\n")
    world.provider.model = lambda seen: Reply(
        "Your colour is green." if "green" in seen.text else "Your colour is <unknown> to me."
    )
    await make_branch(screen)
    await screen.go("compare")
    await screen.press("New comparison")
    await screen.dialog.get_by_label("Prompt", exact=True).fill("My colour?")
    await screen.dialog.get_by_label("An answer passes").fill("green")
    await screen.press("Estimate")
    await expect(page.get_by_role("dialog", name="Estimate")).to_contain_text("Cost: about")
    assert len(world.provider.requests) == count

    world.provider.will(Reply("Your colour is green."), Raw(429, {"Retry-After": "3600"}))
    await screen.press("Run")
    await expect(page.get_by_role("alert")).to_contain_text("rate-limiting")
    await screen.press("Resume")
    await expect(page.locator(".page")).to_contain_text("main passes more often")
    await expect(page.locator("table")).to_contain_text("5/5 = 100% (57%–100%)")
    await expect(page.locator(".answers ins").first).to_contain_text("<unknown>")
    assert len(world.provider.requests) == count + 11
    assert await violations(page) == []

    chinese = await visit(locale="zh-CN", color_scheme="dark")
    await chinese.go("compare")
    await expect(chinese.page.locator(".page")).to_contain_text("main 的通过率更高")


async def test_the_page_cannot_run_a_command(world, chat, url, tmp_path):
    await world.settle()
    for field in ("check", "agent"):
        wish = {"branches": ["main", "original"], field: f"touch {tmp_path}/ran"}
        origin = {"Origin": url.rsplit("/", 2)[0]}
        async with aiohttp.request(
            "POST", f"{url}api/comparisons", json=wish, headers=origin
        ) as got:
            assert (await got.json())["reason"] == "disabled"


@pytest.mark.browser
async def test_a_skill_is_neither_overwritten_by_a_new_one_nor_kept_when_emptied(screen, sent):
    await screen.go("branches")
    for text in ("Count syllables.", "Rhyme."):
        await screen.press("Add a skill")
        await screen.dialog.get_by_label("Name").fill("haiku")
        await screen.dialog.get_by_label("Instructions").fill(text)
        await screen.press("Save")
    await expect(screen.dialog).to_contain_text("There is a skill haiku already")
    await screen.press("Cancel")
    await screen.press("Edit: haiku")
    await screen.dialog.get_by_label("Instructions").fill("")
    await screen.press("Save")
    await expect(screen.dialog).to_contain_text("needs instructions")
    text = await sent()
    assert ("syllables" in text, "Rhyme" in text) == (True, False)


@pytest.mark.browser
async def test_a_branchs_edits_are_listed_in_the_readers_language(worked, run, visit):
    await run("exclude", "m1-m2")
    screen = await visit(locale="zh-CN")
    await screen.go("branches")
    await expect(screen.page.locator(".entries li").first).to_contain_text("排除了 m1-m2")


@pytest.mark.browser
async def test_a_deleted_branch_does_not_come_back_beside_its_namesake(screen, run, ask):
    await run("branch", "create", "lean", "--stay")
    await screen.go("branches")
    await screen.press("Delete: lean")
    await screen.told("Deleted the branch lean")
    await screen.toast.hover()
    await run("branch", "create", "lean", "--stay")
    await screen.press("Undo", screen.toast)
    await screen.told("a newer one has that name")
    assert [each["name"] for each in await ask("branch", "list")] == ["main", "original", "lean"]
