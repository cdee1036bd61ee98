"""Read a typed formula. Its text is parsed and checked against a list, and never executed."""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable, Iterator
from typing import NoReturn

import numpy as np

from ..definitions import Function, Value
from ..errors import InputError, suggestion
from .symbols import symbol

MAX_DIM = 1000
MAX_LENGTH = 4000
MAX_DEPTH = 50
MAX_POWER = 1000

_CONSTANTS = {"pi": math.pi, "e": math.e}
_CALLS: dict[str, np.ufunc] = {
    name: getattr(np, name)
    for name in (
        *("abs", "sqrt", "sign", "floor", "ceil", "exp", "expm1", "log", "log1p", "log2", "log10"),
        *("sin", "cos", "tan", "sinh", "cosh", "tanh", "hypot", "asin", "acos", "atan", "atan2"),
        *("arcsin", "arccos", "arctan", "arctan2", "cbrt", "exp2", "square", "logaddexp"),
        *("absolute", "fabs", "minimum", "maximum", "power"),
    )
} | {"ln": np.log, "min": np.minimum, "max": np.maximum, "pow": np.power}
_OPERATORS: dict[type, Callable[..., Value]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_NUMBERED = re.compile(r"x([1-9]\d{0,5})")
_NUMBER = r"(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_TOKEN = re.compile(
    rf"(?P<number>{_NUMBER}(?:j\b)?)"
    # xy and x1x2 are two names.
    r"|(?:(?:np|numpy|math)\.)?(?P<name>[xy](?=[xy]\b)|x\d+(?=x\d)|[a-z_]\w*)"
    r"|\*\*|\S"
)

# In postfix order: a number, a variable's name, or an operation with its argument count.
_Step = float | str | tuple[Callable[..., Value], int]


