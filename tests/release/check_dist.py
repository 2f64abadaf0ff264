"""The second half of `make dist`: each file in dist/ is whole, is valid, and starts."""

import json
import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import jsonschema
import pytest
from mcp import Client, StdioServerParameters

from ctxedit import __version__
from tests.hosts.test_going_live import leaks_after, running
from tests.hosts.wiring import desk_with
from tests.release.machine import ROOT, Machine
from tests.support.hosts.base import BIN, INSTALLED
from tests.support.hosts.claude_code import ClaudeCode

DIST = ROOT / "dist"
RELEASE = f"ctxedit-{__version__}"
MCPB = INSTALLED / "packaging" / "node_modules" / ".bin" / "mcpb"


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.env["PATH"] = f"{INSTALLED / 'node' / 'bin'}{os.pathsep}{machine.env['PATH']}"
    machine.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    return machine


@pytest.fixture
def plugin(machine):
    shutil.unpack_archive(DIST / "ctxedit-plugin.zip", machine.home / "plugin")
    return machine.home / "plugin"


def files_in(folder, prefix):
    paths = (p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    return {f"{prefix}/{path.relative_to(folder).as_posix()}" for path in paths}


def test_the_wheel_holds_every_file_of_the_package_and_the_skill():
    with zipfile.ZipFile(DIST / f"{RELEASE}-py3-none-any.whl") as wheel:
        held = {name for name in wheel.namelist() if not name.startswith(f"{RELEASE}.dist-info/")}
    package = files_in(ROOT / "server" / "ctxedit", "ctxedit")
    assert held == package | files_in(ROOT / "skills", "ctxedit/skills")


def test_the_sdist_holds_nothing_that_was_installed_or_built():
    with tarfile.open(DIST / f"{RELEASE}.tar.gz") as sdist:
        parts = {part for name in sdist.getnames() for part in name.split("/")}
    assert {"LICENSE", "pyproject.toml", "SKILL.md"} <= parts
    assert not parts & {".hosts", ".venv", "dist", "node_modules", "__pycache__"}


def test_the_skill_is_valid(machine):
    shutil.unpack_archive(DIST / "ctxedit-skill.zip", machine.home)
    machine.run(Path(sys.executable).with_name("agentskills"), "validate", machine.home / "ctxedit")


async def test_the_bundle_is_valid_and_starts_as_its_manifest_says(machine, tmp_path):
    folder = machine.home / "bundle"
    machine.run(MCPB, "unpack", DIST / f"{RELEASE}.mcpb", folder)
    machine.run(MCPB, "validate", folder / "manifest.json")

    manifest = json.loads((folder / "manifest.json").read_bytes())
    start = manifest["server"]["mcp_config"]
    arguments = [word.replace("${__dirname}", str(folder)) for word in start["args"]]
    server = StdioServerParameters(
        command=start["command"], args=arguments, env=machine.env, cwd=machine.home
    )
    async with Client(server) as client:
        assert client.server_info.version == manifest["version"] == __version__
        offered = [tool.name for tool in (await client.list_tools()).tools]
        result = await client.call_tool("clear_conversation", {"request": "Clear everything above"})
    assert offered == [tool["name"] for tool in manifest["tools"]]
    assert result.structured_content["effect"] == "soft"

    with desk_with(ClaudeCode, tmp_path) as desk:
        host = desk.host
        host.mcp_command = [start["command"], *arguments]
        host.mcp_env = machine.env | {"HOME": str(host.home), "CTXEDIT_HOME": str(desk.state)}
        host.configure()
        assert_goes_live(desk)


@pytest.mark.parametrize("manifest", ["plugin.json", "marketplace.json"])
def test_the_plugin_is_valid(machine, plugin, manifest):
    path = plugin / ".claude-plugin" / manifest
    machine.run(BIN / "claude", "plugin", "validate", "--strict", path)


def assert_goes_live(desk):
    with running(desk, "accept") as chat:
        assert "Done (live)" in chat.clear()
        chat.say("What is my favourite colour?")
    assert leaks_after(desk, "Done (live)") == []


def test_the_plugin_installs_in_claude_code_and_goes_live(machine, plugin, tmp_path, monkeypatch):
    # Claude Code makes the name of a plugin's server longer.
    monkeypatch.setattr("tests.support.hosts.claude_code.SERVER", "plugin_ctxedit_ctxedit")
    with desk_with(ClaudeCode, tmp_path) as desk:
        host = desk.host
        host.env = machine.env | host.env | {"PATH": f"{host.env['PATH']}:{machine.env['PATH']}"}
        host.run("plugin", "marketplace", "add", str(plugin))
        host.run("plugin", "install", "ctxedit@ctxedit")

        # The first start installs the dependencies, which can outlast a turn.
        machine.run("uvx", "--from", *plugin.glob("*.whl"), "ctxedit", "--version")

        assert_goes_live(desk)
        assert "ctxedit:ctxedit" in desk.model.chats[0].text, "The skill is not offered."


def test_the_registry_entry_fits_the_registrys_schema():
    if not (schema := os.environ.get("SERVER_SCHEMA")):
        pytest.skip("Set SERVER_SCHEMA to a copy of the file that server.json names as $schema.")
    entry = json.loads((DIST / "server.json").read_bytes())
    rules = json.loads(Path(schema).read_bytes())
    assert rules["$id"] == entry["$schema"]
    jsonschema.validate(entry, rules)
