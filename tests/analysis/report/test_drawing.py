import sweep
from sweep.analysis import write_report
from sweep.analysis.report import drawing


def test_other_processes_draw_the_same_bytes(tmp_path, monkeypatch):
    options = {"func": "booth,sphere", "opt": "sgd", "start": (1, 2), "steps": 9}
    record = sweep.run(**options, out=tmp_path / "study", no_plots=True).record
    alone = write_report(record, tmp_path / "a.html")[-1]
    monkeypatch.setattr(drawing, "PICTURES_A_PROCESS", 1)
    monkeypatch.setattr(drawing, "function_pictures", None)  # so only a new process can draw them
    assert write_report(record, tmp_path / "b.html", jobs=2)[-1].read_bytes() == alone.read_bytes()
