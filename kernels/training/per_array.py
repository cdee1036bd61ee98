"""Rules that treat a problem's arrays apart, rewritten as rules of the one joined vector."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Shapes, joined, size_of, split
from ..definitions import Optimizer, Parameter, State, Value
from ..errors import InputError
from ..stages.rule import parameter_row
from ..trace import graph
from ..trace.elements import Elements
from ..trace.symbols import from_elements, row, rows, symbol
from ..trace.tracing import traced

# For each array, the parameters that it has its own values of: (("lr", "lr_w"), ...).
Own: TypeAlias = tuple[tuple[str, str], ...]


def array_parameters(optimizer: Optimizer, arrays: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The names such as ``lr_w``, each with its parameter and its array."""
    names = {f"{p}_{array.lower()}": (p, array) for p in optimizer.parameters for array in arrays}
    return {key: pair for key, pair in names.items() if key not in optimizer.parameters}


def for_arrays(optimizer: Optimizer, shapes: Shapes, keys: Sequence[str] = ()) -> Optimizer:
    """The optimizer of the joined vector. It also takes ``keys``, such as ``lr_w``."""
    if optimizer.for_shapes:
        optimizer = optimizer.for_shapes(tuple(shape for _, shape in shapes))
    apart = optimizer.per_array and [len(shape) for _, shape in shapes] != [1]
    if not (apart or keys):
        return optimizer
    known = array_parameters(optimizer, [name for name, _ in shapes])
    pairs = {key: known[key] for key in keys if key in known}
    own = tuple(
        tuple((parameter, key) for key, (parameter, array) in pairs.items() if array == name)
        for name, _ in shapes
    )
    parameters = dict(optimizer.parameters)
    for key in keys:  # one that is meant for another function's array is taken, and not used
        parameters[key] = parameters[pairs[key][0]] if key in pairs else Parameter(0.0)
    rule, state = (_each_array if apart else _each_group)(optimizer, shapes, own)
    return dataclasses.replace(
        optimizer,
        rule=rule,
        state=state,
        parameters=parameters,
        per_array=False,
        for_shapes=None,
        also_scheduled=tuple(key for key in pairs if pairs[key][0] == optimizer.scheduled),
    )


def _step(
    rule: Callable[..., Value],
    names: Sequence[str],
    own: Own,
    given: Mapping[str, Value],
    *inputs: Value,
) -> tuple[Value, ...]:
    """The rule's outputs, with an array's own values in place of the common ones."""
    keywords = {name: given[name] for name in names} | {name: given[key] for name, key in own}
    copies = (np.copy(item) if np.ndim(item) else item for item in inputs)  # it may write to them
    returned = rule(*copies, **keywords)
    outputs = returned if isinstance(returned, tuple) else (returned,)
    if len(outputs) != len(inputs) - 2:
        raise InputError(f"it returns {len(outputs)} values, not x and then each of its states.")
    return outputs


Rewritten: TypeAlias = tuple[Callable[..., Value], dict[str, float | State]]


def _each_array(optimizer: Optimizer, shapes: Shapes, own: tuple[Own, ...]) -> Rewritten:
    """Each array takes the rule alone, with state of its own."""

    def start(given: float | State, number: int) -> State:
        if not isinstance(given, State):
            return State(np.full(shapes[number][1], given))
        if callable(given.value):
            return State(functools.partial(_start_of_array, given.value, shapes, number))
        return given

    state: dict[str, float | State] = {
        f"{name} of {array}": start(given, number)
        for number, (array, _) in enumerate(shapes)
        for name, given in optimizer.state.items()
    }
    names = (*optimizer.parameters, *optimizer.asks)
    return functools.partial(_array_steps, optimizer.rule, names, shapes, own), state


def _start_of_array(start: Any, shapes: Shapes, number: int, x: Value, g: Value) -> Value:
    return start(split(x, shapes)[number], split(g, shapes)[number])


