"""What trimming would have done in a recorded session."""

from ctxedit.router.cache import Cache, credit_after
from ctxedit.router.runs import Run
from ctxedit.router.trimming import PlannedBatch, Trimmer


class Replay(Trimmer):
    """A trimmer that keeps its own credit, as the gateway does in its routes.

    Call `begin_step` for each reply, add its texts and finished calls, and then call `request`.
    `saved` is how many tokens that request lacks.
    """

    _credit = 0.0

    def add_run(self, run: Run) -> None:
        self.add_call(run, f"m{2 * self.step + 1}")

    def request(self, cache: Cache, fixed: int = 0) -> PlannedBatch | None:
        """`fixed`: the tokens of the system prompt and tools."""
        batch = self.next_batch(cache, self._credit, fixed=fixed)
        if batch:
            full = batch.rebilled + batch.saved
            self._credit = credit_after(cache, self._credit, full, batch.rebilled)
        self._credit += cache.saving(self.saved, 1)
        return batch
