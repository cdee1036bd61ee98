"""Sorts the functions of several results into problems, and pools the results on each.

Two results pose the same problem if they share a function's name and all its *terms*: the starts,
the steps, the success criterion, the noise and so on. Only then can they be ranked together.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..record import OptimizerInfo, Record, SweptAxis
from .labels import rows_of, step_costs
from .ranking import rank_settings

Terms = Mapping[str, str]  # each in words, as in {"noise": "no noise"}

# These follow from other terms or are hard to read, so a title has them only if it needs them.
_LAST_RESORT = ("minimum", "minima", "points", "definition")
_OFF = {"clip": np.inf, "noise": 0.0}  # what it means for an optimizer to lack one of these
_OUTCOMES = ["success_rate", "diverged_rate", "median_tail_gap", "median_value"]


@dataclass(frozen=True)
class Problem:
    function: str
    sources: tuple[Record, ...]
    record: Record  # all the sources' settings in one ranking
    study_terms: Terms  # those that do not depend on the function
    difference: str  # from other problems of that name; empty if there are none
    copy: int = 1  # counts problems that nothing else tells apart

    @property
    def title(self) -> str:
        title = f"{self.function} ({self.difference})" if self.difference else self.function
        return title if self.copy == 1 else f"{title} #{self.copy}"


def problems_of(records: Record | Sequence[Record]) -> list[Problem]:
    """Every problem that the results pose, in order. No two have the same title."""
    groups: list[tuple[str, dict[str, str], list[Record]]] = []
    records = [records] if isinstance(records, Record) else records
    for record in records:
        for name in record.functions:
            terms = _terms(record, name) if len(records) > 1 else {}
            for other, other_terms, sources in groups:
                if (
                    other == name
                    and _same(terms, other_terms)
                    and all(_agree(record, source, name) for source in sources)
                ):
                    sources.append(record)
                    other_terms.update(terms)
                    break
            else:
                groups.append((name, terms, [record]))
    problems, seen = [], Counter[tuple[str, str]]()
    for name, terms, sources in groups:
        namesakes = [other_terms for other, other_terms, _ in groups if other == name]
        words = differences(terms, namesakes)
        if namesakes.count(terms) > 1:
            words.append(sources[0].name)
        difference = ", ".join(words)
        seen[name, difference] += 1
        pooled = sources[0] if len(sources) == 1 else _pooled(sources, name)
        shared, copy = _study_terms(sources[0]), seen[name, difference]
        problems.append(Problem(name, tuple(sources), pooled, shared, difference, copy))
    return problems


def differences(terms: Terms, others: Sequence[Terms]) -> list[str]:
    """The words that tell ``terms`` from each of ``others`` that is unlike it."""
    keys = [*dict.fromkeys(key for each in (terms, *others) for key in each)]
    # A noise seed, say, is no difference from a result that has no noise.
    chosen = [
        key
        for key in keys
        if key not in _LAST_RESORT
        and len({each.get(key) for each in (terms, *others)} - {None}) > 1
    ]
    for key in sorted(keys, key=lambda key: key in _LAST_RESORT):
        alike = [other for other in others if all(other.get(k) == terms.get(k) for k in chosen)]
        if any(other.get(key) != terms.get(key) for other in alike):
            chosen.append(key)
    return [terms[key] for key in chosen if key in terms] or [f"no {key}" for key in chosen]


def _study_terms(record: Record) -> Terms:
    if record.read_terms is not None:
        return record.read_terms(None)
    return {"steps": f"{record.steps:,} steps", **{each: each for each in record.conditions}}


def _terms(record: Record, function: str) -> dict[str, str]:
    info = record.functions[function]
    own = {} if record.read_terms is None else record.read_terms(function)
    judged = {"starts": info.starts_text} | dict(own)
    if info.minimum is not None:
        judged["success criterion"] = f"{info.success} within {info.tol:.12g}"
        judged["minimum"] = f"minimum {info.minimum:.12g}"
    return {**_study_terms(record), **judged}


def _same(one: Terms, other: Terms) -> bool:
    """Not every stored result has a digest of its functions' definitions."""
    unshared = (one.keys() ^ other.keys()) - {"definition"}
    return not unshared and all(one[key] == other[key] for key in one.keys() & other.keys())


