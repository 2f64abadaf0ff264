"""`ctxedit analyze` as it is used: the table, the page, and bad input."""

import json
import os
import random
import tracemalloc

import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from ctxedit import zstd
from ctxedit.analysis import files
from ctxedit.analysis.report import Cause, Part, Rate
from ctxedit.cli import analyze as command
from ctxedit.phrases import catalogue
from tests.analysis import billed
from tests.analysis.billed import HOSTS, short_chat, words

HOSTILE = "<script>alert(1)</script>[bold]\x1b[2J"


@pytest.fixture
def log(desk):
    log = short_chat(billed.ClaudeCode, desk)
    log.save()
    return log


def snapshot(folder):
    return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()}


def test_the_table_has_bars_and_marks_only_estimates(log, analyze):
    lines = [" ".join(line.split()) for line in analyze().splitlines()]

    assert lines[0] == "0.07 for 13k tokens in 3 requests"
    assert f"/shop/notes.txt 1 ~6.0k ~0.03 48% {'━' * 16}" in lines
    assert f"Other input 6.0k 0.06 84% {'━' * 16}" in lines
    assert "Output 90 <0.01 6% ━" in lines


@pytest.mark.parametrize(("width", "language"), [(44, "en"), (80, "zh"), (200, "en")])
def test_the_table_fits_and_keeps_a_files_name(width, language, desk, analyze, monkeypatch):
    log = short_chat(billed.Pi, desk)
    log.step(6100, read=("/a/long/path" * 20 + "/名.py", "Text."))
    log.save()
    monkeypatch.setenv("COLUMNS", str(width))
    table = analyze("--language", language).splitlines()

    assert max(map(cell_len, table)) <= width
    assert any("/名.py" in line for line in table)


def test_a_terminal_without_unicode_gets_plain_bars(log, analyze):
    assert "48%  ####" in analyze(charset="ascii")


def test_a_transcripts_text_stays_text(desk, analyze):
    log = billed.Pi(desk)
    log.model = HOSTILE
    log.user(HOSTILE)
    log.step(1000, read=(HOSTILE, "Text."))
    log.save()
    shown = analyze("--html", "page.html") + analyze("--json")
    page = (desk.project / "page.html").read_text("utf-8")

    assert "\x1b" not in shown + page
    assert "[bold]␛[2J" in shown
    assert "<script" not in page
    assert "&lt;script&gt;" in page


def test_a_file_or_a_folder_limits_what_is_read(log, desk, analyze, report):
    assert report(short_chat(billed.Pi, desk))["hosts"] == {"Claude Code": 1, "Pi": 1}
    for path in (log.path, desk.home / ".claude"):
        assert json.loads(analyze(path, "--json"))["hosts"] == {"Claude Code": 1}


def test_it_writes_nothing_but_the_page_and_never_over_a_transcript(log, desk, analyze):
    renamed = desk.home / "chat.txt"
    renamed.write_bytes(log.path.read_bytes())
    before = snapshot(desk.home) | snapshot(desk.state)

    analyze("--html", "page.html")
    assert "add --force" in analyze("--html", "page.html", code=1)
    analyze("--html", "page.html", "--force")
    for target in (log.path, renamed):
        assert "is a transcript" in analyze("--html", target, "--force", code=1)
    assert snapshot(desk.home) | snapshot(desk.state) == before


@pytest.mark.parametrize("kind", HOSTS)
def test_torn_lines_and_unknown_records_are_skipped_and_counted(kind, desk, report, analyze):
    log = short_chat(kind, desk)
    strange = {"type": "hologram", "id": "1", "payload": {}}
    log.entries[3:3] = [b'{"type": "user", "mess\n', b"\xff\x00\n", b"[1]\n", b"\r\n", strange]
    log.entries += [b'{"type": "assi']
    found = report(log)

    assert found["tokens"] == 13_090
    assert found["skipped"]["damaged_lines"] == 4
    assert "Skipped 4 damaged lines.\nSkipped 1 unknown record: hologram." in analyze()


