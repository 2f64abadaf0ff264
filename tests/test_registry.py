"""A host is one folder and one line in the registry."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from ctxedit.hosts import registry

FOLDER = Path(registry.__file__).parent
PARTS = ("setup", "transcript", "session", "backend")


def python(code):
    return subprocess.check_output([sys.executable, "-c", code], encoding="utf-8")


def test_every_folder_is_registered_under_its_hosts_name_and_can_be_set_up():
    folders = sorted(path.parent.name for path in FOLDER.glob("*/setup.py"))

    assert [host.name.replace("-", "_") for host in registry.HOSTS] == folders
    assert [module.SETUP.about for module in registry.parts("setup").values()] == registry.HOSTS


@pytest.mark.parametrize("server", ["gateway", "mcp"])
def test_a_server_starts_with_the_hosts_descriptions_alone(server):
    loaded = python(f"import sys, ctxedit.{server}.server; print(*sys.modules)").split()
    in_folders = {
        name.split(".")[3]
        for name in loaded
        if name.startswith(tuple(f"ctxedit.hosts.{folder}." for folder in registry._FOLDERS))
    }

    assert in_folders == {"quirks"}


@pytest.mark.parametrize("part", PARTS)
def test_a_part_can_be_the_first_thing_imported(part):
    _, module = registry.parts(part).popitem()
    code = f"import {module.__name__} as m; from ctxedit.hosts.registry import parts"

    assert python(f"{code}; print(m in parts({part!r}).values())").strip() == "True"


@pytest.mark.parametrize("name", ["quirks", "transcripts"])
def test_the_exported_names_exist(name):
    package = import_module(f"ctxedit.hosts.{name}")

    assert [export for export in package.__all__ if not hasattr(package, export)] == []