def _parameters(optimizer: OptimizerInfo) -> list[str]:
    return [*optimizer.swept, *optimizer.fixed]


def _keys(rows: pd.DataFrame, parameters: Sequence[str]) -> pd.DataFrame:
    """Those columns of each setting, whichever of them its own study had."""
    return rows.reindex(columns=["runs", *parameters]).astype(float).fillna(_OFF)


def _agree(one: Record, other: Record, function: str) -> bool:
    """Whether the settings that both ran fared alike. If not, their code must differ."""
    for name in one.optimizers.keys() & other.optimizers.keys():
        if one.optimizers[name].variation != other.optimizers[name].variation:
            return False
        parameters = [*{p for each in (one, other) for p in _parameters(each.optimizers[name])}]
        first, second = (
            _keys(rows_of(each, function, name), [*parameters, *_OUTCOMES]).drop_duplicates()
            for each in (one, other)
        )
        both = first.merge(second, on=["runs", *parameters], suffixes=("", " again"))
        again = both[[f"{column} again" for column in _OUTCOMES]]
        if not np.allclose(both[_OUTCOMES], again, rtol=1e-6, atol=0, equal_nan=True):
            return False
    return True


def _pooled_optimizer(infos: Sequence[OptimizerInfo], rows: pd.DataFrame) -> OptimizerInfo:
    """One optimizer over all its ``rows``, whose settings no longer cross its axes."""
    names = [*dict.fromkeys(name for info in infos for name in _parameters(info))]
    varied = [name for name in names if rows[name].nunique(dropna=False) > 1]
    swept: dict[str, SweptAxis] = {
        name: replace(axis, values=rows[name].dropna().unique())
        for info in infos
        for name, axis in info.swept.items()
    }
    fixed = {name: float(rows[name].iloc[0]) for name in names if name not in varied}
    shown = dict.fromkeys([*(name for info in infos for name in info.shown), *varied])
    return replace(infos[0], swept=swept, fixed=fixed, shown=tuple(shown))


def _pooled(sources: Sequence[Record], function: str) -> Record:
    """A record of one function with every source's settings, each once, ranked afresh."""
    optimizers, blocks = {}, []
    origins = {}  # for each optimizer, the source and the old number of each setting
    for name in dict.fromkeys(name for source in sources for name in source.optimizers):
        owners = {n: source for n, source in enumerate(sources) if name in source.optimizers}
        infos = [source.optimizers[name] for source in owners.values()]
        rows = pd.concat({n: rows_of(source, function, name) for n, source in owners.items()})
        parameters = [*{parameter for info in infos for parameter in _parameters(info)}]
        keys = _keys(rows, parameters)
        rows = rows.assign(**keys[parameters])[~keys.duplicated().to_numpy()]
        origins[name] = rows.index.get_level_values(0).to_numpy(), rows["setting"].to_numpy()
        optimizers[name] = _pooled_optimizer(infos, rows)
        blocks.append(rows.assign(setting=np.arange(len(rows))))
    summary = pd.concat(blocks, ignore_index=True)
    summary["evaluations_per_step"] = costs = step_costs(summary)
    summary["median_evaluations"] = summary["median_steps"] * costs
    if summary["rank"].notna().any():
        summary["rank"] = rank_settings(summary)

    def read_runs(
        function: str, optimizer: str, settings: Sequence[int], columns: Sequence[str]
    ) -> Iterator[pd.DataFrame]:
        owners, numbers = (each[sorted(settings)] for each in origins[optimizer])
        for owner in np.unique(owners):
            read = sources[owner].read_runs
            assert read is not None
            yield from read(function, optimizer, numbers[owners == owner].tolist(), columns)

    def command(function: str | None = None, changes: Mapping[str, str] | None = None) -> str:
        """A line for each source that has an optimizer to change."""
        left, lines = dict(changes or {}), []
        for source in sources:
            keys = [f"{o.name}.{name}" for o in source.optimizers.values() for name in o.swept]
            own = {key: left.pop(key) for key in keys if key in left}
            if own or not changes:
                lines.append(source.command(function, own))
        return "\n".join(lines)

    return replace(
        sources[0],
        functions={function: sources[0].functions[function]},
        optimizers=optimizers,
        summary=summary,
        read_runs=read_runs if all(source.read_runs for source in sources) else None,
        command=command,
        paths=None,
        read_luck=None,
    )
