"""The fractal boundary of trainability (Sohl-Dickstein 2024, arXiv:2402.06184).

python examples/fractal.py --samples 1    # seconds
python examples/fractal.py                # 272 samples: a few minutes on two cores
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

import sweep

WIDTH, STEPS, DECADES, ZOOM = 16, 500, (-3, 6), 8


def network(w0, w1, X, y):
    return np.mean((np.tanh(np.sqrt(2) * (X @ w0) / 4) @ w1 / 16 - y) ** 2)


def losses(samples, side, window=(DECADES, DECADES)):
    """The mean of each run's last losses over its first, with w0's step size along the rows."""
    generator = np.random.default_rng(0)
    X, y = generator.standard_normal((samples, WIDTH)), generator.standard_normal(samples)
    w0, w1 = generator.standard_normal((WIDTH, WIDTH)), generator.standard_normal(WIDTH)
    problem = sweep.function(network, shapes={"w0": w0.shape, "w1": w1.shape}, data=(X, y))
    sizes = {"lr_w0": np.logspace(*window[0], side), "lr_w1": np.logspace(*window[1], side)}
    start = [np.concatenate([w0.ravel(), w1])]
    runs = sweep.run(func=problem, opt="sgd", start=start, steps=STEPS, **sizes).runs
    table = runs.pivot(index="lr_w0", columns="lr_w1", values="tail_value")
    return table.to_numpy() / network(w0, w1, X, y)


def dimension(trained):
    """Box counting: how fast the boxes that hold both outcomes multiply as they shrink."""
    side = len(trained)
    widths = 2 ** np.arange(int(np.log2(side)) - 2)
    counts = []
    for width in widths:  # at every offset, so that no boundary hides between two boxes
        boxes = np.lib.stride_tricks.sliding_window_view(trained, (width + 1, width + 1))
        counts.append(np.mean(boxes.any(axis=(2, 3)) & ~boxes.all(axis=(2, 3))) / width**2)
    return -np.polyfit(np.log(widths), np.log(counts), 1)[0]


def zoomed(trained, window):
    """The part of the window that holds the most boundary."""
    side, part = len(trained), len(trained) // ZOOM
    edges = (trained[1:, 1:] != trained[:-1, 1:]) | (trained[1:, 1:] != trained[1:, :-1])
    counts = np.lib.stride_tricks.sliding_window_view(edges, (part, part)).sum(axis=(2, 3))
    corner = np.unravel_index(counts.argmax(), counts.shape)
    pairs = zip(window, corner, strict=True)
    return [tuple(np.linspace(*ends, side)[[first, first + part]]) for ends, first in pairs]


def draw(axes, ratios, window):
    """Each outcome is shaded by rank, since near the boundary losses differ very little."""
    shades, extent = np.empty(ratios.shape), (*window[1], *window[0])
    for chosen, first in ((ratios < 1, -1.0), (ratios >= 1, 0.4)):
        ranks = np.sort(ratios[chosen]).searchsorted(ratios[chosen])
        shades[chosen] = first + 0.6 * ranks / max(len(ranks), 1)
    axes.set(xlabel="log10 step size, output layer", ylabel="log10 step size, input layer")
    axes.locator_params(nbins=4)
    return axes.imshow(shades, cmap="RdBu_r", vmin=-1, vmax=1, origin="lower", extent=extent)


def main(arguments=None):
    parser = argparse.ArgumentParser(description="The fractal boundary of trainability.")
    parser.add_argument("--samples", type=int, default=272)
    parser.add_argument("--side", type=int, default=128, help="step sizes a layer, from 16")
    parser.add_argument("--views", type=int, default=3, help="each zooms in on the one before")
    parser.add_argument("--out", default="fractal.png")
    options = parser.parse_args(arguments)
    figure = Figure(figsize=(4.2 * options.views + 1, 4.6), layout="constrained")
    panels, window = figure.subplots(1, options.views, squeeze=False)[0], (DECADES, DECADES)
    for view, axes in enumerate(panels):
        ratios = losses(options.samples, options.side, window)
        image, trained = draw(axes, ratios, window), ratios < 1
        axes.set_title(title := f"zoom {ZOOM**view}: dimension {dimension(trained):.2f}")
        print(f"{title}, {trained.mean():.1%} trained")
        window = zoomed(trained, window)
    bar = figure.colorbar(image, ax=panels, shrink=0.7, label="last losses, by rank")
    bar.set_ticks([-0.7, 0.7], labels=["trained", "not trained"])
    figure.savefig(options.out, dpi=150)


if __name__ == "__main__":
    main()
