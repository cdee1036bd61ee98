"""Where a study's chunks are kept: as Parquet parts, or only as tallies."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from ..analysis import Tally
from ..execution.execute import Tallied
from ..execution.frames import categories, run_columns
from ..kernels import MEASUREMENTS, Columns, InputError
from ..study.plan import Chunk, Plan
from .part_files import PartFiles


class Parts(Protocol):
    def __contains__(self, chunk: Chunk) -> bool: ...

    def read(self, chunks: Iterable[Chunk], names: Sequence[str]) -> Iterator[Columns]:
        """Those columns of the runs table, for each chunk in turn."""


def _repeats(column: str) -> bool:
    """Measurements are all but random bits, which are not worth compressing."""
    return column not in (*MEASUREMENTS, "tail_value", "validation_loss") and not column.startswith(
        "end_"
    )


class ParquetParts:
    """A file for each chunk, all with the same columns."""

    def __init__(self, plan: Plan, files: PartFiles) -> None:
        self._plan, self._files = plan, files
        self._names = {name: pa.array(names) for name, names in categories(plan.study).items()}

    def __contains__(self, chunk: Chunk) -> bool:
        return chunk.index in self._files

    def recall(self, chunk: Chunk, tallied: Callable[[Columns], Tallied]) -> Tallied | None:
        data = self._files.get(chunk.index)
        return None if data is None else tallied(self._decoded(data, self._plan.study.outcomes))

    def keep(self, chunk: Chunk, outcomes: Columns, tallied: Tallied | None = None) -> None:
        import pyarrow.parquet as pq

        columns = run_columns(self._plan, chunk, outcomes, self._plan.study.run_columns)
        arrays = {name: self._encoded(name, values) for name, values in columns.items()}
        schema = pa.schema(pa.field(name, a.type, nullable=False) for name, a in arrays.items())
        file = pa.BufferOutputStream()
        pq.write_table(
            pa.table(arrays, schema),
            file,
            compression={name: "snappy" if _repeats(name) else "none" for name in arrays},
            use_dictionary=list(self._names),
            write_statistics=False,
        )
        self._files.put(chunk.index, file.getvalue())

    def read(self, chunks: Iterable[Chunk], names: Sequence[str]) -> Iterator[Columns]:
        for chunk in chunks:
            data = self._files.get(chunk.index)
            if data is None:
                raise InputError(
                    f"part {chunk.index} of this result's runs is missing or damaged. Run the "
                    "same study into the same folder to compute that part again."
                )
            yield self._decoded(data, names)

    def _encoded(self, name: str, values: Any) -> Any:
        array = pa.array(np.ascontiguousarray(values))
        if name not in self._names:
            return array
        return pa.DictionaryArray.from_arrays(array, self._names[name], safe=False)

    def _decoded(self, data: bytes, names: Sequence[str]) -> Columns:
        import pyarrow.parquet as pq

        file = pq.ParquetFile(pa.BufferReader(data))
        table = file.read(list(names), use_threads=False)
        # A column that was added after the result was stored is empty.
        columns = dict.fromkeys(names, np.broadcast_to(np.nan, file.metadata.num_rows))
        for name in table.column_names:
            array = table[name].combine_chunks()
            if name in self._names:
                known = self._names[name].to_pylist()
                codes = np.array([known.index(text) for text in array.dictionary.to_pylist()])
                columns[name] = codes.astype(np.int16)[array.indices.to_numpy()]
            else:
                columns[name] = array.to_numpy(zero_copy_only=False)
        return columns


class Tallies:
    """For a study that keeps no runs: just enough of each chunk to resume the summary."""

    def __init__(self, files: PartFiles) -> None:
        self._files = files

    def recall(self, chunk: Chunk, tallied: Callable[[Columns], Tallied]) -> Tallied | None:
        data = self._files.get(chunk.index)
        if data is None:
            return None
        groups: dict[str, Columns] = {}
        for key, values in np.load(io.BytesIO(data)).items():
            group, name = key.split(".")
            groups.setdefault(group, {})[name] = values
        return groups["statistics"] if "statistics" in groups else Tally(**groups)

    def keep(self, chunk: Chunk, outcomes: Columns, tallied: Tallied) -> None:
        groups = vars(tallied) if isinstance(tallied, Tally) else {"statistics": tallied}
        file = io.BytesIO()
        arrays: dict[str, Any] = {
            f"{g}.{name}": v for g, group in groups.items() for name, v in group.items()
        }
        np.savez(file, **arrays)
        self._files.put(chunk.index, file.getbuffer())
