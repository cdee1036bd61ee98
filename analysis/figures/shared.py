"""What it costs to share one setting among functions."""

from collections.abc import Sequence
from functools import partial

from matplotlib.figure import Figure

from ..record import Record
from ..stats.tuned import APART, TUNED, Tuned
from ..text.shared import SCORE_NOTE
from .comparison import name_rows, row_layout
from .lettering import fit
from .picture import Drawing, Picture
from .sheet import label_axes, open_sheet
from .styles import Style, optimizer_styles, sample_line
from .target import AxesLike, Target, WidthLike, panel_limit, target

Findings = Sequence[tuple[Tuned, Record]]
_MOST_PANELS, _MOST_ROWS = 5, 40
_DOT: Style = {"linestyle": "", "marker": "o", "markersize": 4.5, "zorder": 4, "clip_on": False}
_RING: Style = _DOT | {"markerfacecolor": "white", "markersize": 7.5, "zorder": 3}


def plot_sharing(findings: Findings, *, ax: AxesLike = None, width: WidthLike = None) -> Figure:
    """Draw each optimizer's score on each function, shared and tuned apart."""
    return _draw(findings, target(ax, width)).figure


def sharing_picture(findings: Findings) -> Picture:
    return Picture("sharing", None, "What sharing costs", SCORE_NOTE, partial(_draw, findings))


def _draw(findings: Findings, ax: Target = None) -> Drawing:
    overall, styles = findings[0][0].overall, optimizer_styles(findings[0][1])
    if overall is None:
        raise ValueError("each function was tuned apart; tune with shared=True")
    names = overall["optimizer"].tolist()[: min(_MOST_PANELS, panel_limit(ax, _MOST_PANELS))]
    shown = [tuned for tuned, _ in findings][:_MOST_ROWS]
    labels, layout = row_layout(ax, [tuned.function for tuned in shown], len(names), 1.7)
    legend = [
        sample_line(_DOT | {"color": "#666666"}, "one shared setting"),
        sample_line(_RING | {"color": "#666666"}, "tuned apart"),
    ]
    cut = f" the {len(names)} best" * (len(names) < len(overall))
    cut += f" (first {_MOST_ROWS} functions)" * (len(findings) > _MOST_ROWS)
    sheet = open_sheet(ax, layout, f"What sharing a setting costs{cut}", legend)
    for axes, name in zip(sheet.axes, names, strict=True):
        shared, apart = (
            [tuned.of_kind(kind).set_index("optimizer")["score"][name] for tuned in shown]
            for kind in (TUNED, APART)
        )
        places, colour = range(len(shown)), styles[name]["color"]
        axes.hlines(places, shared, apart, color=colour, linewidth=1.4)
        axes.plot(shared, places, color=colour, label="shared", **_DOT)
        axes.plot(apart, places, color=colour, label="apart", **_RING)
        axes.set_xlim(-0.08, 1.08)
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        name_rows(axes, labels, sheet.axes[0])
        label_axes(axes, "score", title=fit(name, axes.bbox.width / sheet.figure.dpi), ruled=True)
    return Drawing(sheet.figure)
