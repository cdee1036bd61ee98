import html
import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from sweep.analysis import Section, Table, summary_html, write_report
from sweep.analysis.figures.heatmap import draw_heatmap
from sweep.analysis.figures.panels import Panel, draw_panels
from sweep.analysis.figures.picture import Drawing, HoverMap, Picture
from sweep.analysis.figures.scales import Cells
from sweep.analysis.report import page as report_page
from sweep.analysis.report.hover import HoverData
from sweep.analysis.report.images import embed
from tests.analysis.records import all_diverged, function_info, make_record, optimizer_info

HOSTILE = "=../</script><script>alert(1)</script><!-- $a_b$ 5% | {{7*7}}"
# Row 0 is the bottom one.
GAPS = np.array([[0, 1.234e-300, np.inf], [-2.5, np.nan, 0.9996]])
STEPS = np.array([[0, 1599, np.nan], [7, 8, 123_456_789]])
STATUSES = np.array([["converged", "moving", "diverged"], ["stalled", HOSTILE, "moving"]])


def hover_map(label, rectangle, outcomes):
    rows, columns = next(iter(outcomes.values())).shape
    x, y = np.arange(columns) - 1.5, 10.0 ** -np.arange(rows)
    return HoverMap(rectangle, label, "x", "lr", x, y, outcomes)


def picture(stem="map", function=None, drawn=None):
    def draw():
        if drawn is not None:
            drawn.append(stem)
        outcomes = {"gap": GAPS, "steps": STEPS, "status": STATUSES}
        maps = (
            hover_map("left", (0.1, 0.1, 0.3, 0.4), outcomes),
            hover_map(HOSTILE, (0.6, 0.5, 0.3, 0.4), {"gap": GAPS[::-1]}),
        )
        return Drawing(Figure(figsize=(4, 3)), maps)

    return Picture(stem, function, HOSTILE, HOSTILE, draw)


@pytest.fixture
def blank_pictures(monkeypatch):
    def choose(record):
        return [picture(function=name) for name in record.functions]

    monkeypatch.setattr(report_page, "choose_pictures", choose)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a report, and afterwards checks that it fetched nothing and raised nothing."""
    path, page, faults = tmp_path / "report.html", browser.new_page(), []
    page.set_default_timeout(10_000)
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    local = (path.as_uri(), "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))

    def opened(records, **options):
        write_report(records, path, **options)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert faults == []


def point_at(page, image, across, down):
    """The tooltip's heading and entries at a place on an image."""
    image.scroll_into_view_if_needed()
    page.mouse.move(0, 0)
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    box = image.bounding_box()
    page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
    page.locator("#tip").wait_for()
    names, values = (page.locator(f"#tip {tag}").all_text_contents() for tag in ("dt", "dd"))
    return page.locator("#tip strong").text_content(), dict(zip(names, values, strict=True))


def test_sorting_uses_true_values(open_report):
    frame = pd.DataFrame(
        {
            "Setting": ["lr=10", "lr=0.5", "lr=0.25", "lr=2", "lr=1e-05", "lr=3"],
            "Gap": [np.inf, 1.0002, np.nan, 1.0001, -3, np.inf],
        }
    )
    page = open_report([], lead=[Section("Lead", tables=[Table("Gaps", frame)])])

    def order_after(heading):
        page.get_by_role("button", name=heading).click()
        return [text[3:] for text in page.locator("td:first-child").all_text_contents()]

    assert order_after("Gap") == ["1e-05", "2", "0.5", "10", "3", "0.25"]
    assert order_after("Gap") == ["10", "3", "0.5", "2", "1e-05", "0.25"]
    assert order_after("Setting") == ["1e-05", "0.25", "0.5", "2", "3", "10"]
    assert page.locator("th[aria-sort]").all_text_contents() == ["Setting"]


