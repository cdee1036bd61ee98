"""``--paired lr,beta1``: axes that advance together instead of crossing."""

from collections.abc import Collection, Mapping, Sequence

from ..kernels import InputError, suggestion
from ..options.declarations import flag, owner_key

Groups = Sequence[tuple[str, ...]]


def groups_of(lengths: Mapping[str, int], paired: Groups, owner: str) -> list[tuple[str, ...]]:
    """One owner's axes of these lengths, each alone or with those that it is paired with."""
    group_of: dict[str, tuple[str, ...]] = {}
    for keys in paired:
        group = tuple(n for n in lengths if n in keys or f"{owner_key(owner)}.{n}" in keys)
        if len({lengths[name] for name in group}) > 1:
            counts = " and ".join(f"{name} has {lengths[name]:,}" for name in group)
            raise InputError(f"--paired: for {owner}, {counts} values. Give each as many.")
        if len(group) > 1 and (again := [name for name in group if name in group_of]):
            raise InputError(f"--paired: {again[0]} is in two groups. Join them into one.")
        group_of |= dict.fromkeys(group * (len(group) > 1), group)
    return list(dict.fromkeys(group_of.get(name, (name,)) for name in lengths))


def check_paired(paired: Groups, owners: Mapping[tuple[str, str], Collection[str]]) -> None:
    """``owners`` has the axes that were given to each function and optimizer, by kind and name."""
    known = [
        {*names, *(f"{owner_key(owner)}.{name}" for name in names if kind == "optimizer")}
        for (kind, owner), names in owners.items()
    ]
    for keys in paired:
        for key in keys:
            if key in ("x", "y"):
                raise InputError("--paired: starts are not paired. Give each with --start X,Y.")
            if not any(key in own for own in known):
                hint = suggestion(key, sorted(set().union(*known)))
                hint = hint or f" Add {flag(key)} with a list of them."
                raise InputError(f"--paired: {key} is given no values.{hint}")
        for key in keys:
            if not any(key in own and len(own & set(keys)) > 1 for own in known):
                raise InputError(
                    f"--paired: nothing that takes {key} takes another of {', '.join(keys)}. Pair "
                    "an optimizer's parameters, or a function's lists; for a pair across the two, "
                    "write a [[study]] for each value."
                )
