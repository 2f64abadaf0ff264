"""The computer as a host would see it if it started here and now."""

import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ctxedit.hosts.host import Environment
from ctxedit.setup.files import Files


@dataclass
class Machine(Environment):
    """The environment, with the platform's usual folders and the files that setup reads."""

    platform: str = sys.platform
    root: Path = Path("/")
    # The files as they were before setup touched them.
    files: Files = field(default_factory=Files)
    # Base URLs that this setup or an earlier one found in the shell.
    inherited: dict[str, str] = field(default_factory=dict)
    # The flags that this setup or an earlier one was given, such as `status-line`.
    options: dict[str, bool] = field(default_factory=dict)

    def xdg_config(self) -> Path:
        return self.folder("XDG_CONFIG_HOME", self.home / ".config")

    def xdg_data(self) -> Path:
        return self.folder("XDG_DATA_HOME", self.home / ".local" / "share")

    def local_app_data(self) -> Path:
        return self.folder("LOCALAPPDATA", self.home / "AppData" / "Local")

    def app_data(self) -> Path:
        """Where Electron apps keep their settings."""
        if self.platform == "win32":
            return self.folder("APPDATA", self.home / "AppData" / "Roaming")
        if self.platform == "darwin":
            return self.home / "Library" / "Application Support"
        return self.xdg_config()

    def program_data(self) -> Path:
        """Where Windows keeps an administrator's settings."""
        return self.folder("PROGRAMDATA", self.root / "ProgramData")

    def which(self, program: str) -> str | None:
        return shutil.which(program, path=self.env.get("PATH"))

    def ask(self, program: str, *args: str) -> subprocess.CompletedProcess[bytes] | None:
        """Run a short command. None if it is missing or hangs."""
        if found := self.which(program):
            with suppress(OSError, subprocess.TimeoutExpired):
                return subprocess.run(
                    [found, *args], input=b"", capture_output=True, env=self.env, timeout=20
                )
        return None

    def base_url(self, variable: str) -> str | None:
        """A base URL from the shell.

        It is remembered, so that setup from another shell does not turn a company's traffic, and
        its key, towards the public API.
        """
        if value := self.env.get(variable):
            self.inherited[variable] = value
        return self.inherited.get(variable)

    def upwards(self) -> list[Path]:
        return [self.cwd, *self.cwd.parents]

    def project_folders(self) -> list[Path]:
        """From the working folder up to the root of its repository, if it is in one."""
        folders = self.upwards()
        tops = (index for index, folder in enumerate(folders) if (folder / ".git").exists())
        return folders[: next(tops, len(folders)) + 1]

    def show(self, path: Path) -> str:
        if self.platform != "win32" and path.is_relative_to(self.home):
            return f"~/{path.relative_to(self.home).as_posix()}"
        return str(path)
