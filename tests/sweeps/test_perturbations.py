import numpy as np
import pytest

from scenarios.sweeps.perturb import Perturbation
from twin.audio import Audio
from twin.observations import Observations
from twin.ranges import range_table
from twin.recording import Recording
from twin.site import Site

SITE = Site(access_points=[{"id": f"ap{n}", "position": [n % 20, n // 20, 2]} for n in range(200)])
ROWS = 40_000
WALK = Observations(range_table(np.arange(ROWS), np.resize(SITE.ap_ids, ROWS), 10.0, -50.0))


def ranges_m(**damage):
    return Perturbation(**damage).walk(WALK, SITE, 0).ranges["range_m"].to_numpy()


def test_noise_has_its_spread_and_the_same_draws_at_every_level():
    error_m = ranges_m(noise_m=0.5) - 10
    assert (error_m.mean(), error_m.std()) == pytest.approx((0, 0.5), abs=0.01)
    assert ranges_m(noise_m=1) - 10 == pytest.approx(2 * error_m)


def test_outliers_are_the_papers():
    error_m = ranges_m(outlier_share=0.1) - 10
    outliers_m = error_m[error_m != 0]
    assert len(outliers_m) / ROWS == pytest.approx(0.1, abs=0.005)
    assert np.quantile(outliers_m, [0, 0.5, 1]) == pytest.approx([2, 3, 4], abs=0.05)


def test_a_missing_range_is_a_failed_attempt():
    ranges = Perturbation(missing_share=0.3).walk(WALK, SITE, 0).ranges
    lost = ranges["range_m"].isna()
    assert lost.mean() == pytest.approx(0.3, abs=0.01) and lost[np.isnan(ranges_m(missing_share=0.1))].all()
    assert lost.equals(ranges["rssi_dbm"].isna()) and lost.equals(ranges["status"] == "failed")
    assert (WALK.ranges["range_m"] == 10).all()


def test_dead_aps_never_answer():
    share_lost = np.isnan(ranges_m(dead_aps=7)).reshape(-1, 200).mean(axis=0)
    assert sorted(share_lost) == [0] * 193 + [1] * 7


def test_misplaced_devices_move_on_the_plan_and_the_survey_does_not_tell():
    perturbation = Perturbation(misplaced_m=0.5)
    site = perturbation.site(SITE, 0)
    assert (site.ap_positions_m - SITE.ap_positions_m).std(axis=0) == pytest.approx([0.5, 0.5, 0], abs=0.06)
    assert perturbation.survey(Recording(WALK, site=SITE), site).site == site


def test_fewer_aps_are_spread_out_and_among_more():
    few, more = (Perturbation(keep_aps=count).site(SITE, 3) for count in (4, 9))
    assert set(few.ap_ids) < set(more.ap_ids) and np.ptp(few.ap_positions_m[:, 0]) == 19
    assert set(Perturbation(keep_aps=4).walk(WALK, few, 3).ranges["ap"]) == set(few.ap_ids)


def test_audio_noise_is_relative_to_a_full_scale_sine():
    silence = Observations(audio=Audio.of(np.zeros(48_000), 48_000))
    noisy = Perturbation(audio_noise_dbfs=-20).walk(silence, SITE, 0).audio
    assert noisy.read(0, 48_000).std() == pytest.approx(0.1 / 2**0.5, rel=0.02)
