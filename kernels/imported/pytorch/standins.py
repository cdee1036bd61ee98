"""A private copy of torch code, in which all that it takes from torch works on stand-ins."""

import builtins
import collections
import contextlib
import functools
import inspect
import random
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch

from ...trace.shadow import Shadow
from ...trace.substitutes import BUILTINS, substitute_for
from .notes import NOTES, is_left_alone, refuse
from .snapshot import Recording, Snapshot
from .tensor import Tensor, call, stand_in

_GRAD_MODES = (torch.no_grad, torch.enable_grad, torch.set_grad_enabled, torch.inference_mode)
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
# Functions that only tell about torch or the machine.
_QUESTIONS = ("is_", "get_", "_get_", "_is_", "current_", "promote_types", "device_count")


class Optimizer:
    """The part of ``torch.optim.Optimizer`` that bears on a step."""

    def __init__(self, params: Any, defaults: dict[str, Any]) -> None:
        self.defaults, self.state = defaults, _State()
        self.param_groups: list[dict[str, Any]] = []
        groups = list(params)
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        given = param_group["params"]
        params = [given] if isinstance(given, Tensor) else list(given)
        shared = param_group if isinstance(param_group, Recording) else Recording(param_group)
        shared |= self.defaults | param_group | {"params": params}
        self.param_groups.append(shared)

    def zero_grad(self, set_to_none: bool = True) -> None:
        for group in self.param_groups:
            for p in group["params"]:
                p.grad = None if set_to_none or p.grad is None else p.grad.zero_()

    @staticmethod
    def _group_tensors_by_device_and_dtype(*args: Any, **options: Any) -> Any:
        return call("_group_tensors_by_device_and_dtype", None, *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(torch.optim.Optimizer, name):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if name.endswith(("_health_check", "_patch_step_function")) or "state_dict_p" in name:
            return lambda *_, **__: None
        return lambda *_, **__: refuse(f"an optimizer's {name} cannot be compiled.")


class _State(Recording):
    def __missing__(self, key: Any) -> Any:
        self[key] = Recording()
        return self[key]


@contextlib.contextmanager
def _unchanged(*_: Any, **__: Any) -> Iterator[None]:
    yield


def _grad_mode(*_: Any) -> Any:
    if NOTES.get().differentiating:
        refuse("a function cannot switch gradients on or off. Use detach().")
    return _unchanged()


def _draws(*_: Any, **__: Any) -> Any:
    refuse("it draws random numbers, so no two runs would agree.")


class _CustomDerivative:
    @staticmethod
    def apply(*_: Any, **__: Any) -> Any:
        refuse("an autograd.Function has a custom derivative, which cannot be compiled.")


def _on_tensors(plain: Callable[..., Any], traced: Callable[..., Any]) -> Callable[..., Any]:
    """``max`` of tensors is one of those very tensors, so it branches."""

    def chosen(*args: Any, **options: Any) -> Any:
        items = list(args[0]) if len(args) == 1 else args
        return (plain if any(isinstance(item, Tensor) for item in items) else traced)(
            items, **options
        )

    return chosen


def _on_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **options: function(
        *(arg.item() if isinstance(arg, Tensor) else arg for arg in args), **options
    )


def _from_torch(real: Any) -> Callable[..., Any]:
    name = real.__name__
    about_tensors = hasattr(torch.Tensor, name) or name in ("is_tensor", "get_default_dtype")
    asks = name.startswith(_QUESTIONS) and not about_tensors
    return real if asks else functools.partial(call, name, real)


_SUBSTITUTES: dict[Any, Any] = {
    torch.optim.Optimizer: Optimizer,
    torch.Tensor: Tensor,
    torch.nn.Parameter: Tensor,
    torch.compile: lambda code=None, **_: code or (lambda code: code),
    torch.autograd.profiler.record_function: _unchanged,
    **dict.fromkeys(_GRAD_MODES, _grad_mode),
    **dict.fromkeys((*_GENERATORS, np.random.default_rng), _draws),
}
_BY_IDENTITY = {id(original): new for original, new in _SUBSTITUTES.items()}


class TorchShadow(Shadow):
    def __init__(self) -> None:
        super().__init__(is_left_alone, self._stand_in)
        for name in ("max", "min"):
            self.builtins[name] = _on_tensors(getattr(builtins, name), BUILTINS[name])

    def _stand_in(self, value: Any) -> Any:
        if id(value) in _BY_IDENTITY:
            return _BY_IDENTITY[id(value)]
        if isinstance(value, torch.Tensor):
            return stand_in(value)
        owner = value.__self__ if isinstance(value, types.MethodType) else value
        if isinstance(owner, type) and issubclass(owner, torch.autograd.Function):
            return _CustomDerivative if owner is value else _CustomDerivative.apply
        if isinstance(value, torch.jit.ScriptFunction):
            return self(value._torchdynamo_inline)
        if not isinstance(value, types.FunctionType | types.BuiltinFunctionType | types.MethodType):
            return _draws if isinstance(value, _GENERATORS) else substitute_for(value)
        if isinstance(getattr(value, "__self__", None), _GENERATORS):
            return _draws
        module = getattr(value, "__globals__", {}).get("__name__") or value.__module__ or ""
        if module == "math":
            return _on_numbers(substitute_for(value))
        if module.partition(".")[0] != "torch" or isinstance(value, types.MethodType):
            return substitute_for(value)
        # torch's decorators see to gradients, profiling and its compiler, and change no number.
        if hasattr(value, "__wrapped__") and not is_left_alone(inspect.unwrap(value).__module__):
            return self(value.__wrapped__)
        return _from_torch(value) if is_left_alone(module) else value

    def changed(self, own: Mapping[int, Any]) -> str | None:
        """The name of a global or a class's attribute that the copy has altered.

        What is ``own``, by its id, is the optimizer's to alter.
        """
        for original, copy in list(self._copies.values()):
            if original is copy or id(copy) in own:
                continue
            if isinstance(original, types.CellType):
                with contextlib.suppress(ValueError):  # it is empty
                    if self._differs(original.cell_contents, copy.cell_contents, own):
                        return "a variable of an enclosing function"
            elif isinstance(original, dict) or not is_left_alone(_home(original)):
                before, after = (getattr(each, "__dict__", each) for each in (original, copy))
                before, after = (original, copy) if isinstance(original, dict) else (before, after)
                for name, now in list(after.items()) if isinstance(after, Mapping) else ():
                    plain = not str(name).startswith(("__", "_abc"))
                    if plain and self._differs(before.get(name), now, own):
                        return repr(name)
        return None

    def _differs(self, before: Any, now: Any, own: Mapping[int, Any]) -> bool:
        if id(now) in own:
            return False
        if isinstance(before, torch.Tensor):
            return Snapshot(now).leaves != Snapshot(stand_in(before)).leaves
        if isinstance(before, list | dict | set | collections.deque) and len(before) != len(now):
            return type(now) is type(before)
        if isinstance(before, list):
            return any(self._differs(*pair, own) for pair in zip(before, now, strict=True))
        if before is None or type(before) in (bool, int, float, str):
            return now is not before and (type(now) is not type(before) or now != before)
        return False


def _home(value: Any) -> str:
    return (value if isinstance(value, type) else type(value)).__module__
