"""The text that setup and doctor print."""

import textwrap

from ctxedit.setup.diagnose import Finding
from ctxedit.setup.host import HostSetup, Standing
from ctxedit.setup.install import Outcome


def outcome(host: HostSetup, result: Outcome, *, dry_run: bool) -> str:
    heading = "a dry run, so nothing was changed" if dry_run else "done"
    if not result.changes and not result.steps:
        heading = "nothing to change"
    lines = [f"{host.title}: {heading}", *(f"  {change}" for change in result.changes)]
    for number, step in enumerate(result.steps, 1):
        words, _, to_paste = step.partition("\n\n")
        lines.append(f"  {number}. {textwrap.indent(words, ' ' * 5).lstrip()}")
        lines += ["", to_paste, ""] if to_paste else []
    if result.standing:
        lines += _standing("Effect", result.standing)
    lines += [f"  note: {note}" for note in result.notes]
    if result.changes and not dry_run:
        lines.append(f"Restart {host.title} to take this up.")
    return printable("\n".join(lines))


def section(label: str, lines: list[str]) -> str:
    return printable(f"{label}: " + "\n  ".join(lines))


def finding(host: HostSetup, found: Finding) -> str:
    lines = [*_standing(host.name, found.standing), *(f"  note: {note}" for note in found.notes)]
    return printable("\n" + "\n".join(lines))


def printable(text: str) -> str:
    """Names from a project's files must not be able to steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _standing(label: str, standing: Standing) -> list[str]:
    lines = [f"{label}: {standing.effect}", f"  why: {standing.reason}"]
    return [*lines, f"  fix: {standing.fix}"] if standing.fix else lines
