"""Formulas, update rules, code generation and compilation: arrays in, arrays out."""

from .batch import DRAW, MEASUREMENTS, OUTCOMES, Budget, Columns, outcomes_of
from .definitions import (
    Function,
    Optimizer,
    Parameter,
    canonical,
    define_function,
    define_optimizer,
)
from .errors import InputError, suggestion
from .formula import MAX_DIM, check_commas, parse_formula, variable_names
from .functions import CLASSIC
from .hashing import uniform
from .minima import find_minima
from .modifiers import SCHEDULES, Modifiers
from .native.cache import cache_folder, clear_cache
from .native.loader import has_avx512, last_compiling
from .objective import Box, Objective, Point, Target, trace_function
from .optimizers import DEFAULT_OPTIMIZERS
from .paths import run_with_paths
from .points import evaluate, measure
from .program import Program, build_program
from .registry import BUILT_IN_PREFIX, FUNCTIONS, OPTIMIZERS, Catalogue
from .statistics import STATUSES
from .update import trace_rule
from .verify import Stepper, numpy_stepper, verify_function, verify_steps

__all__ = [
    "BUILT_IN_PREFIX",
    "CLASSIC",
    "DEFAULT_OPTIMIZERS",
    "DRAW",
    "FUNCTIONS",
    "MAX_DIM",
    "MEASUREMENTS",
    "OPTIMIZERS",
    "OUTCOMES",
    "SCHEDULES",
    "STATUSES",
    "Box",
    "Budget",
    "Catalogue",
    "Columns",
    "Function",
    "InputError",
    "Modifiers",
    "Objective",
    "Optimizer",
    "Parameter",
    "Point",
    "Program",
    "Stepper",
    "Target",
    "build_program",
    "cache_folder",
    "canonical",
    "check_commas",
    "clear_cache",
    "define_function",
    "define_optimizer",
    "evaluate",
    "find_minima",
    "has_avx512",
    "last_compiling",
    "measure",
    "numpy_stepper",
    "outcomes_of",
    "parse_formula",
    "run_with_paths",
    "suggestion",
    "trace_function",
    "trace_rule",
    "uniform",
    "variable_names",
    "verify_function",
    "verify_steps",
]
