"""Typed text outlasts what happens meanwhile, and undoes none of it."""

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.browser


async def type_in_document(screen):
    await screen.press("Edit full conversation")
    box = screen.dialog.get_by_role("textbox")
    await box.fill((await box.input_value()).replace("Pixel", "Voxel"))
    return box


async def test_a_draft_outlasts_new_messages_and_changes_made_elsewhere(screen, sent, run):
    box = await type_in_document(screen)
    typed = await box.input_value()
    await screen.keys.press("Escape")
    await sent()
    await expect(screen.row("m12")).to_be_visible()
    await screen.press("Edit full conversation")
    await expect(box).to_have_value(typed)
    await expect(screen.dialog).to_contain_text("from before the conversation changed")

    await run("exclude", "m2")
    await run("edit", "--find", "4471", "--replace", "secret")
    await screen.press("Save")
    await screen.told("Edited m3")
    text = await sent()
    assert [word for word in ("Voxel", "moss", "4471", "Go on") if word in text] == [
        "Voxel",
        "Go on",
    ]


async def test_a_draft_can_be_thrown_away(screen, sent):
    await type_in_document(screen)
    await screen.keys.press("Escape")
    await sent()
    await screen.press("Edit full conversation")
    await screen.press("Start again")
    text = await screen.dialog.get_by_role("textbox").input_value()
    assert [word for word in ("Voxel", "Pixel", "Go on") if word in text] == ["Pixel", "Go on"]
    await expect(screen.dialog.get_by_role("button", name="Save")).to_be_disabled()


async def test_a_draft_of_a_block_does_not_undo_a_redaction_unseen(screen, sent, run):
    await screen.point("m7")
    await screen.keys.press("e")
    await screen.dialog.get_by_role("textbox").fill("Door code 4471. No bins.")
    await screen.keys.press("Escape")
    await run("edit", "--find", "4471", "--replace", "secret")
    await expect(screen.row("m7")).to_contain_text("secret")
    await screen.keys.press("e")
    await screen.press("Save")
    await expect(screen.dialog.get_by_role("alert")).to_contain_text("has changed")
    assert "4471" not in await sent()


async def test_a_reload_asks_only_while_typed_text_is_unsaved(screen):
    async def is_asked():
        async with screen.page.expect_event("dialog") as asked:
            await screen.page.evaluate("setTimeout(() => location.reload())")
        await (await asked.value).dismiss()
        return (await asked.value).type == "beforeunload"

    box = await type_in_document(screen)
    assert await is_asked()
    await screen.keys.press("Escape")
    await expect(screen.dialog).to_have_count(0)
    assert await is_asked()
    await screen.press("Edit full conversation")
    assert "Voxel" in await box.input_value()
    await screen.press("Save")
    await screen.told("Edited m3")

    asked = []
    screen.page.on("dialog", lambda dialog: asked.append(dialog) or dialog.accept())
    await screen.page.reload()
    assert asked == []


@pytest.mark.parametrize("dismissed", [True, False])
async def test_a_purge_takes_the_drafts_too(screen, run, ask, dismissed):
    box = await type_in_document(screen)
    if dismissed:
        await screen.keys.press("Escape")
    await run("purge", (await ask("list"))[0]["id"], "--yes")
    await expect(screen.page.locator(".banner")).to_contain_text("text was purged")
    await screen.press("Edit full conversation")
    assert "4471" not in await box.input_value()
    held = "import(new URL('js/drafts.js', location)).then(({ drafts }) => drafts.size)"
    assert await screen.page.evaluate(held) == 0
