"""The explorer in a real browser: from a pointer or key event to the frame that shows its map."""

import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import psutil
from playwright.sync_api import sync_playwright

from .commands import environment
from .timing import heading, line, running, side_by_side

REPEATS, VIEWS = 9, 500
# Times are the browser's own: from an event's stamp to the end of the frame with the new picture.
CLOCK = """
for (const type of ["wheel", "keydown"]) {
  addEventListener(type, (event) => (window.clock = { began: event.timeStamp }), true);
}
addEventListener("picture", ({ detail }) => {
  const clock = window.clock ?? {};
  setTimeout(() => {
    clock.first ??= performance.now() - clock.began;
    if (detail.whole) clock.whole = performance.now() - clock.began;
  });
}, true);
"""


def _opened(browser: Any, address: str, size: tuple[int, int] = (1440, 900)) -> Any:
    page = browser.new_page(viewport={"width": size[0], "height": size[1]})
    page.add_init_script(CLOCK)
    page.goto(address)
    page.wait_for_selector("body[data-state=done]", timeout=120_000)
    page.locator(".map").first.hover()
    return page


def _timed(page: Any, act: Callable[[], None], until: str = "whole") -> dict[str, float]:
    page.evaluate("window.clock = {}")
    act()
    page.wait_for_function(f"() => clock.{until}", polling=20, timeout=120_000)
    return {name: time / 1000 for name, time in page.evaluate("clock").items()}


def _zoom(page: Any, number: int) -> Callable[[], None]:
    return lambda: page.mouse.wheel(0, 50 if number % 2 else -51)


def _row(what: str, times: list[float], goal: float) -> None:
    line(what, statistics.median(times), max(times), goal)


def _first_pictures(browser: Any, address: str) -> None:
    page = _opened(browser, address)
    zooms = [_timed(page, _zoom(page, n))["first"] for n in range(REPEATS)]
    _row("First picture of three maps after a zoom", zooms, 0.15)
    page.locator("[id='slide-adam.lr']").focus()
    moves = [_timed(page, lambda: page.keyboard.press("ArrowRight")) for _ in range(REPEATS)]
    _row("The same after a slider move", [times["first"] for times in moves], 0.15)
    zooms = [_timed(page, _zoom(page, n), "first")["first"] for n in range(REPEATS)]
    _row("After a zoom, with the last view unfinished", zooms, 0.15)
    other = _opened(browser, address + "#opt=adam&cells=1024")
    other.fill("#value-steps", "100000")
    _timed(other, lambda: other.keyboard.press("Enter"), "first")
    zooms = [_timed(page, _zoom(page, n), "first")["first"] for n in range(REPEATS)]
    _row("After a zoom, while another tab computes", zooms, 0.15)
    other.close()
    page.close()


def _whole_map(browser: Any, address: str) -> None:
    page = _opened(browser, address + "#opt=adam&cells=512")
    times = [_timed(page, _zoom(page, n))["whole"] for n in range(REPEATS)]
    x, y = (
        ":".join(page.input_value(f"#{side}-{end}") for end in ("low", "high")) for side in "xy"
    )
    page.close()
    (run,) = side_by_side(running(func="himmelblau", opt="adam", box=f"{x},{y}", grid=512))
    _row(f"A whole 512 x 512 Adam map (`sweep.run`: {run:.3g} s)", times, 1.5 * run + 0.2)


def _memory(browser: Any, address: str, server: psutil.Process) -> Any:
    page = _opened(browser, address + "#opt=adam&cells=256&steps=100", (900, 560))
    session = page.context.new_cdp_session(page)
    heading("The explorer's memory", "Views", "Server, MB", "Page's heap, MB", "Server's threads")
    for number in range(1, VIEWS + 1):
        _timed(page, _zoom(page, number))
        if number % (VIEWS // 5) == 0:
            session.send("HeapProfiler.collectGarbage")
            heap = session.send("Runtime.getHeapUsage")
            held = heap["usedSize"] + heap.get("backingStorageSize", 0)
            line(number, server.memory_info().rss / 1e6, held / 1e6, server.num_threads())
    return page


def explorer() -> None:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        sys.exit("this benchmark needs Chromium on PATH")
    command = "-m sweep explore --func himmelblau --opt sgdm,adam,dmadam --no-browser"
    process = subprocess.Popen(
        [sys.executable, *command.split()],
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        # A shell's background jobs ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        address = process.stdout.readline().split()[-1]
        with sync_playwright() as playwright:
            flags = ["--disable-gpu", "--disable-background-networking"]
            browser = playwright.chromium.launch(executable_path=chromium, args=flags)
            heading("The explorer, on Himmelblau", "Seconds", "Median", "Worst", "Goal")
            _first_pictures(browser, address)
            _whole_map(browser, address)
            page = _memory(browser, address, psutil.Process(process.pid))
            page.fill("#value-steps", "100000")
            _timed(page, lambda: page.keyboard.press("Enter"), "first")
            began = time.perf_counter()
            process.send_signal(signal.SIGINT)
            process.wait()
            print(f"\nCtrl-C in the middle of a view: {time.perf_counter() - began:.2f} s (goal 1)")
    finally:
        process.kill()
