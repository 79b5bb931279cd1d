"""The report on one run of a scenario."""

import pandas as pd

from scenarios.ablation_report import ablation_sections
from scenarios.comparisons import published_sections, ranking_sections
from scenarios.locate import height_for
from scenarios.simulate import Simulation
from validation.range_errors import range_errors
from validation.report.scenes import scene_sections
from validation.report.sound_report import sound_sections
from validation.report.states import state_sections
from validation.report.track_report import track_report


def run_report(simulation: Simulation, tracks: dict[str, pd.DataFrame], metrics: pd.DataFrame) -> str:
    scenario, site, recording = simulation.scenario, simulation.site, simulation.recording
    height_m = height_for(recording, None)
    ranges = (
        None
        if recording.observations.ranges.empty
        else range_errors(recording, site, site.elevation_m + height_m)
    )
    subtitle = f"{scenario.description} Seed {simulation.seed}.".strip()
    more = [
        *sound_sections(recording, site, height_m),
        *scene_sections(site, recording.observations.aids.scenes),
        *published_sections(scenario, metrics),
        *ablation_sections(simulation, tracks),
        *ranking_sections(scenario, recording.truth, tracks),
        *state_sections(site, recording.truth, tracks),
    ]
    return track_report(
        scenario.name, subtitle, "simulated", site, recording.truth, tracks, metrics, ranges, more
    )
