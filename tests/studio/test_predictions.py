"""The map that follows edits, and the paths to a place."""

import math

import numpy as np
import pandas as pd
import pytest

import indoortwin


@pytest.fixture
def shop(folder):
    return indoortwin.load_site(folder / "shop.yaml")


def bench_for(site):
    return indoortwin.Workbench(indoortwin.Scenario(site=site))


def changed(site, **fields):
    return indoortwin.Site.model_validate(site.model_dump() | fields)


def test_the_map_after_any_edit_is_the_map_computed_afresh(shop):
    aps, open_plan = shop.model_dump()["access_points"], [{"walls": [{"points": [[2, 2], [2, 3]]}]}]
    far = [*aps[1:], {"id": "far", "position": [15, 9, 2.8]}]
    bench = bench_for(shop)
    for site in (
        shop,
        changed(shop, access_points=far),
        changed(shop, floors=open_plan),
        changed(
            shop, floors=open_plan, access_points=far
        ),  # with no outer wall, the floor grows with its devices
        shop,
    ):
        bench.scenario = indoortwin.Scenario(site=site)
        pd.testing.assert_frame_equal(
            bench.error_map().predict().cells, indoortwin.ErrorMap(site).predict().cells
        )


def test_a_drag_traces_one_device_and_changes_nothing(shop, monkeypatch):
    bench, traced, share = bench_for(shop), [], indoortwin.ErrorMap.share
    before_m = bench.error_map().predict().p90_m
    monkeypatch.setattr(
        indoortwin.ErrorMap, "share", lambda *given: traced.append(given[1].id) or share(*given)
    )
    moved = shop.access_points[3].model_copy(update={"position": (14, 9, 2.8)})
    assert bench.error_map(moved).predict().p90_m < before_m
    assert traced == ["ap4"]
    assert bench.error_map().predict().p90_m == before_m


def test_added_anchors_get_slots_of_their_own(shop):
    for turn in range(12):
        shop = bench_for(shop).with_device(
            "anchor", (5.5 + 4 * math.cos(turn / 2), 5 + 4 * math.sin(turn / 2))
        )
    assert len({(anchor.offset_s, anchor.sweep) for anchor in shop.anchors}) == 12
    assert shop.frame_s > 0.5


@pytest.mark.parametrize("place_m", [(7, 6), (14, 7)], ids=["clear", "behind concrete"])
def test_drawn_paths_have_their_stated_lengths(shop, place_m):
    link = indoortwin.explain_link(shop, "ap4", place_m)
    assert link.true_m == pytest.approx(math.dist((4, 4, 2.8), (*place_m, 1.2)))
    assert link.paths[0].kind.startswith("straight") and len(link.paths) > 3
    for path in link.paths:
        np.testing.assert_allclose(path.corners_m[[0, -1]], [(4, 4, 2.8), (*place_m, 1.2)])
        length_m = np.linalg.norm(np.diff(path.corners_m, axis=0), axis=1).sum()
        assert length_m == pytest.approx(link.true_m + path.extra_m, abs=0.5)  # a wall slows what crosses it


def test_the_explained_bias_is_what_simulation_measures(shop):
    """Clutter is drawn anew for each seed, so it averages out."""
    place_m, errors_m = (14, 7), []
    scenario = indoortwin.Scenario(
        site=shop, duration_s=10, walkers=[{"route": [{"at": place_m, "wait_s": 10}]}]
    )
    link = indoortwin.explain_link(shop, "ap4", place_m)
    for seed in range(30):
        ranges = indoortwin.simulate(scenario, seed=seed).recording.observations.ranges
        errors_m.append(ranges["range_m"][ranges["ap"] == "ap4"].median() - link.true_m)
    assert link.causes_m["obstruction"] > 0.5 and "through 1 surface" in link.reasons[0]
    assert np.nanmean(errors_m) == pytest.approx(link.bias_m, abs=0.5)


def test_sound_is_exact_in_sight_and_late_or_silent_behind_a_wall(shop):
    site = changed(shop, anchors=[{"id": "a1", "position": [8, 5, 2.5]}])
    assert indoortwin.explain_link(site, "a1", (3, 7)).bias_m == pytest.approx(0, abs=1e-6)
    assert not indoortwin.explain_link(site, "a1", (13, 8)).bias_m < 1


def test_unknown_devices_and_places_are_refused(shop):
    with pytest.raises(indoortwin.InputError, match="did you mean 'ap4'"):
        indoortwin.explain_link(shop, "ap44", (3, 3))
    with pytest.raises(indoortwin.InputError, match="outside the building"):
        indoortwin.explain_link(shop, "ap4", (30, 3))


def test_tracing_gives_way_to_a_newer_building(studio, monkeypatch):
    predict = indoortwin.ErrorMap.predict

    def after_an_edit(error_map):
        studio.edit(lambda draft: draft["site"]["floors"][0]["walls"][1].update(material="glass"))
        return predict(error_map)

    monkeypatch.setattr(indoortwin.ErrorMap, "predict", after_an_edit)
    assert studio("map") is None
    assert studio("map")["p90_m"] > 0  # the same edit again changes nothing
