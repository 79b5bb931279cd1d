"""The report on one walk."""

from collections.abc import Mapping, Sequence

import pandas as pd
from scipy.stats import median_abs_deviation

from twin.site import Site
from validation.metrics import errors
from validation.report import track_figures as figures
from validation.report.page import Section, render_page
from validation.report.style import styled

HEADINGS = {
    "estimator": "Estimator",
    "n": "Fixes",
    "availability": "Availability",
    "mean_m": "Mean",
    "rmse_m": "RMSE",
    "p50_m": "P50",
    "p75_m": "P75",
    "p90_m": "P90",
    "p95_m": "P95",
    "max_m": "Max",
    "coverage95": "Coverage 95",
    "seconds": "Seconds",
}


def _range_section(range_errors: pd.DataFrame) -> list[Section]:
    sight = range_errors["los"].map({True: "LOS", False: "NLOS"}).astype(object).fillna("all links")
    groups = {str(name): rows for name, rows in range_errors.groupby(sight) if rows["error_m"].notna().any()}
    if not groups:
        return []
    table = pd.DataFrame(
        {
            "Link": name,
            "Attempts": len(rows),
            "Share failed": rows["error_m"].isna().mean(),
            "Median": rows["error_m"].median(),
            "Robust spread": median_abs_deviation(rows["error_m"].dropna(), scale="normal"),
            "P5": rows["error_m"].quantile(0.05),
            "P95": rows["error_m"].quantile(0.95),
        }
        for name, rows in groups.items()
    )
    text = "What the estimators had to work with, in metres. LOS links have a clear straight path; NLOS links do not."
    return [Section("Range error", text, figures.range_error_figure(groups), table)]


def track_report(
    title: str,
    subtitle: str,
    badge: str,
    site: Site | None,
    truth: pd.DataFrame,
    tracks: Mapping[str, pd.DataFrame],
    metrics: pd.DataFrame,
    range_errors: pd.DataFrame | None = None,
    more: Sequence[Section] = (),
) -> str:
    best = metrics.sort_values("rmse_m").iloc[0]
    name = best["estimator"]
    headlines = {"Lowest RMSE": name} if len(tracks) > 1 else {}
    if best["n"]:
        headlines |= {
            "Median error": f"{best['p50_m']:.2f} m",
            "90% of fixes within": f"{best['p90_m']:.2f} m",
        }
    headlines["Epochs with a fix"] = f"{best['availability']:.0%}"
    by_estimator = {label: errors(track, truth) for label, track in tracks.items()}
    with styled():
        sections = [
            Section(
                "The walk",
                f"The truth, and the track of {name} with some of its 95% ellipses.",
                figures.plan_figure(site, truth, tracks, name),
            ),
            Section(
                "Accuracy",
                "Horizontal error in metres. Availability is the share of epochs with a fix. "
                "Coverage is the share of true positions inside the reported 95% ellipse.",
                figures.cdf_figure(by_estimator),
                metrics.rename(columns=HEADINGS),
            ),
            Section(
                "Error over time",
                "A break in a line is an epoch with no fix.",
                figures.timeline_figure(by_estimator),
            ),
        ]
        if len(tracks) > 1:
            small_plans = figures.small_plans_figure(site, truth, tracks, name)
            sections.append(
                Section(
                    "The other estimators", "The same observations, with the truth in black.", small_plans
                )
            )
        if range_errors is not None:
            sections += _range_section(range_errors)
    return render_page(title, subtitle, badge, headlines, [*sections, *more])
