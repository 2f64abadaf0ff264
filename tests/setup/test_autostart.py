import json
import plistlib
import runpy
import sys
from unittest import mock

from ctxedit.setup import autostart, daemon
from tests.setup.world import SECRET, fake_program, snapshot


def test_the_service_stays_until_the_last_live_host_is_undone(world):
    assert "starts at each login" in world.ctxedit("setup", "claude")
    (unit,) = autostart.paths(world.machine())
    assert f'"keep" "{world.state}"' in unit.read_text("utf-8")
    assert world.calls[-1] == f"systemctl --user enable --now {unit.name}"

    world.ctxedit("setup", "pi")
    world.ctxedit("setup", "claude", "--undo")
    assert unit.exists()
    assert not [call for call in world.calls if "disable" in call]
    world.ctxedit("setup", "pi", "--undo")
    assert world.calls[-1] == f"systemctl --user disable --now {unit.name}"
    assert snapshot(world.home) == {}


def test_a_soft_host_needs_no_service(cold):
    cold.ctxedit("setup", "claude-desktop")
    assert cold.calls == []
    assert daemon.find_gateway(cold.port) is None


def test_without_systemd_the_start_on_demand_remains(world):
    fake_program(world.bin, "systemctl", "exit 1")
    assert "could not be set up here" in world.ctxedit("setup", "claude")
    assert daemon.keep_file().exists()
    assert not (world.home / ".config").exists()


def test_systemds_special_characters_are_escaped(world, monkeypatch):
    monkeypatch.setenv("CTXEDIT_HOME", '/a b/100%/$x"')
    autostart.enable(world.machine())
    (unit,) = autostart.paths(world.machine())
    assert r'"/a b/100%%/$$x\""' in unit.read_text("utf-8")


def test_macos_gets_a_launch_agent(world):
    machine = world.machine("darwin")
    autostart.enable(machine)
    (path,) = (world.home / "Library/LaunchAgents").iterdir()
    assert plistlib.loads(path.read_bytes())["ProgramArguments"] == daemon.role_command("keep")
    assert world.calls[-1].startswith("launchctl bootstrap gui/")
    autostart.disable(machine)
    assert world.calls[-1].endswith(f"/{path.stem}")
    assert not path.exists()


def test_windows_gets_a_startup_entry_that_opens_no_window(world, monkeypatch):
    base, script = world.root / "base python", world.state / "setup" / "keep.pyw"
    fake_program(base, "pythonw.exe", f'echo "pythonw $*" >> "{world.root / "calls"}"')
    monkeypatch.setattr(sys, "_base_executable", str(base / "python.exe"))
    monkeypatch.setattr(sys, "executable", "C:\\Users\\Zoë\\venv\\Scripts\\python.exe")
    assert "at each login" in autostart.enable(world.machine("win32"))
    added, started = world.calls[-2:]
    assert added.startswith(r"reg add HKCU\Software\Microsoft\Windows\CurrentVersion\Run")
    assert f'/d "{base / "pythonw.exe"}" -I {script} /f' in added
    assert started == f"pythonw -I {script}"

    with mock.patch("subprocess.Popen") as popen:
        runpy.run_path(str(script))
    assert popen.call_args.args == (daemon.role_command("keep"),)
    assert popen.call_args.kwargs["creationflags"] & 0x08000000  # CREATE_NO_WINDOW

    autostart.enable(world.machine("win32"))
    assert world.calls.count(started) == 1
    autostart.disable(world.machine("win32"))
    assert world.calls[-1].startswith("reg delete")
    assert not script.exists()


def test_the_windows_entry_of_the_first_release_is_found_and_removed(world):
    assert autostart.is_enabled(world.machine("win32"))
    autostart.disable(world.machine("win32"))
    assert world.calls[-1].startswith("reg delete")


def test_the_shells_proxy_is_kept_for_the_gateway_but_never_its_password(world):
    network = {"HTTPS_PROXY": "http://proxy.test", "NO_PROXY": "127.0.0.1"}
    world.ctxedit("setup", "pi", **network)
    assert json.loads(daemon.keep_file().read_bytes()) == network

    network["HTTPS_PROXY"] = f"http://me:{SECRET}@proxy.test"
    assert "would need the password in HTTPS_PROXY" in world.ctxedit("setup", "pi", **network)
    assert SECRET not in str(snapshot(world.root))
    assert not autostart.is_enabled(world.machine())
