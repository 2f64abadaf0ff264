import shlex
import sys
import tempfile

import pytest


@pytest.fixture
def heard(world, chat):
    """Which of the words the provider receives in the chat's next turn."""

    async def heard(*words):
        await chat.say("Go on")
        return [word for word in words if word in world.sent.text]

    return heard


@pytest.fixture
def typing(tmp_path, monkeypatch):
    """Sets $EDITOR to a program that saves an expression of `text`. Gives the folder of drafts."""
    drafts = tmp_path / "drafts"
    drafts.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(drafts))
    monkeypatch.delenv("VISUAL", raising=False)

    def typing(expression, first=""):
        program = tmp_path / "editor.py"
        program.write_text(
            "import pathlib, subprocess, sys\n"
            "path = pathlib.Path(sys.argv[1])\n"
            "text = path.read_text('utf-8')\n"
            f"{first}\npath.write_bytes(({expression}).encode())\n",
            encoding="utf-8",
        )
        monkeypatch.setenv("EDITOR", shlex.join([sys.executable, str(program)]))
        return drafts

    return typing
