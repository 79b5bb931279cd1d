import itertools

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import indoortwin
from estimators.acoustic.slots import Schedule
from indoortwin import ErrorMap, InputError, Site
from scenarios.planning import bound
from scenarios.planning.links import RadioLinks
from scenarios.planning.search import Search

WEST, EAST = [[0, 0], [10, 0], [10, 10], [0, 10]], [[10, 0], [20, 0], [20, 10], [10, 10]]


def hall(west=None, east=None, partition="plasterboard", **more):
    walls = [
        {"points": [[0, 0], [20, 0], [20, 10], [0, 10], [0, 0]], "material": "brick"},
        {"points": [[10, 0], [10, 10]], "material": partition, "thickness_m": 0.25},
    ]
    regions = [
        {"name": "west", "polygon": WEST, **(west or {})},
        {"name": "east", "polygon": EAST, **(east or {})},
    ]
    return Site(
        floors=[{"walls": walls, "openings": [{"points": [[10, 1], [10, 2]]}], "regions": regions}], **more
    )


def aps(*places):
    return [{"id": f"old{n}", "position": [*place, 2.8]} for n, place in enumerate(places)]


def random_factors(seed, devices, cells, clock=0):
    factors = np.random.default_rng(seed).normal(size=(devices, 4, cells)).astype(np.float32)
    factors[:, 2] *= clock
    factors[:, 3] *= 0.3 * (1 - clock)
    return factors


@given(st.integers(0, 1000), st.sampled_from([0, 1]))
def test_the_bound_is_the_inverse_of_the_information(seed, clock):
    factors = random_factors(seed, 5, 1, clock)
    rows, bias = factors[:, :3, 0].astype(float), factors[:, 3, 0]
    clock_prior = 1e-3
    covariance = np.linalg.inv(rows.T @ rows + np.diag([bound.LOST_M**-2, bound.LOST_M**-2, clock_prior]))
    shift = (covariance @ rows.T @ bias)[:2]
    expected = np.trace(covariance[:2, :2]) + shift @ shift + bound.CORNERS_M2 * (1 - clock)
    assert bound.squared_error_m2(bound.total_of(factors))[0] == pytest.approx(expected, abs=1e-4)


