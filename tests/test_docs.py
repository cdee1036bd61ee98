"""The manual's commands and examples run as written, and its links and tables are whole."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest

import sweep
from sweep.cli.commands import group
from sweep.kernels import FUNCTIONS, OPTIMIZERS
from sweep.options.declarations import COMMAND_OPTIONS, DECLARED, MODIFIER_AXES, flag

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: page.read_text(encoding="utf-8")
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))
}
STEPS = re.compile(
    r"```python\n(?P<code>.*?)```|^ *(?P<command>python -m sweep [^\n]*)", re.S | re.M
)
# These have tests of their own, or need a cluster.
NOT_RUN = re.compile(
    r"explore|reproduce|clear-cache|SLURMCluster|--scheduler|--plugin|dmadam_torch|@sweep\."
)
DRY_RUN = re.compile(r"tune --func bukin|--grid \d{4}")


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if STEPS.search(text)])
def test_commands_and_examples_run_in_order(name, cli):
    for library in ("optax", "torch") if name == "importing.md" else ():
        pytest.importorskip(library)
    matplotlib.use("agg")
    shutil.copytree(ROOT / "examples", "examples")
    if "results/big" in PAGES[name]:
        sweep.run(func="bukin", opt="adam", grid=2, out="results/big", no_plots=True)
    namespace = {}
    for step in STEPS.finditer(PAGES[name]):
        code, command = step["code"], step["command"]
        if NOT_RUN.search(step[0]):
            continue
        if code:
            exec(code, namespace)
        else:
            brief = "--dry-run" if DRY_RUN.search(command) else "--no-plots"
            brief = "report" if " report " in command else brief  # it has neither flag
            printed = cli(command if brief in shlex.split(command) else f"{command} {brief}")
            assert printed.status == 0, (command, printed.err)


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    folder = ROOT if (ROOT / name).exists() else ROOT / "docs"
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[name]):
        target = folder / (file or name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_name_is_in_the_manual():
    result = sweep.run(func="x^2", opt="sgd", grid=2, steps=20)
    parameters = {name for rule in OPTIMIZERS.values() for name in rule.parameters}
    expected = {
        "README.md": [f"docs/{name}" for name in PAGES if not (ROOT / name).exists()],
        "options.md": [*group.commands, *map(flag, (*DECLARED, *MODIFIER_AXES))],
        "functions.md": FUNCTIONS,
        "optimizers.md": [*OPTIMIZERS, *parameters],
        "definitions.md": {*result.runs, *result.summary} - parameters,
        "tuning.md": [flag(key) for key, command in COMMAND_OPTIONS.items() if command == "tune"],
    }
    for page, names in expected.items():
        assert [name for name in names if not re.search(rf"[`(]{name}\b", PAGES[page])] == []
