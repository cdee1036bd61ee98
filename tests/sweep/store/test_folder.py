"""No use of --out or --overwrite may cost anyone a file that the product did not write."""

import json
import shutil
import zlib
from pathlib import Path

import pytest

import sweep
from sweep.store.format import FORMAT
from tests.sweep import processes as p
from tests.sweep.processes import SMALL

OTHER = SMALL | {"steps": 21}
TABLES = {"tables": "md"}  # published as figures are, and far quicker
OVERWRITE = pytest.mark.parametrize("overwrite", ["", " --overwrite"])


def plant(*names, text="mine"):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def edit_manifest(**changes):
    manifest = json.loads(Path("out/study.json").read_text())
    Path("out/study.json").write_text(json.dumps(manifest | changes))


def assert_refused(cli, command, cause):
    before = p.files_in(".")
    printed = cli(command)
    assert printed.status == 2 and cause in printed.err
    assert p.files_in(".") == before


@OVERWRITE
@pytest.mark.parametrize(
    "name", ["notes.txt", "report.html", "summary.csv", "runs/a.parquet", "figures/basins.png"]
)
def test_a_folder_with_other_contents_is_refused(cli, name, overwrite):
    plant(f"out/{name}")
    assert_refused(cli, p.flags(SMALL, out="out") + overwrite, "did not write")


@OVERWRITE
@pytest.mark.parametrize(
    "text", ["", "[1]", '{"files": {"study.json": []}}', '{"product": "basinsweep", "format": 1}']
)
def test_someone_elses_study_json_is_refused(cli, text, overwrite):
    plant("out/study.json", text=text)
    assert_refused(cli, p.flags(SMALL, out="out") + overwrite, "not written by basinsweep")


@pytest.mark.parametrize("out", [".", "notes.txt", "notes.txt/in", "link", "dangling", "new/.."])
def test_out_naming_something_else_is_refused(cli, out):
    plant("notes.txt", "mine/summary.csv")
    Path("link").symlink_to("mine")
    Path("dangling").symlink_to("nowhere")
    assert_refused(cli, p.flags(SMALL, out=out, overwrite=True), "--out")


def test_an_empty_working_folder_can_be_out():
    p.store(SMALL, ".")
    p.store(OTHER, ".", overwrite=True)
    p.assert_unbroken(OTHER, ".")


def test_overwrite_removes_all_that_is_ours_and_nothing_else():
    p.store(SMALL, no_plots=False, **TABLES)
    mine = ["notes.txt", "runs/mine.parquet", "figures/mine.png", "data/mine.csv", "tallies/1.npz"]
    mine.append(f"runs/{p.parts()[0].stem} copy.parquet")
    plant(*(f"out/{name}" for name in mine))
    p.store(OTHER, overwrite=True)
    p.store(OTHER, "fresh")
    after, fresh = p.files_in("out"), p.files_in("fresh")
    assert after == fresh | dict.fromkeys(mine, b"mine")


@pytest.mark.parametrize("study", [SMALL, OTHER], ids=["again", "overwritten"])
def test_edited_outputs_are_left_alone(study):
    p.store(SMALL, no_plots=False)
    edited = [Path("out/summary.csv"), Path("out/report.html"), min(Path("out/figures").iterdir())]
    plant(*edited)
    with pytest.warns(UserWarning, match="left alone") as caught:
        p.store(study, no_plots=False, overwrite=study is OTHER)
    for path in edited:
        assert path.read_text() == "mine"
        assert any(str(path) in str(warning.message) for warning in caught)


def test_a_users_report_is_not_replaced_by_the_first_one_drawn(cli):
    p.store(SMALL)
    plant("out/report.html")
    assert "left alone" in cli("report out --overwrite").err
    assert Path("out/report.html").read_text() == "mine"


@pytest.mark.parametrize("study", [SMALL, OTHER], ids=["again", "overwritten"])
def test_edited_data_is_moved_aside(study):
    p.store(SMALL)
    plant(p.parts()[0], "out/data/summary.parquet")
    plant("out/set-aside/1-summary.parquet", text="earlier")
    with pytest.warns(UserWarning, match="set-aside"):
        p.store(study, overwrite=study is OTHER)
    assert sorted(p.files_in("out/set-aside").values()) == [b"earlier", b"mine", b"mine"]
    p.assert_unbroken(study)


@pytest.mark.filterwarnings("ignore:.*left alone")
def test_a_users_file_where_data_belongs_leaves_the_result_unfinished():
    p.store(SMALL)
    plant("out/data/paths.parquet")
    with pytest.raises(ValueError, match="in the way"):
        p.store({"func": "booth", "start": (1, 1), "steps": 20}, overwrite=True)
    assert Path("out/data/paths.parquet").read_text() == "mine"
    assert not sweep.load("out").finished


@pytest.mark.parametrize("name", ["summary.csv", "tables"])
def test_a_linked_output_and_its_target_survive(name):
    p.store(SMALL, **TABLES)
    Path("kept").mkdir()
    Path("out", name).rename(Path("kept", name))
    Path("out", name).symlink_to(Path("../kept", name))
    before = p.files_in("kept")
    with pytest.warns(UserWarning, match="left alone"):
        p.store(OTHER, overwrite=True, tables="md,csv")
    assert p.files_in("kept") == before and Path("out", name).is_symlink()


@pytest.mark.parametrize("name", ["runs", "data", "study.json"])
def test_linked_data_can_be_read_but_not_overwritten(cli, name):
    expected = p.store(SMALL).runs
    shutil.move(f"out/{name}", "kept")
    Path("out", name).symlink_to("../kept")
    assert_refused(cli, p.flags(OTHER, out="out", overwrite=True), "--out")
    p.assert_same_bits(sweep.load("out").runs, expected)
    assert len(sweep.load("out").summary) == 2


@pytest.mark.parametrize("name", ["../notes.txt", "data/../../notes.txt", "{}/notes.txt"])
def test_a_manifest_cannot_claim_files_outside_its_folder(cli, name):
    p.store(SMALL)
    plant("notes.txt")
    edit_manifest(files={name.format(Path.cwd()): [f"{zlib.crc32(b'mine'):08x}"]})
    assert_refused(cli, p.flags(OTHER, out="out", overwrite=True), "damaged")


def test_a_later_format_is_neither_read_nor_overwritten(cli):
    p.store(SMALL)
    edit_manifest(format=FORMAT + 1, files=None)
    for command in ("report out", p.flags(SMALL, out="out", overwrite=True)):
        assert_refused(cli, command, "Upgrade")


def test_a_batch_folder_is_as_safe(cli):
    studies = '[[study]]\nname = "a"\n[[study]]\nname = "b"\nlr = 0.02\n'
    plant("batch.toml", text=f'func = "booth"\nopt = "sgd"\ngrid = 4\nsteps = 20\n{studies}')
    command = "run batch.toml --no-plots --tables md --out "
    plant("mine/report.html")
    assert_refused(cli, command + "mine --overwrite", "did not write")
    assert cli(command + "out").status == 0
    mine = ["out/notes.txt", "out/tables/mine.md", "out/a/notes.txt", "out/c/study.json"]
    plant(*mine)
    assert_refused(cli, command + "out --steps 21", "different study")
    assert_refused(cli, p.flags(SMALL, out="out"), "different study")
    assert cli(command + "out --steps 21 --overwrite").status == 0
    p.store(SMALL, overwrite=True)
    assert [Path(name).read_text() for name in mine] == ["mine"] * 4
    p.assert_unbroken(SMALL | {"opt": "sgd", "steps": 21}, "out/a")