def parse_formula(text: str) -> Function:
    """A function of ``x``, of ``x, y``, or of ``x1`` ... ``xD``, named by its text."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    name = " ".join(text.split())
    reader = _Reader(name)
    steps = reader.steps()
    variables = reader.variables(steps)

    def formula(*values: Value) -> Value:
        named = dict(zip(variables, values, strict=True))
        stack: list[Value] = []
        for step in steps:
            if isinstance(step, tuple):
                call, count = step
                stack[-count:] = [call(*stack[-count:])]
            else:
                stack.append(named[step] if isinstance(step, str) else step)
        return stack[0]

    return Function(name, formula, len(variables), vector=False)


def variable_names(dim: int) -> tuple[str, ...]:
    return ("x", "y")[:dim] if dim <= 2 else tuple(f"x{n + 1}" for n in range(dim))


def check_commas(text: str) -> None:
    """Refuse a list of formulas in which a separating comma may be a decimal one."""
    for match in _decimal_commas(text[: 10 * MAX_LENGTH]):
        before = text[: match.end(1)]
        named = re.fullmatch(r"[a-z]{2}[\w -]*", before.rpartition(",")[2].strip(), re.I)
        if before.count("(") <= before.count(")") and not named:
            advice = f"{_comma_advice(match)} Between two formulas, put a space after the comma."
            _refuse(text, advice, match.end(1))


def _decimal_commas(text: str) -> Iterator[re.Match[str]]:
    """Whole numbers on both sides of a comma, with no space."""
    return re.finditer(r"(?<![\w.])(?<!\de[-+])(\d+),(?=(\d+)(?![\d.]))", text, re.I)


def _comma_advice(match: re.Match[str]) -> str:
    whole, fraction = match[1][:20], match[2][:20]
    return f"{whole},{fraction} looks like a decimal comma. Write {whole}.{fraction}."


def _refuse(text: str, cause: str, at: int | None) -> NoReturn:
    shown = text if len(text) <= 60 else text[:57] + "..."
    place = "" if at is None else f" at position {at + 1}"
    raise InputError(f"formula {shown!r}{place}: {cause}")


def _is_variable(word: str) -> bool:
    return word in ("x", "y") or bool(_NUMBERED.fullmatch(word))


def _is_factor(word: str) -> bool:
    return word in (")", *_CONSTANTS) or _is_variable(word) or bool(re.fullmatch(_NUMBER, word))


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._code = ""  # in Python's syntax
        self._typed_at: list[int] = []  # for each of its characters

    def _refuse(self, cause: str, offset: int | None = None) -> NoReturn:
        if offset is not None:
            offset = self._typed_at[offset] if 0 <= offset < len(self._code) else len(self._text)
        _refuse(self._text, cause, offset)

    def _translate(self) -> None:
        """Write ^ as **, np.sin as sin, and 2x as 2*x."""
        terms: list[list[str]] = [[]]  # the tokens of the current term, in each open bracket
        for token in _TOKEN.finditer(self._text.lower()):
            word, term = token["name"] or token[0].replace("^", "**"), terms[-1]
            code = f"{word} "
            if term and _is_factor(term[-1]) and (token["name"] or word == "("):
                self._check_product(term, word, token.start())
                code, term[:] = f"*{code}", []
            if word == "(":
                terms.append([])
            elif word == ")" and len(terms) > 1:
                terms.pop()
                terms[-1][:] = [*(item for item in terms[-1] if item not in _CALLS), ")"]
            elif word in ("*", ",") or (word in ("+", "-") and term and _is_factor(term[-1])):
                term.clear()
            elif word not in ("+", "-"):
                if term and term[-1] in _CALLS:
                    name = term[-1]
                    _refuse(self._text, f"{name} needs brackets, as in {name}(x).", token.start())
                term.append(word)
            self._code += code
            self._typed_at += [token.start()] * len(code)

    def _check_product(self, term: list[str], following: str, at: int) -> None:
        """Refuse a product without its * that people read in two ways."""
        if "/" in term:
            _refuse(self._text, "1/2x could be (1/2)*x or 1/(2*x). Add brackets or a *.", at)
        if term[-2:-1] == ["**"] and term[-1] != ")":
            whole = re.fullmatch(_NUMBER, term[-1])
            of_variable = len(term) == 3 and (term[0] == ")" or _is_variable(term[0]))
            if not (of_variable if whole else following in _CALLS):  # x^2y and e^x sin(x) are plain
                _refuse(self._text, "e^2x could be e^(2*x) or e^2*x. Add brackets or a *.", at)
        if _is_variable(term[-1]) and re.match(r"\( ?\d+ ?\)", self._text[at:]):
            _refuse(self._text, "x(1) could be a coordinate or a product. Write x1 or x*1.", at)

    def _check_commas(self, node: ast.expr) -> None:
        """Where brackets hold too many values, blame a decimal comma if there is one."""
        first, last = (
            self._typed_at[node.col_offset],
            self._typed_at[(node.end_col_offset or 1) - 1],
        )
        for match in _decimal_commas(self._text):
            if first <= match.start() <= last:
                _refuse(self._text, _comma_advice(match), match.start(2) - 1)

    def _tree(self) -> ast.expr:
        if stray := re.search(r"[^\w .,()+\-*/^]", self._text, re.ASCII):
            _refuse(
                self._text,
                f"{stray[0]!r} is not allowed. Write numbers, variables, + - * / ^ and calls "
                "such as sin(x).",
                stray.start(),
            )
        self._translate()
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self._code, mode="eval").body
        except SyntaxError as error:
            if "nested" in error.msg:
                self._refuse(f"it is nested more than {MAX_DEPTH} deep.")
            for match in _decimal_commas(self._text):
                if re.match(r"0\d", match[2]):  # Python takes no number like the 05 of 0,05
                    _refuse(self._text, _comma_advice(match), match.start(2) - 1)
            self._refuse(
                "syntax error. Check the brackets and the operators.",
                (error.offset or 0) - 1,
            )
        except (RecursionError, MemoryError):
            self._refuse(f"it is nested more than {MAX_DEPTH} deep.")

    def steps(self) -> list[_Step]:
        steps: list[_Step] = []
        pending: list[tuple[ast.expr, int, tuple[Callable[..., Value], int] | None]]
        pending = [(self._tree(), 0, None)]
        while pending:
            node, depth, operation = pending.pop()
            if depth > MAX_DEPTH:
                self._refuse(f"it is nested more than {MAX_DEPTH} deep.", node.col_offset)
            if operation:
                self._add_operation(steps, operation, node)
            elif isinstance(node, ast.Constant | ast.Name):
                steps.append(self._leaf(node))
            else:
                call, args = self._operation(node)
                pending.append((node, depth, (call, len(args))))
                for arg in reversed(args):  # a + b + c is long, but not deep
                    chained = isinstance(node, ast.BinOp) and arg is node.left
                    pending.append((arg, depth + (not chained), None))
        return steps

    def _add_operation(
        self, steps: list[_Step], operation: tuple[Callable[..., Value], int], node: ast.expr
    ) -> None:
        call, count = operation
        if call is np.power and isinstance(steps[-1], float) and abs(steps[-1]) > MAX_POWER:
            self._refuse(
                f"the power {steps[-1]:g} is past the limit of {MAX_POWER}.", node.col_offset
            )
        if all(isinstance(step, float) for step in steps[-count:]):
            steps[-count:] = [self._finite(call(*map(symbol, steps[-count:])).node.detail, node)]
        else:
            steps.append(operation)

    def _finite(self, number: float, node: ast.expr) -> float:
        if not abs(number) <= np.finfo(float).max.item():
            self._refuse("this constant is not a finite number.", node.col_offset)
        return float(number)

    def _leaf(self, node: ast.Constant | ast.Name) -> float | str:
        if isinstance(node, ast.Constant):
            if not isinstance(node.value, int | float):
                self._refuse("only real numbers are allowed.", node.col_offset)
            return self._finite(node.value, node)
        if node.id in _CONSTANTS:
            return _CONSTANTS[node.id]
        if node.id in _CALLS:
            self._refuse(f"{node.id} needs brackets, as in {node.id}(x).", node.col_offset)
        if not _is_variable(node.id):
            self._refuse(
                f"unknown name {node.id!r}. Variables are x, y or x1, x2, ...; constants pi and e.",
                node.col_offset,
            )
        return node.id

    def _operation(self, node: ast.expr) -> tuple[Callable[..., Value], list[ast.expr]]:
        if isinstance(node, ast.BinOp | ast.UnaryOp) and type(node.op) in _OPERATORS:
            args = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
            return _OPERATORS[type(node.op)], args
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)) or node.keywords:
            self._check_commas(node)
            self._refuse(
                "only + - * / ^ and plain calls such as sin(x) are allowed.",
                node.col_offset,
            )
        name = node.func.id
        if name not in _CALLS:
            self._refuse(f"unknown function {name!r}.{suggestion(name, _CALLS)}", node.col_offset)
        if len(node.args) != _CALLS[name].nin:
            self._check_commas(node)
            self._refuse(f"{name} takes {_CALLS[name].nin} argument(s).", node.col_offset)
        return _CALLS[name], node.args

    def variables(self, steps: list[_Step]) -> tuple[str, ...]:
        used = {step for step in steps if isinstance(step, str)}
        if not used:
            self._refuse("it has no variable. Use x, y or x1, x2, ...")
        if used <= {"x", "y"}:
            return variable_names(1 + ("y" in used))
        if used & {"x", "y"}:
            self._refuse("it mixes x, y with x1, x2, ... Use one kind.")
        dim = max(int(name[1:]) for name in used)
        if dim > MAX_DIM:
            self._refuse(f"x{dim} is past the limit of {MAX_DIM} dimensions.")
        return tuple(f"x{n + 1}" for n in range(dim))
