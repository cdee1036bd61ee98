"""The studies that one command names: all are checked, and then each is run and drawn."""

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..kernels import InputError
from ..options import values
from ..options.declarations import Options
from ..options.parsing import read_options
from ..options.studyfile import read_study_file
from ..store.folder import MERGED, check_claim, claim
from ..store.format import digest_of
from ..store.resources import check_together
from .preparation import RESULTS, Prepared, dry_run, folder_name, prepare

if TYPE_CHECKING:
    from .contents import Contents


def prepare_studies(
    file: str | os.PathLike[str] | None,
    given: Mapping[str, Any],
    *,
    stored: bool = False,
    traced: bool = False,
) -> list[Prepared]:
    if file is None:
        return [prepare(read_options(given), stored=stored, traced=traced)]
    path = values.path(file)
    if path.suffix.lower() != ".toml" and not path.is_file():
        mend = "To redraw a result, use report" if path.is_dir() else "A function goes in --func"
        raise InputError(f"{path} is not a study file. {mend}.")
    layers = read_study_file(path, given)
    outs = Counter(values.path(layer.given["out"]) for layer in layers if "out" in layer.given)
    names = Counter(str(layer.given.get("name")) for layer in layers)
    shared_out = next((out for out, count in outs.most_common(1) if count > 1), None)
    studies = []
    for number, layer in enumerate(layers, 1):
        with layer.blamed():
            options = read_options(layer.given)
            if options.name and names[options.name] > 1:
                options = dataclasses.replace(options, name=f"{options.name}-{number}")
            if shared_out and options.out == shared_out:
                options = _inside(options, number)
            studies.append(prepare(options, stored=stored, traced=traced))
    folders = [study.out.resolve() for study in studies if study.out and study.options.out]
    if len(set(folders)) < len(folders):
        raise InputError(f"{path}: two studies share a folder. Give each its own name or out.")
    check_together([(study.needs, study.out) for study in studies])
    if len(studies) == 1 or not all(study.out for study in studies):
        return studies
    digest = digest_of([study.fingerprint for study in studies])
    out = shared_out or RESULTS / folder_name([path.stem], digest)
    check_claim(out, MERGED["fingerprint"], studies[0].options.overwrite)
    return [dataclasses.replace(study, merged_out=out) for study in studies]


def _inside(options: Options, number: int) -> Options:
    """A study's own folder within the batch's."""
    assert options.out is not None
    name = options.name or f"study-{number}"
    folder = folder_name([name], digest_of(name))
    plain = folder.rpartition("-")[0] == name and name not in ("figures", "tables", "runs", "data")
    return dataclasses.replace(options, name=name, out=options.out / (name if plain else folder))


def run_studies(
    studies: Sequence[Prepared],
    before: Callable[[Prepared], None] = lambda _: None,
    after: "Callable[[Contents], None]" = lambda _: None,
    animate: bool = False,
) -> "list[Contents]":
    """Nothing in a dry run. ``after`` sees a study before its figures are drawn."""
    if dry_run(studies):
        return []
    from .publishing import publish, publish_merged  # these load pandas
    from .running import run_study

    options, merged_out, done = studies[0].options, studies[0].merged_out, []
    if merged_out:
        with claim(merged_out, MERGED, options.overwrite) as folder:
            folder.note(finished=False)  # marks the folder as ours before studies appear in it
    for prepared in studies:
        before(prepared)
        done.append(run_study(prepared))
        after(done[-1])
        publish(done[-1], prepared.options, animate)
    if merged_out:
        publish_merged(done, merged_out, options)
    return done
