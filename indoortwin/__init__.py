"""A digital twin for indoor positioning. Names load on first use, so that importing this is instant."""

import importlib
from typing import Any

_EXPORTS = {
    "estimators.contract": ["Estimator"],
    "estimators.registry": ["estimator_names", "make_estimator"],
    "scenarios.catalogue": ["copy_scenario", "copy_sweep", "describe_scenarios", "describe_sweeps"],
    "scenarios.inputs": ["load_recording", "load_site"],
    "scenarios.locate": ["locate"],
    "scenarios.run": ["Run", "run"],
    "scenarios.scenario": ["Scenario", "load_scenario"],
    "scenarios.score": ["score"],
    "scenarios.simulate": ["Simulation", "simulate"],
    "hardware.logs": ["read_log"],
    "scenarios.convert": ["convert"],
    "scenarios.record": ["record"],
    "scenarios.live": ["LiveUpdate"],
    "scenarios.replay": ["Replay", "replay", "replay_as_board"],
    "scenarios.emulate": ["emulate"],
    "scenarios.offsets": ["calibrate_offsets"],
    "scenarios.signals": ["signals"],
    "scenarios.train": ["train"],
    "scenarios.planning.importing": ["Imported", "import_plan"],
    "scenarios.planning.plan": ["Plan", "plan"],
    "scenarios.planning.error_map": ["ErrorMap"],
    "scenarios.calibration.calibrate": ["Calibrated", "calibrate"],
    "twin.importers.openintent": ["write_openintent"],
    "scenarios.photos": ["Labelled", "label_photo"],
    "scenarios.priors": ["path_priors"],
    "twin.prior_messages": ["PathPrior", "PriorMessage", "decode_prior", "encode_prior"],
    "twin.aids": ["Aids"],
    "scenarios.workbench": ["Workbench"],
    "scenarios.link_paths": ["explain_link"],
    "scenarios.playback": ["play"],
    "scenarios.sweeps.sweep": ["Swept", "forecast_sweep", "sweep"],
    "scenarios.sweeps.dry_run": ["Forecast"],
    "scenarios.sound": ["Responses", "arrivals", "impulse_responses"],
    "twin.audio": ["Audio"],
    "estimators.acoustic.receiver": ["Receiver"],
    "estimators.acoustic.frames": ["Frame"],
    "estimators.acoustic.estimator": ["AcousticEstimator"],
    "twin.errors": ["InputError"],
    "twin.observations": ["Observations"],
    "twin.progress": ["on_progress"],
    "twin.recording": ["Recording"],
    "twin.scans": ["Scan", "Scans"],
    "twin.site": ["Site"],
    "twin.tracks": ["Fix", "track_table"],
    "validation.track_files": ["read_track", "write_track"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'indoortwin' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
