"""`ctxedit analyze`."""

import io
import sys
from functools import partial
from json import dumps
from pathlib import Path

import click
import msgspec
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from ctxedit import config
from ctxedit.analysis import console, files, page, session
from ctxedit.analysis.report import Report
from ctxedit.analysis.totals import Totals
from ctxedit.analysis.wording import Wording
from ctxedit.cli._shared import files as output
from ctxedit.cli._shared import options, printing
from ctxedit.service.results import Reason, Refusal
from ctxedit.tui.words import Words

# Fewer bytes than this are read before a progress bar could be.
_LARGE = 20 * 2**20


@click.command("analyze")
@click.argument("path", required=False, type=click.Path(path_type=Path, readable=False))
@click.option("--html", type=options.FILE, help="Also write a page with charts to this file.")
@options.force
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(1, 1000),
    default=8,
    help="How many tools, files and sessions to list. Default: 8.",
)
@options.language
@options.json
def command(
    path: Path | None, html: Path | None, force: bool, limit: int, language: str | None, json: bool
) -> None:
    """Show where your coding agents' tokens and money went, and what trimming would save.

    It reads the transcripts of Claude Code, Codex, Gemini CLI and Pi, from their usual folders or
    from PATH, a file or a folder. It needs no setup, and sends nothing anywhere.
    """
    with printing.reporting_errors(json):
        if html:
            _require_writable(html, force)
        report = _analyze(path, limit)
        wording = Wording(report, Words(language).language, limit)
        if html:
            output.write(html, page.page(wording).encode("utf-8"), force)
    if json:
        printing.say_json(dumps(msgspec.to_builtins(report), indent=2, ensure_ascii=False))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    console.show(Console(), wording, html)


def _require_writable(html: Path, force: bool) -> None:
    """Before the reading, which can be long."""
    if html.exists() and files.is_transcript(html):
        cause = f"{html} is a transcript. Give --html a name for the page, such as report.html."
    elif html.exists() and not force:
        cause = f"{html} exists. Choose another name, or add --force."
    elif not html.parent.is_dir():
        cause = f"There is no folder {html.parent}. Make it, or choose another."
    else:
        return
    raise Refusal(Reason.INVALID_ARGUMENTS, cause)


def _analyze(path: Path | None, limit: int) -> Report:
    settings, totals = config.load(config.config_path()), Totals(limit)
    found = files.find([path] if path else files.usual_folders(), totals.skipped)
    size, errors = sum(file.size for file in found), Console(stderr=True)
    columns = ("{task.description}", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    is_quiet = size < _LARGE or not errors.is_terminal
    with Progress(*columns, console=errors, transient=True, disable=is_quiet) as progress:
        task, done = progress.add_task("", total=size), 0

        def advance(before: int, read: int) -> None:
            progress.update(task, completed=before + read)

        for number, file in enumerate(found, 1):
            progress.update(task, description=f"{number:,}/{len(found):,}")
            session.read(file, totals, settings, partial(advance, done))
            done += file.size
    report = totals.report()
    if not report.tokens:
        raise Refusal(Reason.NO_MATCH, _why_nothing(path, report, bool(found)))
    return report


def _why_nothing(path: Path | None, report: Report, has_transcripts: bool) -> str:
    *others, last = (host.title for host in files.readers())
    hosts, place = f"{', '.join(others)} or {last}", path or "their usual folders"
    if path and not report.skipped.unreadable and not path.exists():
        return f"There is no {path}. Check the path, or leave it out to read the usual folders."
    for name, cause in report.skipped.unreadable.items():
        return f"Cannot read {name}: {cause}. Check the file and its permissions."
    if has_transcripts:
        damaged = f" (damaged lines: {n:,})" if (n := report.skipped.damaged_lines) else ""
        return f"No model has answered in the transcripts in {place}{damaged}. Try another PATH."
    step = "Leave PATH out to read the usual folders" if path else "Give a file or folder as PATH"
    return f"Found no transcript of {hosts} in {place}. {step}."
