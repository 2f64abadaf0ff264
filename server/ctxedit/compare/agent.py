"""A run that is a coding agent at work in a git worktree of its own.

Each worktree starts from the user's files as they were when the comparison began, committed or
not. Their working tree, index and branches are only read.
"""

import os
import shlex
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio

from ctxedit.compare import checks
from ctxedit.compare.client import Answer, Endpoint, RunFailed
from ctxedit.compare.context_injection import ContextInjector, moved
from ctxedit.errors import CtxeditError
from ctxedit.hosts.registry import HOSTS
from ctxedit.service.editor.snapshots import Snapshot
from ctxedit.upstreams import Upstreams

PLACEHOLDER = "{base_url}"

_BASE_URLS = (
    "ANTHROPIC_BASE_URL",
    "OPENAI_BASE_URL",
    "GOOGLE_GEMINI_BASE_URL",
    "OLLAMA_HOST",
    "CTXEDIT_BASE_URL",
)
_OVERRIDES = {host.program: host.base_url_args for host in HOSTS if host.base_url_args}
_IDENTITY = ("-c", "user.name=ctxedit", "-c", "user.email=ctxedit@localhost")
_GIT_SECONDS = 600


@dataclass(frozen=True)
class Worktree:
    # The top of the user's working tree, and of this one.
    source: Path
    root: Path
    # The counterpart of the folder that the comparison was started in.
    folder: Path
    commit: str

    async def diff(self) -> str:
        """All that has changed, committed or not, new files included."""
        tree = await _tree(self.root)
        plain = ("--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/")
        return await _git(self.root, "diff", *plain, self.commit, tree)


def words_of(command: str) -> list[str]:
    """The command is split into words here, and no shell runs it."""
    try:
        program, *arguments = shlex.split(command.replace("\\", "/") if os.sep != "/" else command)
    except ValueError as error:
        raise CtxeditError(
            f"Cannot read the agent's command ({error}). Check its quotes."
        ) from None
    found = shutil.which(Path(program).expanduser())
    if found is None:
        raise CtxeditError(f"Cannot find `{program}`. Install it, or give its full path.")
    wiring = () if PLACEHOLDER in command else _OVERRIDES.get(Path(program).stem, ())
    return [str(Path(found).absolute()), *wiring, *arguments]


async def starting_commit(folder: Path) -> str:
    """A commit of the files as they are now. No branch points to it."""
    try:
        head = (await _git(folder, "rev-parse", "--verify", "HEAD")).strip()
    except CtxeditError as error:
        raise CtxeditError(
            f"An agent needs a git repository with a commit, and {folder} is not in one ({error})."
            " Run this in the project's folder."
        ) from None
    commit = ("commit-tree", "--no-gpg-sign", "-m", "Start of a comparison", "-p", head)
    return (await _git(folder, *_IDENTITY, *commit, await _tree(folder))).strip()


@asynccontextmanager
async def worktree(folder: Path, commit: str) -> AsyncIterator[Worktree]:
    source = Path((await _git(folder, "rev-parse", "--show-toplevel")).strip())
    with tempfile.TemporaryDirectory(prefix="ctxedit-", ignore_cleanup_errors=True) as scratch:
        root = Path(scratch).resolve() / (source.name or "project")
        try:
            await _git(source, "worktree", "add", "--detach", str(root), commit)
            inside = root / folder.resolve().relative_to(source.resolve())
            inside.mkdir(parents=True, exist_ok=True)
            yield Worktree(source, root, inside, commit)
        finally:
            with anyio.CancelScope(shield=True), suppress(CtxeditError):
                await _git(source, "worktree", "remove", "--force", "--force", str(root))


async def work(
    upstreams: Upstreams,
    route: Endpoint,
    arm: Snapshot,
    command: str,
    place: Worktree,
    timeout: float,
) -> Answer:
    """The prompt goes to the host's standard input, and what it prints is the answer."""
    arm = moved(arm, place.source, place.root)
    injector = ContextInjector(upstreams, route, arm)
    with tempfile.TemporaryDirectory(prefix="ctxedit-", ignore_cleanup_errors=True) as home:
        async with injector.serving() as url:
            words = [word.replace(PLACEHOLDER, url) for word in words_of(command)]
            env = checks.environment(place.folder) | dict.fromkeys(_BASE_URLS, url)
            # If the host has ctxedit's tools, they must not find the user's own chats.
            env["CTXEDIT_HOME"] = home
            for name in ("NO_PROXY", "no_proxy"):
                env[name] = ",".join(filter(None, [env.get(name), "127.0.0.1"]))
            began = time.perf_counter()
            try:
                ended = await checks.execute(words, arm.prompt, place.folder, env, timeout)
            except OSError as error:
                raise CtxeditError(f"Cannot run {words[0]}: {error.strerror}.") from None
            seconds = time.perf_counter() - began
    if ended.status is None:
        raise RunFailed(f"The agent was stopped after {timeout:g} seconds. See --timeout.")
    if not injector.was_used:
        raise CtxeditError(
            "The agent never asked the model through ctxedit, so it did not get the arm's context."
            " It must be the host that the chat came from, read the prompt from standard input,"
            f" and use {PLACEHOLDER} as its base URL. It printed: {ended.tail[-400:] or 'nothing'}"
        )
    if ended.status:
        raise RunFailed(f"The agent ended with status {ended.status}: {ended.tail[-400:]}")
    injector.spent.text, injector.spent.seconds = ended.output.strip(), seconds
    return injector.spent


async def _tree(folder: Path) -> str:
    """Through an index of its own, so that the real one stays as it is."""
    with tempfile.TemporaryDirectory(prefix="ctxedit-") as scratch:
        index = str(Path(scratch, "index"))
        await _git(folder, "read-tree", "HEAD", index=index)
        await _git(folder, "add", "--all", ":/", index=index)
        return (await _git(folder, "write-tree", index=index)).strip()


async def _git(folder: Path, *arguments: str, index: str = "") -> str:
    env = checks.environment(folder) | ({"GIT_INDEX_FILE": index} if index else {})
    command = ["git", "-c", f"core.hooksPath={os.devnull}", *arguments]
    try:
        ended = await checks.execute(command, "", folder, env, _GIT_SECONDS)
    except OSError as error:
        raise CtxeditError(f"Cannot run git in {folder}: {error.strerror}") from None
    if ended.status != 0:
        raise CtxeditError(f"git says: {ended.errors.strip() or 'nothing, for too long'}")
    return ended.output
