"""The page, in real headless Chromium."""

import math
import re
import signal
import subprocess
import sys
import threading

import pandas as pd
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect

import indoortwin
from twin.progress import steps


def floor_of(studio):
    return studio("state")["draft"]["site"]["floors"][0]


def test_drag_optimise_save_and_run_from_the_command_line(user, folder, cli):
    page, original = user.page, (folder / "shop.yaml").read_text()
    command = [sys.executable, "-m", "indoortwin", "studio", "shop.yaml", "--no-browser"]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            user.visit(process.stdout.readline().strip())
            listening = [c for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"]
            assert [each.laddr.ip for each in listening] == ["127.0.0.1"]
            afresh = indoortwin.ErrorMap(indoortwin.load_site(folder / "shop.yaml"))
            first_m, first_colour = user.p90_m, user.colour((13, 6))
            assert first_m == pytest.approx(afresh.predict().p90_m, abs=0.006)

            user.hold_and_move((4, 4), (14, 9))
            afresh.move("ap4", (14, 9))
            expect(user.p90).to_have_text(f"{afresh.predict().p90_m:.2f} m")  # before the drop
            assert user.colour((13, 6))[2] > first_colour[2] + 30  # from red towards blue
            page.mouse.up()
            user.wait()
            dragged_m = user.p90_m
            assert dragged_m < 0.9 * first_m

            user.fill("APs", "5")
            user.press("Optimise", "Before")
            assert (user.p90_m, page.locator(".pin").count()) == (dragged_m, 4)
            user.press("After", "Keep it")
            best_m = user.p90_m
            assert best_m < dragged_m and page.locator(".pin").count() == 5

            user.ask("Save")
            user.press("Save")
            expect(page.get_by_role("heading", name="Replace existing files?")).to_be_visible()
            assert (folder / "shop.yaml").read_text() == original
            user.press("Replace")
            expect(page.locator("code")).to_have_text("indoortwin run shop-walk.yaml --out results")
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait() == 0 and "Traceback" not in process.stderr.read()

    assert sorted(path.name for path in folder.iterdir()) == ["shop-walk.yaml", "shop.yaml"]
    saved = indoortwin.load_site(folder / "shop.yaml")
    assert indoortwin.ErrorMap(saved).predict().p90_m == pytest.approx(best_m, abs=0.006)
    assert cli("run", folder / "shop-walk.yaml", "--out", "results").code == 0
    assert pd.read_csv("results/metrics.csv")["p50_m"].item() < 2


def test_drawing_undoing_and_reloading(user, studio):
    page = user.page
    user.visit(studio.server.url)
    user.press("Building", "Wall", "glass")
    user.click(
        (0.05, 6), (10.95, 6.05), (10.95, 6.05)
    )  # each end snaps to a wall, and the second to the square
    user.press("Door")
    user.click((5, 6))
    user.press("Region")
    user.click((0, 6), (11, 10))
    page.keyboard.press("Enter")
    user.fill("Name", "store")
    user.wait()
    floor = floor_of(studio)
    assert (floor["walls"][2]["points"], floor["walls"][2]["material"]) == ([[0, 6], [11, 6]], "glass")
    assert floor["openings"][1]["points"] == [[4.55, 6], [5.45, 6]]
    assert floor["regions"][0]["name"] == "store"
    assert floor["regions"][0]["polygon"] == [[0, 6], [11, 6], [11, 10], [0, 10]]

    user.press("Select")
    user.click((8, 6))
    user.press("metal")
    user.drag((8, 6), (8, 7))
    assert floor_of(studio)["openings"][1]["points"] == [[4.55, 7], [5.45, 7]]  # the door goes with its wall
    page.keyboard.press("Delete")
    user.wait()
    assert [len(floor_of(studio)[kind]) for kind in ("walls", "openings")] == [2, 1]
    user.press("Undo", "Undo", "Undo", "Redo")
    user.wait()
    wall = floor_of(studio)["walls"][2]
    assert (wall["points"], wall["material"]) == ([[0, 6], [11, 6]], "metal")

    before_m = user.p90_m
    user.reload()
    assert user.p90_m == before_m
    expect(page.get_by_text("Unsaved")).to_be_visible()


def test_devices_are_added_aimed_probed_and_deleted(user, studio):
    page = user.page
    user.visit(studio.server.url)
    user.press("ap4")
    user.click((14, 7))
    link = indoortwin.explain_link(
        indoortwin.load_site(studio.server.folder.root / "shop.yaml"), "ap4", (14, 7)
    )
    expect(page.get_by_role("row", name="Bias")).to_contain_text(f"+{link.bias_m:.2f} m")
    expect(page.get_by_role("group", name="Paths").get_by_role("img")).to_have_count(len(link.paths))

    user.drag((4, 4), (18, 4))
    expect(page.get_by_role("alert")).to_contain_text("outside the building")
    assert not studio("state")["unsaved"] and user.button("Undo").is_disabled()
    page.keyboard.press("Delete")

    user.press("Add anchor")
    user.click((8, 9))
    page.get_by_label("Aimed").check()
    user.press("Select")
    user.wait()
    user.drag(studio("state")["draft"]["site"]["anchors"][0]["aim"][:2], (3, 7))
    site = studio("state")["draft"]["site"]
    assert [ap["id"] for ap in site["access_points"]] == ["ap1", "ap2", "ap3"]
    assert (site["anchors"][0]["position"], site["anchors"][0]["aim"]) == ([8, 9, 2.8], [3, 7, 1.2])


def test_pan_and_zoom_keep_the_place_under_the_pointer(user, studio):
    user.visit(studio.server.url)
    held, far, target = user.pixel((8, 5)), user.pixel((9, 5)), user.pixel((6, 7))
    user.page.mouse.move(*held)
    user.page.mouse.wheel(0, -400)
    user.drawn()
    assert user.pixel((8, 5)) == pytest.approx(held, abs=1)
    assert math.dist(held, user.pixel((9, 5))) > 1.5 * math.dist(held, far)
    user.page.mouse.down()
    user.page.mouse.move(*target, steps=2)
    user.page.mouse.up()
    assert user.pixel((8, 5)) == pytest.approx(target, abs=1)


def test_a_job_shows_progress_outlasts_a_reload_and_can_be_cancelled(user, studio, monkeypatch):
    def never_done(*_, **__):
        for _ in steps(range(10**5), "Tracing mounts"):
            threading.Event().wait(0.01)

    monkeypatch.setattr("scenarios.workbench.plan", never_done)
    user.visit(studio.server.url)
    user.press("Optimise")
    expect(user.page.get_by_text("Tracing mounts")).to_be_visible()
    user.page.reload()
    user.press("Cancel")
    user.wait()
    assert studio("job")["cancelled"] and not studio("state")["unsaved"]


def test_a_drawn_route_is_simulated_played_and_reported(user, studio, folder):
    page = user.page
    user.visit(studio.server.url)
    user.press("Walk", "Draw route")
    user.click((2, 8), (9, 8))
    page.mouse.dblclick(*user.pixel((9, 3)))
    user.press("Simulate", "Pause")
    page.get_by_label("Time").fill("0")
    assert sum(user.colour((5, 8))) > 450  # dotted, until the walker has been there
    page.get_by_label("Time").press("End")
    page.get_by_role("table", name="Tracks").get_by_label("tracker").uncheck()
    assert sum(user.colour((9, 3))) < 150

    user.ask("Report")
    with page.expect_download() as download:
        page.get_by_role("button", name="Walk Tracks").click()
    assert download.value.suggested_filename == "shop-walk-report.html"
    assert "tracker" in download.value.path().read_text()

    studio.save(scenario="walk.yaml")
    again = indoortwin.run(folder / "walk.yaml")
    assert [stop.at for stop in again.simulation.scenario.walkers[0].route] == [(2, 8), (9, 8), (9, 3)]
    expect(page.get_by_role("row", name="tracker")).to_contain_text(f"{again.metrics['p90_m'].item():.2f} m")


def test_a_board_is_recorded_live_and_its_capture_played(user, start, folder):
    page, site = user.page, indoortwin.load_site(folder / "shop.yaml")
    with indoortwin.emulate(indoortwin.Scenario(site=site), speed=4) as board:
        user.visit(start(board=board.port).server.url)
        user.press("Walk")
        user.ask("Record")
        user.fill("New folder", "first")
        user.press("Start recording")
        expect(page.locator(".clock")).to_have_text(re.compile(r"0:(0[3-9]|[1-5])|[1-9]:"))
        user.press("Stop recording")
        user.wait()
    assert len(indoortwin.load_recording(folder / "first").observations.ranges) >= 4
    user.ask("Play a capture")
    user.press("first")
    expect(page.get_by_role("table", name="Tracks").get_by_role("row")).to_have_text(
        ["tracker", "tracker-online"]
    )


def test_a_picture_lies_under_the_plan_at_its_scale(user, studio, tmp_path):
    picture = Image.new("RGB", (200, 100), "white")
    picture.paste("red", (100, 0, 200, 50))
    picture.save(tmp_path / "scan.jpg")
    user.visit(studio.server.url)
    user.press("Building")
    user.choose_file("Choose a picture", tmp_path / "scan.jpg")
    user.fill("Width of the whole picture", "16,0")
    user.press("Upload")
    expect(user.page.get_by_label("Left, m")).to_be_visible()
    with user.page.expect_response("**/api/picture"):
        user.reload()
    user.press("Building")
    assert [user.colour(place_m)[1] < 150 for place_m in ((9, 7), (7, 7), (9, 3), (9, 9))] == [
        True,
        *[False] * 3,
    ]


def test_names_from_files_stay_text(user, studio, folder, tmp_path):
    page, name = user.page, "<i id=planted>a & b"
    upload = tmp_path / f"{name}.yaml"
    upload.write_text(re.sub("shop|ap1", f'"{name}"', (folder / "shop.yaml").read_text()))
    user.visit(studio.server.url)
    user.ask("Open")
    user.choose_file("Upload a drawing", upload)
    user.press("Upload")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    user.press("Devices", name)
    user.click((8, 8))
    expect(page.get_by_role("heading", name=f"Paths from {name}")).to_be_visible()
    user.drag((1, 1), (-2, 5))
    expect(page.get_by_role("alert")).to_contain_text(name)
    user.ask("Open")
    expect(user.button(f"{name}.yaml")).to_be_visible()
    assert page.locator("#planted").count() == 0


def test_a_link_without_its_key_says_what_to_do(user, studio):
    user.page.goto(studio.server.url.partition("#")[0])
    expect(user.page.get_by_role("alert")).to_contain_text("open the link that `indoortwin studio` printed")
