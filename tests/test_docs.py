"""The maps and links that a newcomer follows lead somewhere."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "server" / "ctxedit"
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
# Each of their files is one command, host or format, and needs no line of its own.
HOST_FOLDERS = {path.parent.name for path in SOURCE.glob("hosts/*/setup.py")}
UNIFORM = {".", "cli", "setup/formats", *(f"hosts/{name}" for name in HOST_FOLDERS)}
PACKAGES = {p.parent.relative_to(SOURCE).as_posix() for p in SOURCE.rglob("__init__.py")}


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("package", sorted(PACKAGES - UNIFORM))
def test_a_packages_docstring_names_its_modules(package):
    folder = SOURCE / package
    docstring = ast.get_docstring(ast.parse((folder / "__init__.py").read_bytes()))
    modules = {p.stem for p in folder.glob("[!_]*.py")}
    modules |= {p.parent.name for p in folder.glob("*/__init__.py")}
    assert modules - HOST_FOLDERS - set(re.findall(r"\w+", docstring)) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_modules_exist(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    for name in re.findall(r"`(\w+/[\w/]+\.py)`", prose(page)):
        assert (ROOT / name).exists() or (SOURCE / name).exists(), name