def _array_steps(
    rule: Any, names: Any, shapes: Shapes, own: Any, /, *inputs: Value, **given: Value
) -> tuple[Value, ...]:
    x, g, k, *state = inputs
    each, moved, kept = len(state) // len(shapes), [], []
    for number, (array, slope) in enumerate(zip(split(x, shapes), split(g, shapes), strict=True)):
        mine = state[number * each : (number + 1) * each]
        new, *rest = _step(rule, names, own[number], given, array, slope, k, *mine)
        moved.append(np.broadcast_to(new, np.shape(array)))
        kept += rest
    return joined(moved), *kept


def _each_group(optimizer: Optimizer, shapes: Shapes, own: tuple[Own, ...]) -> Rewritten:
    """Each array moves as it would if all had its values, like a parameter group in torch.

    State that is shaped like x is pieced together as x is. Each group has its own of any other.
    """
    dim = size_of(shapes)

    def is_like_x(start: float | State) -> bool:
        if not isinstance(start, State):
            return True
        if not callable(start.value):
            return np.shape(start.value) == (dim,)
        first = traced(
            optimizer.name, start.value, dim, lambda f: f(rows("x", dim), rows("g", dim))
        )
        return first[0].shape == (dim,)

    like_x = {name: is_like_x(start) for name, start in optimizer.state.items()}
    held = {
        group: [name if like_x[name] else f"{name} of group {number}" for name in like_x]
        for number, group in enumerate(dict.fromkeys(own))
    }
    state: dict[str, float | State] = {}
    for group, keys in held.items():
        for key, (name, start) in zip(keys, optimizer.state.items(), strict=True):
            state[key] = start
            if isinstance(start, State) and callable(start.value):
                groups = own if like_x[name] else (group,)
                state[key] = State(functools.partial(_start_in_groups, start.value, shapes, groups))
    names = (*optimizer.parameters, *optimizer.asks)
    places = {group: [list(state).index(key) for key in keys] for group, keys in held.items()}
    pieced = [place for place, key in enumerate(state) if like_x.get(key)]
    return functools.partial(
        _group_steps, optimizer.rule, names, shapes, own, places, pieced
    ), state


def _start_in_groups(start: Any, shapes: Shapes, own: tuple[Own, ...], x: Value, g: Value) -> Value:
    """An imported optimizer's state may start from its parameters, as Rprop's steps do."""
    common, starts = symbol(start(x, g)).elements, []
    for group in own:
        moved = {row(parameter_row(name)).node: row(parameter_row(key)).node for name, key in group}
        nodes = graph.rewrite(common.nodes, lambda new, old: moved.get(old, new))  # noqa: B023
        starts.append(from_elements(Elements(common.shape, tuple(nodes))))
    return starts[0] if len(own) == 1 else _pieced(starts, shapes)


def _pieced(wholes: Sequence[Value], shapes: Shapes) -> Value:
    """Each array from a vector of its own."""
    vectors = (np.broadcast_to(whole, size_of(shapes)) for whole in wholes)
    return joined([split(vector, shapes)[n] for n, vector in enumerate(vectors)])


def _group_steps(
    rule: Any,
    names: Any,
    shapes: Shapes,
    own: tuple[Own, ...],
    places: Mapping[Own, list[int]],
    pieced: list[int],
    /,
    *inputs: Value,
    **given: Value,
) -> tuple[Value, ...]:
    x, g, k, *state = inputs
    outputs = {}  # by group and by place in the state, where x is at -1
    for group, held in places.items():
        new = _step(rule, names, group, given, x, g, k, *(state[place] for place in held))
        outputs[group] = dict(zip([-1, *held], new, strict=True))
    merged = {place: value for each in outputs.values() for place, value in each.items()}
    for place in (-1, *pieced):
        merged[place] = _pieced([outputs[group][place] for group in own], shapes)
    return tuple(merged[place] for place in range(-1, len(state)))
