import numpy as np
import pytest

import indoortwin
from scenarios.ablation import without_cameras

both_ways = pytest.mark.parametrize("online", [False, True])


@pytest.mark.parametrize(
    ("name", "target_m"),
    [("office-static", 0.036), ("office-walk", 0.057), ("corridor-static", 0.054), ("corridor-walk", 0.116)],
)
def test_it_halves_the_second_papers_error(name, target_m):
    scenario = without_cameras(indoortwin.load_scenario(f"paper-{name}"))
    metrics = indoortwin.run(scenario, estimators=["tracker", "tracker-online"]).metrics
    assert (metrics["mean_m"] < target_m).all() and (metrics["availability"] > 0.95).all()


@pytest.fixture(scope="module")
def hybrid():
    return indoortwin.simulate("hybrid").recording


@both_ways
@pytest.mark.parametrize("use", ["ranges", "audio"])
def test_the_fused_track_is_no_worse_than_either_stream(hybrid, use, online):
    fused, alone = (indoortwin.locate(hybrid, online=online, use=each) for each in ("both", use))
    there = fused[np.isin(fused["time_s"], alone.dropna(subset="x_m")["time_s"])]
    ours, theirs = (indoortwin.score(track, hybrid).iloc[0] for track in (there, alone))
    assert ours["n"] == theirs["n"] and ours["mean_m"] <= 1.05 * theirs["mean_m"]


def test_the_hand_over_is_smooth(hybrid):
    track = indoortwin.locate(hybrid)
    step_m = np.hypot(track["x_m"].diff(), track["y_m"].diff())[1:]
    assert track["x_m"].notna().all() and (step_m < 0.4 + 2 * track["time_s"].diff()[1:]).all()
