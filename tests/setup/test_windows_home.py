"""The state folder on Windows. Hard links stand in for an MSIX package's merged view."""

import sys
from pathlib import Path

import platformdirs
import pytest

from ctxedit import config, windows_home
from ctxedit.setup import diagnose

NEW, EARLIER = ".ctxedit", "AppData/Local/ctxedit"
PRIVATE = "AppData/Local/Packages/Claude_x/LocalCache/Local/ctxedit"
STORE = "store.sqlite3"


def enter_the_package(world):
    for path in (world.home / PRIVATE).glob("*"):
        shown = world.write(f"{EARLIER}/{path.name}", "")
        shown.unlink()
        shown.hardlink_to(path)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([], NEW),
        ([f"{EARLIER}/gateway.lock"], NEW),
        ([f"{EARLIER}/{STORE}"], EARLIER),
        ([f"{EARLIER}/setup/ledger.json"], EARLIER),
        ([f"{PRIVATE}/{STORE}"], PRIVATE),
        ([f"{PRIVATE}/config.toml"], PRIVATE),
        ([f"{PRIVATE}/{STORE}", f"{EARLIER}/config.toml"], PRIVATE),
        ([f"{PRIVATE}/config.toml", f"{EARLIER}/{STORE}"], EARLIER),
        ([f"{NEW}/{STORE}", f"{PRIVATE}/{STORE}", f"{EARLIER}/{STORE}"], NEW),
    ],
)
def test_a_process_inside_a_package_and_one_outside_choose_one_folder(cold, files, expected):
    for name in files:
        cold.write(name, "")
    outside = windows_home.choose(cold.home / EARLIER, cold.home)
    enter_the_package(cold)
    assert outside == windows_home.choose(cold.home / EARLIER, cold.home) == cold.home / expected


@pytest.mark.parametrize(("named", "expected"), [("", NEW), (EARLIER, NEW), ("mine", "mine")])
def test_a_hosts_entry_from_an_earlier_setup_follows_a_move(cold, monkeypatch, named, expected):
    cold.write(f"{NEW}/{STORE}", "")
    with monkeypatch.context() as patch:
        patch.setattr(platformdirs, "user_data_path", lambda *_, **__: Path.home() / EARLIER)
        patch.setattr(sys, "platform", "win32")
        patch.setenv("CTXEDIT_HOME", named and str(cold.home / named))
        assert config.home() == cold.home / expected


def test_doctor_names_a_second_store_and_the_way_out(cold, monkeypatch):
    cold.write(f"{EARLIER}/{STORE}", "")
    monkeypatch.setenv("CTXEDIT_HOME", str(cold.home / EARLIER))
    assert diagnose.examine_state_folder(cold.machine("win32")) == []

    cold.write(f"{PRIVATE}/{STORE}", "")
    assert windows_home.choose(cold.home / EARLIER, cold.home) == cold.home / EARLIER
    said = "\n".join(diagnose.examine_state_folder(cold.machine("win32")))
    assert f"Another is in {cold.home / PRIVATE}" in said
    assert f"move it to {cold.home / NEW}" in said
