"""The fractal boundary of trainability (Sohl-Dickstein 2024, arXiv:2402.06184).

python examples/fractal.py --samples 1     # a few seconds
python examples/fractal.py --side 256      # 272 samples: five minutes on two cores
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

import sweep

WIDTH, STEPS, DECADES = 16, 500, (-3, 6)


def network(w0, w1, X, y):
    return np.mean((np.tanh(np.sqrt(2) * (X @ w0) / 4) @ w1 / 16 - y) ** 2)


def losses(samples, side):
    """The mean of each run's last losses over its first, with w0's step size along the rows."""
    generator = np.random.default_rng(0)
    X, y = generator.standard_normal((samples, WIDTH)), generator.standard_normal(samples)
    w0, w1 = generator.standard_normal((WIDTH, WIDTH)), generator.standard_normal(WIDTH)
    problem = sweep.function(network, shapes={"w0": w0.shape, "w1": w1.shape}, data=(X, y))
    sizes = np.logspace(*DECADES, side)
    start = [np.concatenate([w0.ravel(), w1])]
    runs = sweep.run(
        func=problem, opt="sgd", lr_w0=sizes, lr_w1=sizes, start=start, steps=STEPS
    ).runs
    table = runs.pivot(index="lr_w0", columns="lr_w1", values="tail_value")
    return table.to_numpy() / network(w0, w1, X, y)


def dimension(trained):
    """Box counting: how fast the boxes that hold both outcomes multiply as they shrink."""
    side = len(trained)
    widths = 2 ** np.arange(1, int(np.log2(side)) - 2)
    counts = []
    for width in widths:  # at every offset, so that no boundary hides between two boxes
        boxes = np.lib.stride_tricks.sliding_window_view(trained, (width + 1, width + 1))
        counts.append(np.mean(boxes.any(axis=(2, 3)) & ~boxes.all(axis=(2, 3))) / width**2)
    return -np.polyfit(np.log(widths), np.log(counts), 1)[0]


def draw(ratios, file):
    figure = Figure(figsize=(6, 4.8), layout="constrained")
    axes = figure.subplots()
    decades = np.log10(ratios.clip(1e-2, 1e2))
    image = axes.imshow(decades, cmap="RdBu_r", vmin=-2, vmax=2, origin="lower", extent=DECADES * 2)
    axes.contour(ratios < 1, [0.5], colors="black", linewidths=0.4, extent=DECADES * 2)
    axes.set(xlabel="log10 step size, output layer", ylabel="log10 step size, input layer")
    figure.colorbar(image, label="log10 (last losses / first loss)", extend="both")
    figure.savefig(file, dpi=150)


def main(arguments=None):
    parser = argparse.ArgumentParser(description="The fractal boundary of trainability.")
    parser.add_argument("--samples", type=int, default=272)
    parser.add_argument("--side", type=int, default=128, help="step sizes a layer, from 32")
    parser.add_argument("--out", default="fractal.png")
    options = parser.parse_args(arguments)
    ratios = losses(options.samples, options.side)
    draw(ratios, options.out)
    trained = ratios < 1
    print(f"{trained.mean():.1%} trained; the boundary's dimension is {dimension(trained):.2f}")


if __name__ == "__main__":
    main()
