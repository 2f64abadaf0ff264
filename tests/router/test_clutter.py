import json

import pytest

from ctxedit.router.clutter import Cause, find
from ctxedit.router.runs import Run
from tests.router.stories import SOURCE

READ, NEW = ("Read", {"file_path": "a.py"}), SOURCE.replace("return", "yield")
PART = ("Read", {"file_path": "a.py", "offset": 900})


def shell(command):
    return "Bash", {"command": command}


def causes(*calls, age=0, used=True):
    runs = [
        Run(name, json.dumps(arguments), output, age + len(calls) - place)
        for place, ((name, arguments), output) in enumerate(calls)
    ]
    return {runs.index(found.run): found.cause for found in find(runs, lambda _: used)}


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ((READ, SOURCE), (READ, NEW), Cause.SUPERSEDED),
        ((shell("cat a.py"), SOURCE), (READ, NEW), Cause.SUPERSEDED),
        ((PART, SOURCE[: SOURCE.index("def handler_20")]), (READ, SOURCE), Cause.SUPERSEDED),
        ((shell("ls"), SOURCE), (shell("ls ."), SOURCE), Cause.DUPLICATE),
        ((shell("make"), "Exit code 2\nno"), (shell("make -B"), "built"), Cause.RETRIED),
        ((READ, "<tool_use_error>Busy</tool_use_error>"), (READ, "x"), Cause.RETRIED),
        ((READ, SOURCE), (READ, "File unchanged since the last read."), None),
        ((READ, SOURCE), (READ, f"Error: denied\n{NEW}"), None),
        ((READ, SOURCE), (PART, NEW), None),
        ((READ, SOURCE), (("Read", {"file_path": "b.py"}), NEW), None),
        ((shell("next-page"), SOURCE), (shell("next-page"), NEW), None),
        ((shell("pytest a.py"), "Exit code 1"), (shell("pytest b.py"), "ok"), None),
        ((shell("make"), "Exit code 2"), (shell("make"), "Exit code 2 again"), None),
        ((shell("get"), '{"error": null}'), (shell("get"), "ok"), None),
    ],
)
def test_an_output_goes_only_if_a_later_one_stands_in_for_it(first, second, cause):
    assert causes(first, second) == ({0: cause} if cause else {})


def test_a_big_output_goes_once_it_is_old_and_nothing_draws_on_it():
    big = (READ, SOURCE * 3)
    assert causes(big, age=20, used=False) == {0: Cause.UNUSED}
    assert causes(big, age=20) == causes(big, used=False) == {}
    assert causes(big, big, age=20, used=False) == {0: Cause.SUPERSEDED}
