"""The studies that one request names, all checked before any of them runs."""

import dataclasses
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..kernels import InputError
from ..options import values
from ..options.declarations import Options
from ..options.parsing import read_options
from ..options.studyfile import read_study_file
from ..store.folder import MERGED, check_claim
from ..store.format import digest_of
from ..study.estimate import check_together
from .preparation import RESULTS, Prepared, folder_name, prepare


@dataclass(frozen=True)
class Request:
    studies: Sequence[Prepared]
    merged_out: Path | None  # where several stored studies share a report

    @property
    def dry_run(self) -> bool:
        return any(study.options.dry_run for study in self.studies)

    def estimates(self) -> str:
        return "\n\n".join(
            "\n".join(study.described(with_estimates=True)) for study in self.studies
        )


def prepare_request(
    file: str | os.PathLike[str] | None,
    given: Mapping[str, Any],
    *,
    stored: bool = False,
    traced: bool = False,
) -> Request:
    if file is None:
        return Request([prepare(read_options(given), stored=stored, traced=traced)], None)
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
    if len(studies) == 1 or not all(study.stored for study in studies):
        return Request(studies, None)
    digest = digest_of([study.fingerprint for study in studies])
    out = shared_out or RESULTS / folder_name([path.stem], digest)
    check_claim(out, MERGED["fingerprint"], studies[0].options.overwrite)
    return Request(studies, out)


def _inside(options: Options, number: int) -> Options:
    """A study's own folder within the batch's."""
    assert options.out is not None
    name = options.name or f"study-{number}"
    folder = folder_name([name], digest_of(name))
    plain = folder.rpartition("-")[0] == name and name not in ("figures", "tables", "runs", "data")
    return dataclasses.replace(options, name=name, out=options.out / (name if plain else folder))
