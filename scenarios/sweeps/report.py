"""A sweep's report, with its figures and tables as files of their own."""

from pathlib import Path

import pandas as pd

from scenarios.scenario import file_stem
from scenarios.sweeps.plan import Plan
from twin.io.files import staged_folder, write_text
from validation.curves import Axis

REPORT = "report.html"
_FOLDERS = ("figures", "tables")


def clear_report(out: Path) -> None:
    """An earlier report must not outlive the results that it shows."""
    (out / REPORT).unlink(missing_ok=True)
    for name in _FOLDERS:
        if (out / name).is_dir():
            with staged_folder(out / name):
                pass


def write_report(plan: Plan, results: pd.DataFrame, out: Path) -> None:
    from validation.report.exports import export_figure, export_table  # matplotlib is slow to import
    from validation.report.page import render_page
    from validation.report.sweep_report import sweep_exhibits, sweep_headlines

    spec, recordings = plan.spec, plan.kit.recordings
    studies = {
        study.title: [
            Axis(
                name,
                factor.label or name,
                factor.log,
                bool(study.points and not factor.values),
                factor.published,
            )
            for name, factor in study.vary.items()
        ]
        for study in spec.all_studies
    }
    exhibits = sweep_exhibits(results, studies, spec.metric)
    with staged_folder(out / "figures") as figures, staged_folder(out / "tables") as tables:
        stems: set[str] = set()
        for name, section, data in exhibits:
            stem = file_stem(name).lower()[:120]
            stems.add(stem := f"{stem}-{len(stems)}" if stem in stems else stem)
            if section.figure is not None:
                export_figure(section.figure, figures / stem)
            export_table(data, data if section.table is None else section.table, tables / stem)
    real = [not each.walk.simulated for each in recordings]
    badge = "simulated" if not any(real) else "recorded" if all(real) else "recorded and simulated"
    seeds = (
        f"Seeds {spec.seed_range[0]} to {spec.seed_range[-1]}"
        if spec.seeds > 1
        else f"Seed {spec.first_seed}"
    )
    drawn = ", which draw the perturbations and the estimators' own randomness, not new walks" * bool(
        recordings
    )
    page = render_page(
        spec.name or "sweep",
        f"{spec.description} {seeds}{drawn}.".strip(),
        badge,
        sweep_headlines(results, spec.metric),
        [exhibit.section for exhibit in exhibits],
    )
    write_text(out / REPORT, page)
