import codecs

import aiohttp
import pytest

from ctxedit import config, web

MINE = "# My settings\n[router]   # for long chats\nenabled = false\n"


@pytest.fixture
def set_window(world, editor):
    async def set_window(size, model="strict"):
        await world.settle()
        id, asked = (await editor.open()).id, {"model": model, "size": size}
        async with (
            web.serve(world.home, port=0) as url,
            aiohttp.request("POST", f"{url}api/conversations/{id}/window", json=asked) as got,
        ):
            return await got.json()

    return set_window


@pytest.fixture
def path(world):
    return config.config_path(world.home)


@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [
        (b"", "utf-8", "\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
    ],
)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (MINE, f"{MINE}\n[windows]\nstrict = 8000\n"),
        (f"[windows]\nqwen = 1 # mine\n\n{MINE}", None),
        (f'[windows]\n"Strict"  =  1 # old\n{MINE}', f'[windows]\n"Strict"  =  8000 # old\n{MINE}'),
        (f"windows = {{ qwen = 1 }}\n{MINE}", None),
    ],
    ids=["no section", "a section", "the same model", "an inline table"],
)
async def test_the_file_keeps_its_comments_and_its_form(
    chat, path, set_window, mark, encoding, end, before, after
):
    path.write_bytes(mark + before.replace("\n", end).encode(encoding))
    assert await set_window("8,000") == {"window": 8000}
    text = path.read_bytes().removeprefix(mark).decode(encoding)
    assert path.read_bytes().startswith(mark)
    assert text.count("\n") == text.count(end)
    text = text.replace(end, "\n")
    assert text == after if after else MINE in text and "qwen = 1" in text
    windows = config.load(path).windows
    assert {name.lower(): size for name, size in windows.items()}["strict"] == 8000


async def test_any_name_becomes_one_key_of_a_new_file(world, path, set_window):
    model = 'org/qwen3.5:8b "q4"\\'
    await world.chat(model=model).say("Hello")
    path.unlink()
    await set_window("１.５M", model)
    assert config.load(path).windows == {model: 1_500_000}


@pytest.mark.parametrize(
    ("text", "size", "model", "cause"),
    [
        (MINE, "", "strict", "such as 200000"),
        (MINE, "0", "strict", "such as 200000"),
        (MINE, "1.5", "strict", "such as 200000"),
        (MINE, "-8000", "strict", "such as 200000"),
        (MINE, "5", "strict", "The provider took"),
        (MINE, "8000", "other", "another model"),
        ("[windows", "8000", "strict", "Fix the file"),
    ],
)
async def test_a_refusal_leaves_the_file_as_it_was(
    chat, path, set_window, text, size, model, cause
):
    path.write_text(text, encoding="utf-8")
    assert cause in (await set_window(size, model))["message"]
    assert path.read_text(encoding="utf-8") == text
