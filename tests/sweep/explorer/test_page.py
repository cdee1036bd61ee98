"""The page in a real browser, driven by pointer and keyboard, against ``sweep.run``."""

import base64
import io
from urllib.parse import parse_qs

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

import sweep
from sweep.analysis.figures.raster import CellImage
from sweep.kernels import STATUSES
from tests.sweep.explorer.views import maps_of, run_command

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def explorer():
    @sweep.function(name=HOSTILE, box="-1:1", optimum=(0, 0), minimum=0)
    def bowl(x, y):
        return x**2 + y**2

    with sweep.explore(func=["himmelblau", bowl], opt="sgdm,adam", steps=200, no_browser=True) as e:
        yield e


class Tab:
    def __init__(self, page):
        self.page = page

    def settle(self):
        self.page.wait_for_selector("body[data-state=done]")

    def place(self, across, up, number=0):
        box = self.page.locator(".map").nth(number).bounding_box()
        return box["x"] + across * box["width"], box["y"] + (1 - up) * box["height"]

    def enter(self, field, text):
        self.page.locator(f"[id='{field}']").click(click_count=3)
        self.page.keyboard.type(text + "\n")

    def range(self, side):
        return [float(self.page.input_value(f"#{side}-{end}")) for end in ("low", "high")]

    def mistake(self, field):
        return self.page.locator(f".mistake[data-field='{field}']").inner_text()

    def pixels(self):
        """Each map as it is on the screen, with its lowest row first."""
        self.settle()
        data = self.page.evaluate("document.getElementById('maps').toDataURL()").partition(",")[2]
        canvas = np.array(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB"))
        boxes = self.page.locator(".map").evaluate_all(
            "maps => maps.map((map) => [map.offsetLeft, map.offsetTop, map.offsetWidth])"
        )
        return [canvas[y : y + side, x : x + side][::-1] for x, y, side in boxes]

    def result(self):
        self.settle()
        self.page.get_by_text("Copy command").click()
        self.page.get_by_text("Copied").wait_for()
        return run_command(self.page.evaluate("navigator.clipboard.readText()"))


@pytest.fixture
def open_tab(browser, explorer):
    """Afterwards it checks that the pages fetched nothing from elsewhere and raised nothing."""
    permissions, faults = ["clipboard-read", "clipboard-write"], []
    context = browser.new_context(viewport={"width": 900, "height": 560}, permissions=permissions)
    context.set_default_timeout(60_000)
    context.on("console", lambda message: faults.append(message.text))
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    context.on("request", lambda r: r.url.startswith(explorer.address) or faults.append(r.url))

    def opened(view=""):
        tab = Tab(context.new_page())
        tab.page.goto(f"{explorer.address}#{view}")
        tab.settle()
        return tab

    yield opened
    context.close()
    assert faults == []


def drawn(figure):
    return [image.get_array()[..., :3] for image in figure.findobj(CellImage)]


def test_after_zooming_and_panning_every_pixel_is_that_of_the_report(open_tab):
    tab = open_tab("across=x:-5:5&up=y:-5:5&picked=3,2")
    mouse, width = tab.page.mouse, tab.place(1, 0)[0] - tab.place(0, 0)[0]
    mouse.move(*tab.place(0.5, 0.5, 1))
    mouse.wheel(0, -480)
    tab.page.wait_for_function("() => document.getElementById('x-high').value < 2")
    assert tab.range("x") == pytest.approx([-1.25, 1.25], abs=0.05)
    mouse.down()
    mouse.move(*tab.place(0.7, 0.3, 1), steps=4)
    mouse.up()
    assert tab.range("y") == pytest.approx([-0.75, 1.75], abs=0.07)
    tab.page.keyboard.press("ArrowLeft")
    assert tab.range("x") == pytest.approx([-2, 0.5], abs=0.07)
    tab.enter("value-sgdm.momentum", "0.8")
    tab.page.locator("[id='slide-adam.lr']").press("PageUp")
    shown, result = tab.pixels(), tab.result()
    assert len(result.runs) == 2 * width**2 and result.runs["momentum"].max() == 0.8
    assert result.runs["lr"].max() == float(tab.page.input_value("[id='value-adam.lr']")) > 0.2
    np.testing.assert_array_equal(shown, drawn(result.plot_basins()))
    assert len(np.unique(shown[0].reshape(-1, 3), axis=0)) > 4
    rates = [f"{100 * rate:.3g}% converged" for rate in result.summary["success_rate"]]
    for rate, panel in zip(rates, tab.page.locator(".map").all(), strict=True):
        assert rate in panel.get_attribute("aria-label")

    tab.page.get_by_role("radio", name="gap").click()
    np.testing.assert_array_equal(tab.pixels(), drawn(result.plot_distances(column="gap")))
    before = tab.pixels()
    tab.page.wait_for_url("**colour=gap**")
    tab.page.reload()
    np.testing.assert_array_equal(tab.pixels(), before)

    with tab.page.expect_download() as download:
        tab.page.get_by_text("Save picture").click()
    saved = np.array(Image.open(download.value.path()).convert("RGB"))
    assert download.value.suggested_filename == "himmelblau.png"
    assert before[1][20].tobytes() in saved.tobytes()


def test_a_stability_map_and_the_run_under_the_pointer(open_tab):
    tab = open_tab("opt=sgdm&colour=status&cells=64")
    tab.page.mouse.click(*tab.place(0.9, 0.2))
    tab.settle()
    tab.page.select_option("#x-name", "lr")
    tab.page.select_option("#y-name", "momentum")
    tab.enter("x-low", "1e-4")
    tab.enter("x-high", "0.1")
    (shown,), runs = tab.pixels(), tab.result().runs
    assert runs[["start_x", "start_y"]].iloc[0].tolist() == pytest.approx([4, -3], abs=0.2)
    (cells,) = maps_of(runs, "lr", "momentum")
    middles = ((np.arange(64) + 0.5) * len(shown) / 64).astype(int)
    black = (shown[np.ix_(middles, middles)] == to_rgb("black")).all(axis=-1)
    diverged = cells["status"] == STATUSES.index("diverged")
    assert 0.1 < diverged.mean() < 0.9 and (black != diverged).sum() <= 16  # under the picked mark

    for column, row in (30, 40), (62, 3):
        tab.page.mouse.move(*tab.place((column + 0.5) / 64, (row + 0.5) / 64))
        run = {name: values[row, column] for name, values in cells.items()}
        tab.page.locator("#tip").get_by_text(repr(float(run["lr"])), exact=True).wait_for()
        names, texts = (tab.page.locator(f"#tip {tag}").all_inner_texts() for tag in ("dt", "dd"))
        tip = dict(zip(names, texts, strict=True))
        assert (float(tip["momentum"]), tip["status"]) == (run["momentum"], STATUSES[run["status"]])
        assert float(tip.get("final gap", "inf")) == pytest.approx(run["gap"], rel=1e-5, abs=0)
    tab.page.mouse.down()
    tab.page.mouse.up()
    tab.page.wait_for_url(f"**picked={run['lr']},{run['momentum']}**")
    tab.settle()
    label = tab.page.get_attribute("#paths", "aria-label")
    assert label.startswith("sgdm: diverged")


def test_zoom_ends_at_the_limit_of_float64_while_another_tab_stays_put(open_tab):
    other = open_tab("cells=64")
    before, tab = (
        other.pixels(),
        open_tab("opt=adam&cells=64&across=x:2:2.00001&up=y:-3.5:-3.49999"),
    )
    tab.page.locator(".map").focus()
    for _ in range(30):
        tab.page.keyboard.press("+")
    runs = tab.result().runs
    assert "limit of float64" in tab.mistake("")
    assert runs["start_x"].nunique() == runs["start_y"].nunique() == 64
    assert np.ptp(runs["start_y"]) < 2 * 64 * np.spacing(3.5)
    tab.page.locator(".map").press("0")
    tab.settle()
    assert tab.range("x") == [-5, 5] and not tab.mistake("")
    np.testing.assert_array_equal(other.pixels(), before)


def test_a_mistake_shows_beside_its_field_and_keeps_the_map(open_tab):
    tab = open_tab("cells=64")
    before = tab.pixels()
    for field, key, text, message in [
        ("func", "func", HOSTILE + "+", HOSTILE),
        ("value-adam.beta1", "adam.beta1", "1.5", "out of range for adam"),
        ("value-steps", "steps", "many", "not a number"),
        ("x-low", "x", "7", "must be above"),
    ]:
        tab.enter(field, text)
        tab.page.locator(f".mistake[data-field='{key}']", has_text=message).wait_for()
        np.testing.assert_array_equal(tab.pixels(), before)
    tab.enter("x-high", "9")
    assert tab.page.input_value("[id='value-adam.beta1']") == "0.9"
    assert tab.result().runs["start_x"].between(7, 9).all() and not tab.mistake("x")

    tab.page.select_option("#functions", HOSTILE)
    tab.settle()
    assert tab.page.inner_text("h1") == HOSTILE and tab.range("x") == [-1, 1]
    tab.page.get_by_label("Remove sgdm").click()
    tab.settle()
    tab.enter("func", "x^2 + 2y^2")
    tab.settle()
    tab.page.select_option("#add", "sgdm")
    summary = tab.result().summary
    assert summary["optimizer"].tolist() == ["adam", "sgdm"]
    assert set(summary["function"]) == {"x^2 + 2y^2"} and not tab.mistake("func")
    tab.page.wait_for_url("**opt=adam,sgdm**")
    assert parse_qs(tab.page.url.partition("#")[2])["func"] == ["x^2 + 2y^2"]


def test_an_address_that_was_spoilt_opens_the_first_view(open_tab):
    for view, message in (
        ("opt=mine.py:Rule", "unknown optimizer"),
        ("across=x:3:4&up=y:0:1&adam.lr=fast", "not a number"),
    ):
        tab = open_tab(view + "&cells=64")
        assert tab.range("x") == [-5, 5] and message in "".join(map(tab.mistake, ("", "adam.lr")))
