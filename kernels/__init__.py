"""Formulas, update rules, code generation and compilation: arrays in, arrays out."""

from .arrays import MAX_PARAMETERS, Shapes, initialisation, read_shapes, size_of, split
from .cpu.batch import DRAW, MEASUREMENTS, OUTCOMES, Budget, Columns, outcomes_of, watched
from .cpu.native.cache import cache_folder, clear_cache
from .cpu.native.loader import has_avx512, last_compiling
from .cpu.paths import run_with_paths
from .cpu.points import evaluate, measure, validation_losses
from .cpu.program import Program, build_program
from .data import Data, read_data
from .definitions import (
    Function,
    Optimizer,
    Parameter,
    State,
    canonical,
    define_function,
    define_optimizer,
)
from .errors import InputError, suggestion
from .functions import CLASSIC
from .hashing import uniform
from .imported.arguments import parameter_name
from .imported.definition import ImportedOptimizer, arguments_taken, define_import, import_label
from .imported.formulas import any_loss, trace_any_function
from .imported.libraries import is_import, is_transformation
from .minima.bounds import follow_down, is_pole
from .minima.search import find_minima
from .optimizers import DEFAULT_OPTIMIZERS
from .registry import BUILT_IN_PREFIX, FUNCTIONS, OPTIMIZERS, Catalogue
from .stages.modifiers import SCHEDULES, Modifiers
from .stages.objective import Objective, trace_function
from .stages.rule import trace_rule
from .stages.statistics import STATUSES
from .stages.target import Box, Point, Target
from .trace.formula import MAX_DIM, check_commas, parse_formula, variable_names
from .training.loss import Formula, Loss, trace_loss
from .training.minibatches import measuring_steps, minibatch_rows
from .training.per_array import array_parameters, for_arrays
from .verification.compare import Replay, Stepper, verify_function
from .verification.imports import verify_import
from .verification.losses import stand_in, verify_loss
from .verification.stepper import numpy_stepper

__all__ = [
    "BUILT_IN_PREFIX",
    "CLASSIC",
    "DEFAULT_OPTIMIZERS",
    "DRAW",
    "FUNCTIONS",
    "MAX_DIM",
    "MAX_PARAMETERS",
    "MEASUREMENTS",
    "OPTIMIZERS",
    "OUTCOMES",
    "SCHEDULES",
    "STATUSES",
    "Box",
    "Budget",
    "Catalogue",
    "Columns",
    "Data",
    "Formula",
    "Function",
    "ImportedOptimizer",
    "InputError",
    "Loss",
    "Modifiers",
    "Objective",
    "Optimizer",
    "Parameter",
    "Point",
    "Program",
    "Replay",
    "Shapes",
    "State",
    "Stepper",
    "Target",
    "any_loss",
    "arguments_taken",
    "array_parameters",
    "build_program",
    "cache_folder",
    "canonical",
    "check_commas",
    "clear_cache",
    "define_function",
    "define_import",
    "define_optimizer",
    "evaluate",
    "find_minima",
    "follow_down",
    "for_arrays",
    "has_avx512",
    "import_label",
    "initialisation",
    "is_import",
    "is_pole",
    "is_transformation",
    "last_compiling",
    "measure",
    "measuring_steps",
    "minibatch_rows",
    "numpy_stepper",
    "outcomes_of",
    "parameter_name",
    "parse_formula",
    "read_data",
    "read_shapes",
    "run_with_paths",
    "size_of",
    "split",
    "stand_in",
    "suggestion",
    "trace_any_function",
    "trace_function",
    "trace_loss",
    "trace_rule",
    "uniform",
    "validation_losses",
    "variable_names",
    "verify_function",
    "verify_import",
    "verify_loss",
    "watched",
]
