"""A drag in the studio on `paper-ftm`'s building, against computing its map afresh.

The drag is timed in headless Chromium, from the pointer's move until the new map has arrived, and until the page
has drawn it. The map afresh is timed in Python, with no request and no drawing. All are medians, with every
kernel compiled.
"""

import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import indoortwin
from benchmarks.timing import Case
from indoortwin.studio.server import Server

SCENARIO = "paper-ftm"
MOVES = 30
TARGET = 8

# The page asks for its frame when the map arrives, so one that is asked for later runs after the drawing.
_STOPWATCH = """async () => {
    const { state } = await import("./model/state.js");
    let [map, started, finish] = [state.map];
    addEventListener("pointermove", () => {
        started = performance.now();
        window.lap = new Promise((done) => (finish = done));
    }, true);
    const elapsed = () => (performance.now() - started) / 1000;
    Object.defineProperty(state, "map", {
        get: () => map,
        set: (next) => {
            map = next;
            const arrived = elapsed();
            queueMicrotask(() => requestAnimationFrame(() => finish([arrived, elapsed()])));
        },
    });
}"""


def _afresh_s(scenario: indoortwin.Scenario) -> float:
    started_s = time.perf_counter()
    indoortwin.Workbench(scenario).error_map().predict()
    return time.perf_counter() - started_s


def _drags_s(page: Page) -> Iterator[list[float]]:
    page.wait_for_selector("body[aria-busy=false]", timeout=300_000)
    pin = page.get_by_role("button", name="ap6", exact=True)
    box = pin.bounding_box()
    pin.hover()
    page.mouse.down()
    page.evaluate(_STOPWATCH)
    for move in range(1, MOVES + 1):
        page.mouse.move(box["x"] + 15 + 10 * move, box["y"] - 5 * move)
        yield page.evaluate("() => window.lap")


def cases() -> list[Case]:
    scenario, drags_s, afresh_s = indoortwin.load_scenario(SCENARIO), [], []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(SCENARIO, Path(folder))
        threading.Thread(target=server.serve, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(server.url)
        for move, drag_s in enumerate(_drags_s(page)):
            drags_s.append(drag_s)
            if move % 6 == 0:
                afresh_s.append(_afresh_s(scenario))
        browser.close()
        server.stop()
    peer_s = statistics.median(afresh_s)
    return [
        Case(
            f"studio: a drag on {SCENARIO}, until {end}",
            statistics.median(laps_s),
            "the map afresh",
            peer_s,
            TARGET,
        )
        for end, laps_s in zip(("the map arrives", "it is drawn"), zip(*drags_s, strict=True), strict=True)
    ]
