"""Progress reports from a running analysis."""

from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Progress:
    """Passes the share done, from 0 to 1, and the name of the stage to `listener`, from any thread."""

    listener: Callable[[float, str], None] | None = None
    start: float = 0.0
    end: float = 1.0
    stage: str = ""

    def __call__(self, done: float) -> None:
        if self.listener:
            self.listener(self._overall(done), self.stage)

    def part(self, start: float, end: float, stage: str | None = None) -> "Progress":
        """Begin a step that fills the stretch from `start` to `end` of this one."""
        step = replace(self, start=self._overall(start), end=self._overall(end), stage=stage or self.stage)
        step(0.0)
        return step

    def _overall(self, done: float) -> float:
        return self.start + done * (self.end - self.start)


SILENT = Progress()
