"""`make lint-js`.

Prettier checks all JavaScript, the page's styles and the catalogues. ESLint checks each script that
`older.txt` does not list, and TypeScript those of them that are not tests.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
SCRIPTS = (".js", ".mjs", ".cjs")
ALSO_FORMATTED = ("server/ctxedit/web/static", "server/ctxedit/languages")
TYPE_CHECK = (
    *("--allowJs", "--checkJs", "--strict", "--noEmit", "--skipLibCheck", "--pretty", "false"),
    *("--target", "esnext", "--module", "preserve"),
    *("--typeRoots", str(HERE / "node_modules" / "@types"), "--types", "node"),
)


def problems(root, older):
    """What each checker that failed has to say, by its name."""
    scripts = sorted(scripts_in(root))
    new = [path for path in scripts if path not in older]
    source = [path for path in new if not path.startswith("tests/")]
    folders = [folder for folder in ALSO_FORMATTED if (root / folder).exists()]
    found = {
        "older.txt": "".join(f"There is no {path}.\n" for path in sorted(older - set(scripts))),
        "prettier": run(root, "prettier", "--check", *scripts, *folders),
        "eslint": new and run(root, "eslint", "--config", HERE / "eslint.config.mjs", *new),
        "tsc": source and without(older, run(root, "tsc", *TYPE_CHECK, *source)),
    }
    return {name: output for name, output in found.items() if output}


def scripts_in(root):
    for folder, folders, names in os.walk(root):
        # Of the hidden folders, only `.ci` is the project's own.
        skipped = {"node_modules", "dist", *(f for f in folders if f[0] == "." and f != ".ci")}
        folders[:] = set(folders) - skipped
        paths = (Path(folder, name) for name in names if name.endswith(SCRIPTS))
        yield from (path.relative_to(root).as_posix() for path in paths)


def run(root, tool, *arguments):
    """Empty if it passes."""
    command = [HERE / "node_modules" / ".bin" / tool, *arguments]
    done = subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8", check=False)
    return (done.stdout + done.stderr or f"Exit code {done.returncode}") if done.returncode else ""


def without(older, diagnostics):
    """TypeScript also reports on the older files that a new one imports."""
    each = re.split(r"(?m)^(?=\S)", diagnostics)
    return "".join(text for text in each if text.partition("(")[0] not in older)


if __name__ == "__main__":
    lines = (HERE / "older.txt").read_text(encoding="utf-8").splitlines()
    failed = problems(HERE.parents[1], {line for line in lines if not line.startswith("#")})
    for name, output in failed.items():
        print(f"== {name}\n{output}")
    sys.exit(bool(failed))