@pytest.mark.parametrize(
    "rising",
    [
        ["9 to 12", "114 to 120", "1,066 to 1,100", "12,000 to inf", "inf to inf"],
        ["0% to 3.1%", "<0.1% to 2%", "0.1% to 1%", "99.9% to 100%", ">99.9% to 100%", "100%"],
        ["-inf", "-20 to 1", "-3 to 1", "-1e-05", "0", "2e-7 to 1 (widened)", "0.5", "1e7"],
    ],
)
def test_numbers_in_text_sort_by_value(open_report, rising):
    frame = pd.DataFrame({"Steps 95%": ["", *rising[::-1]]})
    page = open_report([], lead=[Section("Lead", tables=[Table("Steps", frame)])])
    page.get_by_role("button", name="Steps 95%").click()
    assert page.locator("td").all_text_contents() == [*rising, ""]


def striped(count, low=0.0, width=1.0):
    """A picture of one map, in which a cell's colour spells out its column and its row."""
    values = low + width * (np.arange(count) + 0.5) / count
    row, column = np.indices((count, count))
    channels = [column % 256, row % 256, column // 256 * 16 + row // 256, np.full_like(row, 255)]
    outcomes = {"cell": row * count + column, "value": 1e6 + column / 1000}
    sides = Cells.of("x", values), Cells.of("y", values)
    panel = Panel("map", *sides, np.stack(channels, -1).astype(np.uint8), outcomes)
    drawing = draw_panels(None, [panel], "Stripes", [], None, 0.85)
    return Picture("map", None, "Map", "", lambda: drawing), drawing.hover[0].rectangle, values


@pytest.mark.parametrize(
    ("count", "low", "width"), [(7, -5, 10), (301, 4.5, 1e-6), (900, -5, 10)], ids=str
)
def test_the_pointer_reads_the_cell_on_the_screen(open_report, count, low, width):
    stripes, (left, top, across, down), values = striped(count, low, width)
    page = open_report([], lead=[Section("Lead", pictures=[stripes])])
    image = page.locator("img")
    image.scroll_into_view_if_needed()
    box = image.bounding_box()
    screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB")).astype(int)
    for u, v in np.random.default_rng(count).uniform(0.01, 0.99, (12, 2)):
        x = int(box["x"] + (left + u * across) * box["width"])
        y = int(box["y"] + (top + v * down) * box["height"])
        red, green, blue = screen[y, x]
        column, row = red + 256 * (blue // 16), green + 256 * (blue % 16)
        page.mouse.move(x, y)
        page.locator("#tip dd").nth(2).get_by_text(str(row * count + column), exact=True).wait_for()
        read = [float(text) for text in page.locator("#tip dd").all_text_contents()]
        assert read[:2] == pytest.approx(values[[column, row]], abs=width / count / 10, rel=0)
        assert read[3] == pytest.approx(1e6 + column / 1000, abs=1e-4, rel=0)


def test_the_marker_stands_on_the_best_setting_and_names_it(open_report):
    def outcome(function, optimizer, parameters, starts):
        return {"distance": 1.0}

    start = function_info(grid=(1, 1))
    small = make_record([start], [optimizer_info("sgdm", lr=[1, 2], momentum=[1, 2])], outcome)
    axes = {"lr": np.arange(1.0, 1501), "momentum": np.arange(1.0, 4)}
    summary = small.summary.iloc[np.zeros(4500, int)].reset_index(drop=True)
    lr, momentum = (each.ravel() for each in np.meshgrid(*axes.values(), indexing="ij"))
    miss = 1 + abs(lr - 704) + abs(momentum - 2)
    summary = summary.assign(
        setting=range(4500), lr=lr, momentum=momentum, rank=miss, median_tail_gap=miss
    )
    record = replace(small, summary=summary, optimizers={"sgdm": optimizer_info("sgdm", **axes)})
    drawing = draw_heatmap(record, start)
    x, y = drawing.figure.axes[0].transData.transform((704, 2)) / drawing.figure.bbox.size
    heatmap = Picture("heatmap", None, "Heatmap", "", lambda: drawing)
    page = open_report([], lead=[Section("Lead", pictures=[heatmap])])
    image = page.locator("img")
    read = point_at(page, image, x, 1 - y)[1]
    assert (read["lr"], read["momentum"], read["median_tail_gap"]) == ("704", "2", "1")
    assert int(point_at(page, image, x + 0.004, 1 - y)[1]["lr"]) > 704
    assert page.locator("#tip p").text_content() == "Best setting: lr=704 momentum=2"


def test_hover_shows_the_cell_under_the_pointer(open_report):
    page = open_report([], lead=[Section("Lead", pictures=[picture()])])
    image = page.locator("img")
    bottom, top = {"lr": "1"}, {"lr": "0.1"}
    for across, down, expected in [
        (0.11, 0.49, bottom | {"x": "-1.5", "gap": "0", "steps": "0", "status": "converged"}),
        (
            0.25,
            0.4,
            bottom | {"x": "-0.5", "gap": "1.23e-300", "steps": "1599", "status": "moving"},
        ),
        (0.35, 0.31, bottom | {"x": "0.5", "gap": "inf", "status": "diverged"}),
        (0.19, 0.29, top | {"x": "-1.5", "gap": "-2.5", "steps": "7", "status": "stalled"}),
        (0.21, 0.2, top | {"x": "-0.5", "steps": "8", "status": HOSTILE}),
        (0.39, 0.11, top | {"x": "0.5", "gap": "0.999", "steps": "123456789", "status": "moving"}),
    ]:
        assert point_at(page, image, across, down) == ("left", expected)
    assert point_at(page, image, 0.65, 0.85) == (HOSTILE, bottom | {"x": "-1.5", "gap": "-2.5"})
    image.hover(position={"x": 2, "y": 2})
    assert page.locator("#tip").is_hidden()


def test_a_whole_report_keeps_names_as_text(open_report, tmp_path):
    record = make_record([function_info(HOSTILE)], [optimizer_info(HOSTILE)], name=HOSTILE)
    page = open_report(record, figure_dir=tmp_path / "figures")
    assert page.title() == f"Optimizers on {HOSTILE}"
    assert page.locator("h2").all_text_contents() == ["Verdict", "Definitions", "Reproduce"]
    assert page.locator("tbody td").nth(1).text_content() == f"{HOSTILE} lr=0.1"
    assert page.locator("script").count() == 5
    assert f"numpy {np.__version__}" in page.locator("#reproduce").text_content()
    assert {path.name for path in tmp_path.iterdir()} - {"figures"} == {"report.html"}


@pytest.mark.usefixtures("blank_pictures")
def test_merged_studies_lead_with_a_leaderboard_and_keep_their_figures(open_report, tmp_path):
    unranked = make_record([function_info("saddle", np.empty((0, 2)))], read_runs=None)
    records = [make_record(), make_record(outcome=all_diverged), unranked]
    page = open_report(records, lead=[Section("Lead")], figure_dir=tmp_path / "figures")
    titles = ["Lead", "Leaderboard", "booth (example)", "booth (example) #2", "saddle"]
    assert page.locator("h2").all_text_contents()[:5] == titles
    cells = page.locator("tbody").first.locator("td").all_text_contents()
    assert cells == [titles[2], "dmadam eta0=1", "51.6%", "34.4%", titles[3], "", *["gap inf"] * 2]
    assert "not averaged" in page.locator(".verdict").first.text_content()
    # The leaderboard is on the page as a table, so its picture is only a file.
    assert (len([*(tmp_path / "figures").iterdir()]), page.locator("img").count()) == (4, 3)
    page.get_by_role("table").first.get_by_role("link", name=titles[3]).click()
    assert page.locator(":target h2").text_content() == titles[3]


def test_figures_are_drawn_once_and_every_file_is_listed(tmp_path):
    drawn = []
    lead = [Section("Lead", pictures=[picture(stem, drawn=drawn) for stem in ("a", "a", "../b")])]
    folder = tmp_path / "figures"
    files = write_report([], tmp_path / "r.html", figure_dir=folder, formats=["svg"], lead=lead)
    assert drawn == ["a", "a", "../b"]
    assert sorted(files) == sorted(path for path in tmp_path.rglob("*") if path.is_file())
    assert [path.parent for path in files] == [folder] * 3 + [tmp_path]
    assert b"<svg" in files[0].read_bytes()


def test_an_unknown_format_is_refused_before_any_write(tmp_path):
    with pytest.raises(ValueError, match="'bmp'"):
        write_report(
            make_record(), tmp_path / "r.html", figure_dir=tmp_path, formats=["png", "bmp"]
        )
    assert not [*tmp_path.iterdir()]


def test_hover_data_is_shared_and_fits_its_budget_with_every_cell():
    noise = {"gap": np.random.default_rng(0).lognormal(0, 5, (64, 64))}

    def arrays(count, budget):
        data = HoverData(count, budget)
        for _ in range(count):
            data.add([hover_map("a", (0, 0, 1, 1), noise)])
        return json.loads(data.to_json())["arrays"]

    assert arrays(2, 10**6) == arrays(1, 10**6)
    assert sum(map(len, arrays(2, 3000))) <= 3000 < sum(map(len, arrays(1, 10**6)))
    assert arrays(2, 3000) == arrays(1, 10**6)[-2:]  # both axes, whole


def test_large_images_shrink_to_the_budget_and_small_ones_are_kept():
    def png(pixels):
        file = io.BytesIO()
        Image.fromarray(pixels.astype(np.uint8)).save(file, "png")
        return file.getvalue()

    noise = png(np.random.default_rng(0).integers(256, size=(200, 800, 3)))
    pngs = [noise, png(np.zeros((50, 50, 3))), noise]
    roomy, tight = embed(pngs, 10**7), embed(pngs, 100_000)
    assert sum(len(image.address) for image in tight) <= 100_100
    assert tight[1] == roomy[1]
    assert (tight[0].width, tight[0].height) == (800, 200)


def test_a_notebook_gets_the_verdict_and_table_or_a_leaderboard():
    fragment = summary_html(make_record([function_info(HOSTILE)]))
    assert "<script" not in fragment
    assert f"The best setting on {HOSTILE} is dmadam eta0=1" in html.unescape(fragment)
    assert ">51.6%<" in fragment
    many = summary_html(make_record([function_info(name, grid=(8, 8)) for name in "abcd"]))
    assert "dmadam has the best mean place" in many


def test_the_command_is_at_the_top_and_can_be_copied(open_report):
    record = replace(make_record(read_runs=None), name="ablation", named=True)
    page = open_report(record)
    assert page.title() == "ablation: optimizers on booth"
    page.locator("header").get_by_role("button", name="Copy").click()
    page.get_by_role("button", name="Copied").wait_for()
    page.evaluate("document.body.prepend(document.createElement('textarea'))")
    page.locator("textarea").press("ControlOrMeta+V")
    assert page.locator("textarea").input_value() == record.command()


def test_a_phone_enlarges_figures_and_paper_loses_no_column(open_report):
    frame = pd.DataFrame({"Setting": ["a"]} | {f"column {n}": [n + 0.5] for n in range(40)})
    lead = Section("Lead", tables=[Table("Wide", frame)], folded=[Table("Folded", frame)])
    page = open_report([], lead=[replace(lead, pictures=[picture()])])
    assert page.get_by_role("button", name="Enlarge").is_hidden()
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator(".sideways").first.wait_for()
    page.get_by_role("button", name="Enlarge").click()
    assert page.locator("img").bounding_box()["width"] == 400
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    printed = page.locator("td[data-value]:visible")
    assert printed.all_text_contents() == [f"{n}.5" for n in range(40)] * 2
    assert (
        max(printed.evaluate_all("cells => cells.map(c => c.getBoundingClientRect().right)")) <= 700
    )
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert (page.locator("table").count(), page.locator("details[open]").count()) == (2, 0)
