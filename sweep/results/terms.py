"""In words, all that must be equal for two studies' settings to be ranked together."""

import dataclasses

import numpy as np

from ..options.values import box_text, brief_point, number_text
from ..store.format import STARTS, digest_of, encode
from ..study.starts import Crossed, Grid, Random
from ..study.study import Study, StudyFunction

# Every other field of a study is a term, so that a new one cannot be overlooked.
_NOT_TERMS = ("functions", "optimizers", "keeps_runs", "traced", "seed")
_MOST_LEVELS = 4


def study_terms(study: Study) -> dict[str, str]:
    names = [field.name for field in dataclasses.fields(study) if field.name not in _NOT_TERMS]
    terms = {name: f"{name} {getattr(study, name)}" for name in names} | {
        "steps": f"{study.steps:,} step{'s' * (study.steps != 1)}",
        "dtype": study.dtype,
        "schedule": f"{study.schedule} schedule",
        "warmup": f"{study.warmup:,} warm-up steps" if study.warmup else "no warm-up",
        "project": "projected on the domain" if study.project else "not projected",
    }
    axes = [each.axes.get("noise") for each in study.optimizers]
    levels = np.unique(np.concatenate([[0.0] if axis is None else axis.values for axis in axes]))
    terms["noise"] = "no noise"
    if any(function.batch for function in study.functions):
        terms["batch seed"] = f"batch seed {study.seed}"
    if levels.any():
        texts = [number_text(float(level)) for level in levels[:_MOST_LEVELS]]
        if len(levels) > _MOST_LEVELS:
            texts = [*dict.fromkeys(axis.text for axis in axes if axis is not None)]
        terms |= {"noise": f"noise {','.join(texts)}", "noise seed": f"noise seed {study.seed}"}
    return terms


def function_terms(function: StudyFunction, definition: str | None) -> dict[str, str]:
    starts, target = function.starts, function.target
    terms = {"dimension": f"{function.dim} dimensions"}
    terms |= function.training.notes() if function.training else {}
    terms |= {f"constant {k}": f"{k} {number_text(v)}" for k, v in function.constants.items()}
    terms["domain"] = f"domain {box_text(target.domain)}"
    if isinstance(starts, Grid):
        terms["box"] = f"box {box_text(starts.cells)}"
        terms["starts"] = f"grid {' x '.join(map(str, starts.shape))}"
    elif isinstance(starts, Random):
        terms["box"] = f"box {box_text(starts.box)}"
        terms["starts"] = f"{starts.count:,} random starts"
        terms["seed"] = f"seed {starts.seed}"
    else:
        terms["starts"] = f"starts {starts.described()}"
    if isinstance(starts, Grid | Crossed) and (note := starts.slice_note()):
        terms["plane"] = f"starts in {note}"
    terms["repeats"] = f"{starts.repeats:,} repeats" if starts.repeats > 1 else "no repeats"
    terms["points"] = f"set of starts {digest_of(encode(STARTS, starts, True))[:6]}"
    if target.minima:
        others = f" and others {digest_of(target.minima)[:6]}" * (len(target.minima) > 1)
        terms["minima"] = f"optimum {brief_point(target.minima[0], 12)}{others}"
    if definition is not None:
        terms["definition"] = f"definition {definition}"
    return terms
