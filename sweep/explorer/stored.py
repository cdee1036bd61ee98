"""The options of a stored study. It may come from anyone, so none of the code it names is run."""

from pathlib import Path
from typing import Any

from ..kernels import InputError
from ..options.addresses import untrusted_in
from ..options.declarations import DECLARED, Options, flag, flattened, from_words, key_of
from ..options.parsing import read_options
from ..options.studyfile import Layer
from ..options.variants import bases_in, chosen_bases
from ..results.contents import Contents, open_contents


def stored_options(path: Path, given: dict[str, Any]) -> tuple[Options, dict[str, float]]:
    """With ``given`` on top; and the best value of each swept parameter, as in "adam.lr"."""
    contents = open_contents(path)
    words = flattened(from_words(contents.words()))
    stored = {key: words[key] for key in words if key not in DECLARED or DECLARED[key].write}
    if stored.pop("plugin", None) and not given.keys() & {"plugin", "func", "opt"}:
        raise InputError(f"{path} was run with code of your own. Give it again with --plugin.")
    used = chosen_bases(stored | given)
    stored = {key: stored[key] for key in stored if key in used or key not in bases_in(stored)}
    for key in ({"opt", *used} & stored.keys()) - given.keys():
        if address := untrusted_in({key: stored[key]}):
            raise InputError(
                f"{path} was run with {address.home}:{address.name}, and a stored result's code "
                f"runs only if you name it. Give {flag(key)} again."
            )
    if given.keys() & {"func", "opt"}:  # stored axes may have nothing left to apply to
        chosen = Layer(str(path), stored | given, {})
        stored = {key: stored[key] for key in stored if key in DECLARED or chosen.takes(key)}
    layer = Layer(str(path), stored, {key: key for key in map(flag, stored)})
    options = read_options(layer.under(typed := Layer("", given, {})).given)
    best = _best(contents) if contents.read_summary else {}
    return options, {key: best[key] for key in best if not typed.displaces(key_of(key))}


def _best(contents: Contents) -> dict[str, float]:
    study, summary = contents.plan.study, contents.summary
    rows = summary[summary["function"] == study.functions[0].name].sort_values("rank")
    best = rows.drop_duplicates("optimizer").set_index("optimizer")
    return {
        f"{optimizer.name}.{name}": float(best[name][optimizer.name])
        for optimizer in study.optimizers
        for name in optimizer.swept
    }
