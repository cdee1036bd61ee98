"""Show the options as a function's keywords, to ``help`` and to editors."""

import inspect
import os
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

from .declarations import DECLARED, Options

File = str | os.PathLike[str]
Own = ParamSpec("Own")
Returned = TypeVar("Returned", covariant=True)


class Command(Protocol[Returned, Own]):
    """For editors, which run no code. A test keeps these keywords equal to ``Options``."""

    @overload
    def __call__(
        self, file: File | None = None, /, *,
        func: Any = ..., opt: Any = ..., grid: Any = ..., start: Any = ..., x: Any = ...,
        y: Any = ..., random: Any = ..., seed: Any = ..., repeats: Any = ...,
        first_repeat: Any = ..., batch: Any = ..., first_start: Any = ...,
        plane: Any = ..., through: Any = ..., box: Any = ...,
        domain: Any = ..., optimum: Any = ..., dim: Any = ..., steps: Any = ..., success: Any = ...,
        tol: Any = ..., paired: Any = ...,
        schedule: Any = ..., warmup: Any = ..., project: Any = ...,
        dtype: Any = ..., plugin: Any = ..., jobs: Any = ..., scheduler: Any = ..., name: Any = ...,
        out: Any = ..., overwrite: Any = ..., summary_only: Any = ..., no_plots: Any = ...,
        figures: Any = ..., tables: Any = ..., dry_run: Any = ..., quiet: Any = ..., **axes: Any,
    ) -> Returned: ...  # fmt: skip
    @overload
    def __call__(self, *args: Own.args, **own: Own.kwargs) -> Returned: ...


def takes_options(function: Callable[Own, Returned]) -> Command[Returned, Own]:
    """Spell out ``**options`` in the function's signature and docstring."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    keywords = [
        inspect.Parameter(name, rest.KEYWORD_ONLY, default=None if default == () else default)
        for name, default in ((name, getattr(Options, name)) for name in DECLARED)
    ]
    axes = rest.replace(name="axes")
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *keywords, axes])
    lines = [f"    {name}: {item.help}" for name, item in DECLARED.items()]
    lines.append('    **axes: Any parameter of an optimizer, such as lr="1e-4:1:log25".')
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Keyword Args:", *lines])
    return cast(Command[Returned, Own], function)
