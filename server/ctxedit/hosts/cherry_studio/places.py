"""Where the app's database is."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ctxedit import textfile
from ctxedit.dialects.base import MALFORMED
from ctxedit.hosts.cherry_studio import CherryError

FOLDER = "CherryStudio"
VARIABLE = "CTXEDIT_CHERRY_DB"
FILE = Path("Data", "cherrystudio.sqlite")


def databases(default_folder: Path, home: Path, env: Mapping[str, str]) -> list[Path]:
    """The app's databases. Moving the data folder leaves an old copy, so open ones come alone."""
    if chosen := env.get(VARIABLE):
        if not Path(chosen).is_file():
            raise CherryError(f"{VARIABLE} names {chosen}, which is no file. Correct or remove it.")
        return [Path(chosen)]
    folders = [*_moved_folders(home), default_folder]
    if portable := env.get("PORTABLE_EXECUTABLE_DIR"):
        folders.insert(0, Path(portable, "data"))
    paths = [(folder / FILE).resolve() for folder in folders if (folder / FILE).is_file()]
    return list(dict.fromkeys([path for path in paths if is_open(path)] or paths))


def is_open(database: Path) -> bool:
    return any(Path(f"{database}{ending}").exists() for ending in ("-wal", "-journal"))


def _moved_folders(home: Path) -> list[Path]:
    with suppress(OSError, *MALFORMED):
        boot = json.loads(textfile.decode((home / ".cherrystudio/boot-config.json").read_bytes()))
        return [Path(folder) for folder in boot["app.user_data_path"].values()]
    return []
