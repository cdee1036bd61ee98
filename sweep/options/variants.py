"""Named variants of an optimizer: ``opt={"no momentum": {"base": "adam", "beta1": 0}}``."""

from collections.abc import Mapping
from typing import Any

from ..kernels import InputError
from . import values
from .axes import read_axis
from .declarations import DECLARED, Variant, blaming, flag, owner_key


def bases_in(given: Mapping[str, Any]) -> dict[str, Any]:
    """By keys such as ``no-momentum.base``. A number there is for a rule's own ``base``."""
    return {key: given[key] for key in given if key.endswith(".base") and not _is_axis(given[key])}


def _is_axis(value: Any) -> bool:
    try:
        read_axis(value)
    except InputError:
        return False
    return True


def _base_key(item: Any) -> str | None:
    return f"{owner_key(item)}.base" if isinstance(item, str) else None


def listed_optimizers(given: Mapping[str, Any]) -> list[Any]:
    """The items of ``opt``. A variant's name that is given alone may hold commas."""
    bases, items = bases_in(given), list[Any]()
    for item in values.listed(given.get("opt", ())):
        items += [item] if _base_key(item) in bases else values.comma_list(item)
    return items


def chosen_bases(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the variants that ``opt`` names, or with no ``opt``, of all."""
    named = set(map(_base_key, listed_optimizers(given)))
    return {key: base for key, base in bases_in(given).items() if key in named or not named}


def with_variants(given: Mapping[str, Any]) -> dict[str, Any]:
    """With each ``NAME.base`` made a ``Variant`` in ``opt``: in its name's place, or else last."""
    if not (bases := bases_in(given)):
        return dict(given)
    chosen = listed_optimizers(given)
    for key, base in bases.items():
        names = [item for item in chosen if _base_key(item) == key]
        if len(set(names)) > 1:
            raise InputError(
                f"--opt: {names[0]!r} and {names[-1]!r} are one name, since names ignore case, "
                "spaces, -, _ and =. Rename one."
            )
        with blaming(flag(key)):
            variant = _variant(names[0] if names else key.removesuffix(".base"), base)
        chosen = [variant if _base_key(item) == key else item for item in chosen]
        chosen += [variant] * (not names)
    return {key: given[key] for key in given if key not in bases} | {"opt": chosen}


def _variant(name: str, base: Any) -> Variant:
    name = values.text(name)
    if not name.isprintable() or name.startswith("--"):
        raise InputError(f"the name {name!r} could not be typed. Drop breaks and a leading --.")
    base, *more = DECLARED["opt"].read(base)
    if more or (isinstance(base, str) and owner_key(base) == "all"):
        raise InputError("a variant has one base. Name one optimizer.")
    return Variant(name, base)
