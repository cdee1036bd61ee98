"""A study's chunks, kept in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ..kernels import Columns
from ..study.plan import Chunk, Plan
from .execute import Tallied
from .frames import run_columns


class MemoryParts:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._outcomes: dict[int, Columns] = {}

    def __contains__(self, chunk: Chunk) -> bool:
        return chunk.index in self._outcomes

    def recall(self, chunk: Chunk, tallied: Callable[[Columns], Tallied]) -> None:
        return None

    def keep(self, chunk: Chunk, outcomes: Columns, tallied: Tallied) -> None:
        self._outcomes[chunk.index] = outcomes

    def read(self, chunks: Iterable[Chunk], names: Sequence[str]) -> Iterator[Columns]:
        for chunk in chunks:
            yield run_columns(self._plan, chunk, self._outcomes[chunk.index], names)
