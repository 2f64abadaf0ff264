"""The state folder on Windows.

An MSIX package, such as Claude Desktop, redirects what its child processes create under
%LOCALAPPDATA% to a private copy, so they would get a store of their own. A new state folder is
therefore in the user's profile, which is not redirected. One that an earlier release made stays
where it is, and is named by a path that is the same inside a package and outside.
"""

from pathlib import Path

# What makes a folder the state folder, the weightiest first.
_CONTENTS = ("*.sqlite3", "config.toml", "setup")


def choose(earlier: Path, profile: Path) -> Path:
    """`earlier` is the folder under %LOCALAPPDATA% that earlier releases used."""
    current = preferred(profile)
    return current if current.is_dir() else next(iter(in_use(earlier)), current)


def preferred(profile: Path) -> Path:
    return profile / ".ctxedit"


def in_use(earlier: Path) -> list[Path]:
    """Those of `earlier` and its private copies that hold state, the one to use first."""
    copies = sorted(earlier.parent.glob(f"Packages/*/LocalCache/Local/{earlier.name}"))
    found: list[Path] = []
    for pattern in _CONTENTS:
        private = [path for copy in copies for path in copy.glob(pattern)]
        # Inside a package, the private copy's files show in `earlier` too.
        real = [path for path in earlier.glob(pattern) if not any(map(path.samefile, private))]
        found += [path.parent for path in (*real, *private)]
    return list(dict.fromkeys(found))
