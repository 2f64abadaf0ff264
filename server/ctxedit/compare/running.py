"""The runs. Each is stored as it ends, so running a comparison again resumes it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import anyio
import filelock
import msgspec
from msgspec import Struct, structs

from ctxedit.compare import agent, checks, client, design
from ctxedit.compare.client import Answer, Endpoint, Halted, RunFailed, Wait
from ctxedit.compare.design import Comparison
from ctxedit.dialects import wire
from ctxedit.errors import CtxeditError
from ctxedit.phrases import Phrase
from ctxedit.service.editor.opening import Editor
from ctxedit.store import snapshots as stored
from ctxedit.upstreams import Upstreams


class Run(Struct, frozen=True):
    # An index into the arms, and from 1, which of that arm's runs.
    arm: int
    number: int
    # Why it gave no result. Such a run counts in no figure, and is tried again on resuming.
    error: str = ""
    answer: str = ""
    seconds: float = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    written_tokens: int = 0
    output_tokens: int = 0
    # The provider gave no count.
    estimated: bool = False
    # None: there is no check, or it could not run.
    passed: bool | None = None
    check_output: str = ""
    # What an agent changed.
    code_diff: str = ""


async def runs_of(editor: Editor, comparison: Comparison) -> list[Run]:
    bodies = await stored.runs(editor.database, comparison.id)
    return [msgspec.json.decode(body, type=Run) for body in bodies]


async def run(
    editor: Editor,
    comparison: Comparison,
    *,
    jobs: int = 1,
    on_run: Callable[[Run], None] = lambda _: None,
    on_wait: Callable[[Wait], None] = lambda _: None,
) -> None:
    """Make the runs that have no result yet. Raises `Halted` when going on would be useless."""
    routes = design.routes(comparison, editor.config.current())
    halts: list[CtxeditError] = []

    async def worker(waiting: Iterator[tuple[int, int]]) -> None:
        for arm, number in waiting:
            try:
                made = await _run(upstreams, routes[arm], comparison, arm, number, on_wait)
                body = msgspec.json.encode(made)
                await stored.note_run(
                    editor.database, comparison.id, arm, number, not made.error, body
                )
                on_run(made)
            except CtxeditError as error:
                halts.append(error)
            if halts:
                return

    with _alone(editor, comparison):
        done = {(r.arm, r.number) for r in await runs_of(editor, comparison) if not r.error}
        waiting = (pair for pair in _order(comparison) if pair not in done)
        upstreams = Upstreams()
        try:
            async with anyio.create_task_group() as group:
                for _ in range(jobs):
                    group.start_soon(worker, waiting)
        finally:
            with anyio.CancelScope(shield=True):
                await upstreams.close()
    if halts:
        raise Halted(halts[0].message)


def _order(comparison: Comparison) -> Iterator[tuple[int, int]]:
    """The arms take turns, and turns at going first, so that drift and caches favour none."""
    count = len(comparison.arms)
    for number in range(comparison.wish.runs):
        yield from (((number + step) % count, number + 1) for step in range(count))


def is_running(editor: Editor, id: str) -> bool:
    """In any process."""
    try:
        with _lock(editor, id).acquire(blocking=False):
            return False
    except filelock.Timeout:
        return True


def _alone(editor: Editor, comparison: Comparison) -> AbstractContextManager[object]:
    try:
        # `is_running` holds it for an instant.
        return _lock(editor, comparison.id).acquire(timeout=0.1)
    except filelock.Timeout:
        raise CtxeditError(Phrase("versus.runningAlready")) from None


def _lock(editor: Editor, id: str) -> filelock.BaseFileLock:
    return filelock.FileLock(editor.database.path.with_name(f"compare-{id}.lock"), mode=0o600)


async def _run(
    upstreams: Upstreams,
    route: Endpoint,
    comparison: Comparison,
    index: int,
    number: int,
    on_wait: Callable[[Wait], None],
) -> Run:
    wish, arm, folder = comparison.wish, comparison.arms[index], Path(comparison.folder)

    async def judged(answer: Answer, folder: Path) -> Run:
        passed, output = await checks.judge(
            answer.text, wish.expect, wish.check, folder, wish.timeout
        )
        return Run(
            index,
            number,
            answer=wire.well_formed(answer.text),
            seconds=answer.seconds,
            input_tokens=answer.usage.input or 0,
            cached_tokens=answer.usage.cached or 0,
            written_tokens=answer.usage.written or 0,
            output_tokens=answer.usage.output or 0,
            estimated=answer.estimated,
            passed=passed,
            check_output=output,
        )

    try:
        if not wish.agent:
            answer = await client.ask(upstreams, route, arm, wish.timeout, on_wait)
            return await judged(answer, folder)
        async with agent.worktree(folder, comparison.commit) as place:
            answer = await agent.work(upstreams, route, arm, wish.agent, place, wish.timeout)
            # Before the check, which may leave files of its own.
            diff = await place.diff()
            return structs.replace(await judged(answer, place.folder), code_diff=diff)
    except RunFailed as error:
        return Run(index, number, wire.well_formed(str(error)))
