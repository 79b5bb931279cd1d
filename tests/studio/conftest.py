import http.client
import json
import shutil
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from indoortwin.studio.server import Server

# Its APs huddle in one corner, so that any spreading helps.
SHOP = """\
name: shop
floors:
  - walls:
      - {points: [[0, 0], [16, 0], [16, 10], [0, 10], [0, 0]], material: brick, thickness_m: 0.24}
      - {points: [[11, 0], [11, 10]], material: concrete, thickness_m: 0.2}
    openings:
      - {points: [[11, 1], [11, 2]]}
access_points:
  - {id: ap1, position: [1, 1, 2.8], ssid: one}
  - {id: ap2, position: [4, 1, 2.8], ssid: two}
  - {id: ap3, position: [1, 4, 2.8], ssid: three}
  - {id: ap4, position: [4, 4, 2.8], ssid: four}
"""
PATIENCE_S = 180  # the first map compiles the path tracer


@pytest.fixture
def folder(tmp_path):
    """The studio's folder. Its parent stands for the rest of the disk."""
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "shop.yaml").write_text(SHOP)
    return tmp_path / "work"


class Answer(NamedTuple):
    status: int
    headers: dict
    body: bytes


class Client:
    """Asks as the page does."""

    def __init__(self, server):
        self.server = server

    def request(self, path, body=None, method="POST", **headers):
        headers = {"x-key": self.server.key} | {
            name.replace("_", "-"): each for name, each in headers.items()
        }
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.port, PATIENCE_S)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, dict(response.getheaders()), response.read())

    def __call__(self, call, /, **fields):
        return json.loads(self.request(f"/api/{call}", json.dumps(fields)).body)

    def upload(self, name, data, **fields):
        return json.loads(self.request(f"/api/upload?{urlencode({'name': name} | fields)}", data).body)

    def edit(self, change):
        state = self("state")
        change(state["draft"])
        return self("edit", revision=state["revision"], draft=state["draft"])

    def save(self, site="", scenario="", overwrite=()):
        return self(
            "save", revision=self("state")["revision"], site=site, scenario=scenario, overwrite=overwrite
        )

    def outcome(self):
        while (status := self("job"))["running"]:
            time.sleep(0.02)
        return status


@contextmanager
def _serving(server):
    thread = threading.Thread(target=server.serve, daemon=True)
    thread.start()
    yield Client(server)
    server.stop()
    thread.join()


@pytest.fixture
def start(folder):
    """Starts a studio on the shop, in this process."""
    with ExitStack() as servers:

        def started(name="shop.yaml", **options):
            return servers.enter_context(_serving(Server(str(folder / name), **options)))

        yield started


@pytest.fixture
def studio(start):
    return start()


@pytest.fixture(scope="module")  # while playwright runs, no other test could use asyncio
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium, which .ci/run installs")
    expect.set_options(timeout=1000 * PATIENCE_S)
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=chromium)) as browser,
    ):
        yield browser


class User:
    """Works the page with the mouse, in metres on the plan."""

    def __init__(self, page):
        self.page = page

    def visit(self, url):
        self.page.goto(url)
        self.wait()

    def reload(self):
        self.page.reload()
        self.wait()

    def drawn(self):
        self.page.evaluate(
            "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def wait(self):
        self.drawn()
        expect(self.page.locator("body")).to_have_attribute("aria-busy", "false")

    def button(self, name):
        scope = self.page.locator("dialog[open]") if self.page.locator("dialog[open]").count() else self.page
        return scope.get_by_role("button", name=name, exact=True)

    def press(self, *names):
        for name in names:
            self.button(name).click()
            self.drawn()

    def ask(self, name):
        """Presses a button that opens a dialog."""
        self.press(name)
        expect(self.page.get_by_role("dialog")).to_be_visible()

    def fill(self, label, text):
        self.page.get_by_label(label).fill(text)
        self.page.keyboard.press("Tab")
        self.drawn()

    def pixel(self, place_m):
        x, y = self.page.evaluate(
            "async (at) => (await import('./stage/view.js')).toScreen(at)", list(place_m)
        )
        box = self.page.locator("#stage").bounding_box()
        return box["x"] + x, box["y"] + y

    def click(self, *places_m):
        for place_m in places_m:
            self.page.mouse.click(*self.pixel(place_m))
            self.drawn()

    def hold_and_move(self, start_m, end_m):
        self.page.mouse.move(*self.pixel(start_m))
        self.page.mouse.down()
        self.page.mouse.move(*self.pixel(end_m), steps=3)

    def drag(self, start_m, end_m):
        self.hold_and_move(start_m, end_m)
        self.page.mouse.up()
        self.wait()

    def choose_file(self, button, path):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(path)
        expect(self.page.get_by_role("heading", name=f"Upload {path.name}")).to_be_visible()

    def colour(self, place_m):
        """Red, green and blue on the canvas."""
        read = """async (at) => {
            const [x, y] = (await import('./stage/view.js')).toScreen(at);
            return [...document.getElementById('canvas').getContext('2d').getImageData(x, y, 1, 1).data];
        }"""
        self.drawn()
        return self.page.evaluate(read, list(place_m))[:3]

    @property
    def p90(self):
        return self.page.get_by_label("P90", exact=True)

    @property
    def p90_m(self):
        return float(self.p90.inner_text().removesuffix(" m"))


@pytest.fixture
def user(browser):
    """Fails the test if the page throws, or asks anything of another host."""
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page, faults, addresses = context.new_page(), [], []
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: addresses.append(request.url.removeprefix("blob:")))
        yield User(page)
    assert faults == []
    assert [each for each in addresses if not each.startswith("http://127.0.0.1:")] == []