@pytest.mark.parametrize("count", [-5, "many", 1e300, [1], True])
def test_a_count_that_cannot_be_one_is_a_damaged_line(count, desk, report):
    log = short_chat(billed.Pi, desk)
    log.entries[-1]["message"]["usage"]["input"] = count
    found = report(log)

    assert (found["requests"], found["skipped"]["damaged_lines"]) == (2, 1)


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@pytest.mark.parametrize("kind", HOSTS)
def test_no_value_of_the_wrong_type_stops_the_reading(kind, desk, report, analyze):
    odd = [None, 7, "", "9999-12-31T23:59:59-12:00", [], [None], {"a": 1}]
    chance = random.Random(1)
    for _ in range(60):
        log = short_chat(kind, desk)
        for holder, key in chance.sample(list(places(log.entries)), 3):
            holder[key] = chance.choice(odd)
        log.save()

    assert report()["requests"] > 120
    analyze("--html", "page.html")


def test_a_large_folder_shows_progress_on_a_terminal_and_leaves_json_alone(log, monkeypatch):
    monkeypatch.setattr(command, "_LARGE", 1000)
    monkeypatch.setenv("TERM", "xterm")
    for is_terminal in (True, False):
        monkeypatch.setenv("TTY_COMPATIBLE", str(int(is_terminal)))
        result = CliRunner().invoke(command.command, ["--json"])

        assert ("1/1" in result.stderr) == is_terminal
        assert json.loads(result.stdout)["requests"] == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_transcript_that_windows_has_saved_reads_the_same(encoding, log, report):
    before = report()
    log.path.write_text(log.path.read_text("utf-8"), encoding=encoding, newline="\r\n")

    assert report() == before


def test_an_overlong_line_is_skipped(desk, report, monkeypatch):
    monkeypatch.setattr(files, "_LONGEST", 4000)
    found = report(short_chat(billed.Pi, desk))

    assert (found["requests"], found["skipped"]["damaged_lines"]) == (3, 1)


def test_other_files_in_a_folder_do_not_stop_it(log, report):
    folder = log.path.parent
    (folder / "data.jsonl").write_text('{"a": 1}\n', encoding="utf-8")
    (folder / "gone.jsonl").symlink_to(folder / "nowhere")
    (folder / "torn.jsonl.zst").write_bytes(zstd.compress(b"{}" * 999)[:-5])
    os.mkfifo(folder / "pipe.jsonl")
    found = report()

    assert (found["tokens"], found["skipped"]["other_files"]) == (13_090, 2)
    assert len(found["skipped"]["unreadable"]) == 2


def test_with_nothing_to_read_it_says_why_and_what_to_do(desk, analyze):
    assert "Give a file or folder as PATH" in analyze(code=1)
    assert "There is no missing. Check the path" in analyze("missing", code=1)
    assert json.loads(analyze(".", "--json", code=1))["reason"] == "no_match"
    log = billed.Pi(desk)
    log.user("Hello?")
    log.save()
    assert "No model has answered" in analyze(code=1)


def test_memory_does_not_grow_with_a_file(desk, analyze):
    def peak(stretches):
        log = billed.Pi(desk)
        for _ in range(stretches):
            log.step(2000, read=("a.txt", words(20_000)))
            log.step(22_000)
            log.compact()
        log.save()
        tracemalloc.start()
        try:
            analyze(log.path, "--json")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(80) < peak(8) + 1_000_000


def test_there_is_a_word_for_each_kind_of_row():
    kinds = {"part": Part, "rate": Rate, "miss": Cause}
    named = {f"analysis.{prefix}.{value}" for prefix, values in kinds.items() for value in values}
    assert named <= catalogue("en").keys()


@pytest.mark.skipif(os.name == "nt", reason="a folder that is in use cannot be deleted")
def test_it_works_in_a_folder_that_was_deleted(log, desk, report):
    log.save()
    desk.project.rmdir()
    assert report()["tokens"] == 13_090
