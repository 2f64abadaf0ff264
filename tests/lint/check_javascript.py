"""Each checker can fail, and only on the files that it is meant for. `make lint-js` runs this."""

import pytest

from tests.lint.javascript import problems

PAGE = "server/ctxedit/web/static/js"
OLDER = f"{PAGE}/older.js"
UNTYPED = "export const twice = (n) => n * 2;\n"
UNUSED = "const unused = 1;\n"
MISTYPED = 'export const size = Math.abs("one");\n'
USES_OLDER = 'import { twice } from "./older.js";\n\ndocument.title = String(twice(2));\n'
USES_NODE = 'import { join } from "node:path";\n\nconsole.log(join(process.cwd(), "a"));\n'


@pytest.mark.parametrize(
    ("path", "text", "failing"),
    [
        (f"{PAGE}/new.js", USES_OLDER, set()),
        ("server/adapter.mjs", USES_NODE, set()),
        (f"{PAGE}/new.js", USES_OLDER + MISTYPED, {"tsc"}),
        (f"{PAGE}/new.js", UNTYPED, {"tsc"}),
        ("packaging/new.cjs", UNUSED, {"eslint"}),
        (f"{PAGE}/new.js", "process.exit();\n", {"eslint"}),
        ("tests/new.js", MISTYPED, set()),
        ("tests/new.js", UNUSED, {"eslint"}),
        (OLDER, "let  a\n", {"prettier"}),
        ("server/ctxedit/web/static/css/new.css", "a{top:0}", {"prettier"}),
    ],
)
def test_what_fails(tmp_path, path, text, failing):
    for name, content in ({OLDER: UNTYPED + UNUSED + MISTYPED} | {path: text}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
    found = problems(tmp_path, {OLDER})
    assert found.keys() == failing, found
    assert all(path in output for output in found.values())


def test_an_older_file_that_has_gone_must_leave_the_list(tmp_path):
    (tmp_path / "a.js").write_text(UNTYPED, encoding="utf-8")
    assert problems(tmp_path, {"a.js", "b.js"}) == {"older.txt": "There is no b.js.\n"}