def test_the_quantile_of_one_cell_is_its_own():
    assert bound.p90_m(np.array([2.0]), np.ones(1)) == pytest.approx(
        bound.local_quantile_m(2.0, 0.9), rel=1e-3
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_search_comes_close_to_trying_everything(seed):
    factors, weight = random_factors(seed, 14, 30), np.full(30, 1 / 30)
    search = Search(
        factors, np.random.default_rng(seed).random((14, 3)), {"ap": slice(0, 14)}, factors[:0], weight
    )
    for _ in range(4):
        search.add({"ap": 1})
    search.shake(np.random.default_rng(0))

    def p90_m(chosen):
        return bound.p90_m(bound.squared_error_m2(bound.total_of(factors[list(chosen)])), weight)

    assert len(set(search.chosen)) == 4
    assert p90_m(search.chosen) <= 1.03 * min(map(p90_m, itertools.combinations(range(14), 4)))


def test_gdop_and_availability_match_their_closed_forms():
    corners = [
        {"id": n, "position": [x, y, 1.2]} for n, (x, y) in enumerate(itertools.product((0, 10), repeat=2))
    ]
    cells = ErrorMap(Site(access_points=corners)).predict().cells
    centre = cells.iloc[np.hypot(cells["x_m"] - 5, cells["y_m"] - 5).argmin()]
    heard = 1 - 0.03 / (1 - 0.4 + 0.03)
    assert centre["gdop"] == pytest.approx(1, abs=0.01)
    assert centre["availability"] == pytest.approx(heard**4 + 4 * heard**3 * (1 - heard), abs=1e-3)


def test_a_heavy_wall_costs_accuracy_behind_it():
    def east_m(partition):
        cells = (
            ErrorMap(hall(partition=partition, access_points=aps((1, 1), (1, 9), (9, 5), (9, 9))))
            .predict()
            .cells
        )
        return cells["p90_m"][cells["x_m"] > 10].median()

    assert east_m("concrete") > 1.3 * east_m("plasterboard")


def test_moving_a_device_redoes_its_share_alone(monkeypatch):
    error_map, traced, share = (
        ErrorMap(hall(access_points=aps((1, 1), (1, 9), (19, 5), (9, 9)))),
        [],
        RadioLinks.share,
    )
    error_map.predict()
    monkeypatch.setattr(
        RadioLinks, "share", lambda self, ap, cells: traced.append(ap.id) or share(self, ap, cells)
    )
    error_map.move("old3", (15, 9))
    moved = error_map.predict()
    assert traced == ["old3"]
    pd.testing.assert_frame_equal(moved.cells, ErrorMap(error_map.site).predict().cells)


def test_the_command_writes_a_layout_that_simulation_bears_out(cli, tmp_path):
    hall(name="<b>hall</b>", access_points=aps((1, 1))).save("hall.yaml")
    assert cli("plan", "hall.yaml", "--aps", 6, "--out", "out").code == 0
    site = indoortwin.load_site("out/site.yaml")
    assert len(site.access_points) == 6 and site.access_points[0].position == (1, 1, 2.8)
    assert indoortwin.load_site("out/devices.csv").access_points == site.access_points
    p90_m = pd.read_csv("out/summary.csv", index_col="case")["p90_m"]
    assert p90_m["predicted"] == pytest.approx(p90_m["simulated"], rel=0.3)
    assert pd.read_csv("out/curve.csv")["p90_m"].is_monotonic_decreasing
    assert "&lt;b&gt;hall" in (tmp_path / "out/report.html").read_text()
    assert cli("plan", "out/site.yaml", "--out", "out", "--walks", 0).code == 2  # its own input


def test_keep_out_zones_mounts_and_priorities(tmp_path):
    barred = indoortwin.plan(hall(west={"keep_out": True}), aps=4, walks=0)
    assert barred.site.ap_positions_m[:, 0].min() > 10
    on_walls = indoortwin.plan(hall(), aps=4, mounts="wall", mount_height_m=2, walks=0).site
    walls = shapely.MultiLineString([wall.points for wall in on_walls.floor.walls])
    assert shapely.distance(walls, shapely.points(on_walls.ap_positions_m)).max() < 0.35
    assert set(on_walls.ap_positions_m[:, 2]) == {2}
    (tmp_path / "mounts.csv").write_text("id,x_m,y_m\na,1,1\nb,1,9\nc,19,1\nd,19,9\ne,2,2\n")
    listed = indoortwin.plan(hall(), aps=4, mounts=tmp_path / "mounts.csv", walks=0).site
    assert {(1, 9), (19, 1), (19, 9)} < {ap.position[:2] for ap in listed.access_points}
    with pytest.raises(InputError, match="only 5"):
        indoortwin.plan(hall(), aps=6, mounts=tmp_path / "mounts.csv", walks=0)
    favoured = indoortwin.plan(hall(east={"priority": 50}, partition="metal"), aps=5, walks=0)
    assert (favoured.site.ap_positions_m[:, 0] > 10).sum() >= 4


def test_a_target_is_met_with_no_device_to_spare():
    planned = indoortwin.plan(hall(), target_p90_m=1.0, walks=0)
    assert planned.p90_m <= 1.0 < indoortwin.plan(hall(), aps=len(planned.new) - 1, walks=0).p90_m * 1.02


def test_a_target_out_of_reach_is_reported(caplog):
    assert indoortwin.plan(hall(), target_p90_m=0.02, walks=0).p90_m > 0.02
    assert "not met" in caplog.text


def test_planning_for_a_loss_survives_one_better():
    plain, redundant = (
        indoortwin.plan(hall(partition="metal"), aps=7, redundant=flag, walks=0) for flag in (False, True)
    )
    assert redundant.p90_m < max(plain.prediction.p90_without_m.values())


def test_anchors_get_aims_and_slots_that_a_receiver_can_use():
    site = indoortwin.plan(hall(), anchors=12, walks=0).site
    assert all(anchor.aim for anchor in site.anchors)
    assert 4 <= (site.anchor_positions_m[:, 0] > 10).sum() <= 8  # sound does not pass the wall
    schedule = Schedule(site)
    assert (schedule.closes_s - schedule.offset_s).min() >= 0.05  # 17 m of flight


def test_other_floors_are_left_alone():
    ground = hall().floor
    site = Site(
        floors=[ground, ground.model_copy(update={"name": "up", "elevation_m": 4})],
        access_points=[{"id": "ap1", "position": [1, 1, 2]}],
    )
    planned = indoortwin.plan(site, aps=3, floor="up", walks=0).site
    assert planned.ap_ids == ["ap1", "ap2", "ap3", "ap4"] and (planned.ap_positions_m[1:, 2] > 4).all()


def test_a_listener_can_cancel():
    def listener(stage, *_):
        if stage == "Placing devices":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), indoortwin.on_progress(listener):
        indoortwin.plan(hall(), aps=4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--aps", 3], "--replace"),
        (["--aps", 9, "--target-p90", 1], "not both"),
        (["--aps", -1], "aps"),
        (["--aps", 5000], "limit"),
        (["--target-p90", "nan"], "target_p90_m"),
        (["--aps", 9, "--mounts", "celing"], "ceiling"),
        (["--aps", 9, "--mount-height", 7], "ceiling"),
        (["--device", "phone"], "phone-80"),
        (["--height", 9], "ceiling"),
    ],
)
def test_bad_requests(cli, tmp_path, arguments, cause):
    outcome = cli("plan", "demo", "--out", "out", *arguments)
    assert outcome.code == 2 and cause in outcome.err and not (tmp_path / "out").exists()
