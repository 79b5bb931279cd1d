import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import indoortwin
from estimators.ftm.semantic.sequence import RangeSequence
from twin.scans import Scans
from validation.metrics import metrics
from validation.states import match_states

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.numpy")
encoder = pytest.importorskip("estimators.ftm.semantic.encoder")


@pytest.fixture(scope="module")
def trained(lap, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    return indoortwin.train(lap(9, 400, wall_m=3, offset_m=-2), out=path), path


def located(walk, path, **options):
    return indoortwin.locate(walk, estimator="semantic", model=path, **options)


def test_it_learns_each_regions_bias_and_a_negative_offset(lap, trained):
    walk = lap(wall_m=3, offset_m=-2)
    track = located(walk, trained[1])
    assert metrics(track, walk.truth)["rmse_m"] < 0.1
    assert (track["state"] == walk.truth["region"]).mean() > 0.97
    assert metrics(located(walk, trained[1], bias=False), walk.truth)["rmse_m"] > 0.4


def test_a_bad_link_is_marked_and_does_less_harm(lap, trained):
    def spoil(range_m):
        range_m[50:70, 1] += 6
        range_m[100, 2] = np.nan

    walk = lap(wall_m=3, offset_m=-2, change=spoil)
    track, ungated = located(walk, trained[1]), located(walk, trained[1], reliability=False)
    assert track["reliability_ap1"][50:70].max() < 0.25 < 0.8 < track["reliability_ap1"][:48].min()
    assert track["reliability_ap2"].isna().tolist() == [epoch == 100 for epoch in range(150)]
    assert metrics(track[50:70], walk.truth)["rmse_m"] < 0.6 * metrics(ungated[50:70], walk.truth)["rmse_m"]


def test_without_a_survey_clusters_find_the_regions(lap):
    walk = lap(wall_m=3, noise_m=0.3)
    track = indoortwin.locate(walk, estimator="semantic", states=2)
    assert set(track["state"]) == {"state 1", "state 2"}
    assert match_states(track["state"], walk.truth["region"]).accuracy > 0.9
    huber = indoortwin.locate(walk, estimator="huber")
    assert metrics(track, walk.truth)["rmse_m"] < metrics(huber, walk.truth)["rmse_m"]


@pytest.mark.parametrize(("epochs", "step_s"), [(1, 1), (2, 1), (8, 86400)])
def test_lone_scans_are_located(lap, epochs, step_s):
    walk = lap(epochs=epochs, step_s=step_s, noise_m=0)
    scores = metrics(indoortwin.locate(walk, estimator="semantic"), walk.truth)
    assert scores["availability"] == 1
    assert scores["max_m"] < 0.3


@pytest.mark.parametrize("thin", [slice(3, 5), slice(None)])
def test_too_few_aps_give_a_reason(lap, trained, thin):
    track = located(lap(epochs=20, change=lambda range_m: range_m[thin, 2:].fill(np.nan)), trained[1])
    assert track.index[track["x_m"].isna()].tolist() == list(range(20))[thin]
    assert track["status"][thin].str.startswith("no fix: too few APs").all()


def test_a_masked_range_reaches_no_token():
    network, masked = encoder.RangeTransformer(4, 2), torch.tensor([[False, True, False, False]])
    network.set_scale(np.random.default_rng(0).uniform(1, 20, (50, 4)))
    one, other, before = torch.tensor([[[3.0, 5, 7, torch.nan]], [[3, 15, 7, torch.nan]], [[3, 4, 7, 9]]])
    assert torch.equal(network(one, before, masked), network(other, before, masked))
    assert not torch.allclose(network(one, before), network(other, before))


def test_pretraining_lowers_its_loss_on_another_walk(lap, site):
    survey, walk = (
        RangeSequence.of(Scans.of(each.observations.ranges, site), np.arange(6))
        for each in (lap(1, 1500), lap(2))
    )
    torch.manual_seed(0)
    network, rows = encoder.RangeTransformer(6, 2), torch.arange(0, 148, 4)
    network.set_scale(survey.held_m)
    before = encoder.pretraining_loss(network, *encoder._inputs(walk), rows, rows + 1)
    encoder._pretrain(network, *encoder._inputs(survey), survey.follows)
    assert encoder.pretraining_loss(network, *encoder._inputs(walk), rows, rows + 1) < 0.8 * before


def test_a_saved_model_gives_the_same_track_in_any_order_of_aps(lap, site, trained):
    walk, reordered = lap(wall_m=3), site.model_copy(update={"access_points": site.access_points[::-1]})
    expected = trained[0].locate(walk.observations)
    pd.testing.assert_frame_equal(
        located(replace(walk, site=reordered), trained[1]), expected, check_like=True
    )


def test_train_and_locate_from_the_command_line(cli, lap, site):
    site.save("site.yaml")
    indoortwin.convert(lap(1, wall_m=2), "survey.csv")
    indoortwin.convert(lap(2, wall_m=2), "walk.csv")
    locate = ["locate", "walk.csv", "--site", "site.yaml", "--estimator", "semantic", "--out"]
    assert cli("train", "survey.csv", "--site", "site.yaml", "--out", "office.model").code == 0
    assert cli(*locate, "saved.csv", "--option", "model=office.model").code == 0
    assert cli(*locate, "direct.csv", "--survey", "survey.csv").code == 0
    pd.testing.assert_frame_equal(pd.read_csv("saved.csv"), pd.read_csv("direct.csv"))
    for more, cause in (
        (["--online"], "looks ahead"),
        (["--option", "stats=3"], "did you mean 'states'"),
        (["--option", "model=none.model"], "none.model: no such file"),
        (["--option", "model=office.model", "--option", "states=3"], "chosen in training"),
        (["--option", "model=office.model", "--survey", "survey.csv"], "not both"),
    ):
        outcome = cli(*locate, "bad.csv", *more)
        assert outcome.code == 2
        assert cause in outcome.err


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: pickle.dumps({"weights": [1.0]}), "not a model"),
        (lambda data: data[:-100], "not a model"),
        (lambda data: safetensors.save({"weights": np.ones(3)}), "not a model"),
        (lambda data: data.replace(rb"\"format\":1", rb"\"format\":2"), "format"),
        (lambda data: data.replace(b'"factors"', b'"fuctors"'), "damaged: 'factors'"),
        (lambda data: data[:-4] + np.float32("nan").tobytes(), "damaged"),
        (lambda data: data.replace(b"ap5", b"ap7"), "other APs than the site's: ap5, ap7"),
        (lambda data: data.replace(b"[20.0,12.0", b"[21.0,12.0"), "'ap3' had another position"),
    ],
)
def test_a_wrong_model_file_is_refused(lap, trained, tmp_path, spoil, cause):
    path = tmp_path / "wrong.model"
    path.write_bytes(spoil(trained[1].read_bytes()))
    with pytest.raises(indoortwin.InputError, match=rf"wrong\.model.*{cause}"):
        located(lap(), path)


def test_it_beats_the_nearest_neighbours_on_intels_walk(data):
    walk, *survey = (indoortwin.load_recording(data / f"intel-office/Office{n}_80MHz.csv") for n in (1, 2, 3))
    ours, theirs = (
        metrics(indoortwin.locate(walk, estimator=name, survey=survey), walk.truth)
        for name in ("semantic", "wknn")
    )
    assert ours["rmse_m"] < min(0.6 * theirs["rmse_m"], 1.0)
