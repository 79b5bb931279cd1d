"""How well the twin predicts a real walk that it was not fitted to: python -m benchmarks.sim_to_real

INDOORTWIN_DATA is the folder that holds Intel's recordings and plan.
"""

import pandas as pd

import indoortwin
from benchmarks.first_paper import DATA
from scenarios.calibration.replay import compare, comparison_table
from twin.site import Site
from twin.world.profiles import Profile

INTEL = DATA / "intel-office"
SEEDS = range(5)


def intel_site() -> Site:
    return indoortwin.import_plan(
        INTEL / "plan.png",
        width_m=51.287,
        origin_m=(-44.538, -15.379),
        devices=INTEL / "Office1_80MHz_RSP_LIST.csv",
    ).site


def main() -> None:
    walk, *survey = (indoortwin.load_recording(INTEL / f"Office{n}_80MHz.csv") for n in (1, 2, 3))
    fitted = indoortwin.calibrate(survey, intel_site(), check=walk)
    calibration = fitted.after.calibration
    device = Profile(**calibration.device)
    unmapped = fitted.after.model_copy(update={"calibration": calibration.model_copy(update={"maps": {}})})
    twins = {
        "uncalibrated": (fitted.before, fitted.profile),
        "calibrated": (fitted.after, device),
        "without its maps": (unmapped, device),
    }
    table = comparison_table(
        {name: compare([walk], *twin, fitted.height_m, SEEDS) for name, twin in twins.items()}
    )
    print(table.round(2).to_string(index=False), f"APs flagged: {fitted.misplaced}", sep="\n")
    sites = {"no plan": walk.site, "imported plan": fitted.before, "calibrated plan": fitted.after}
    scores = [
        indoortwin.score(indoortwin.locate(walk, site, online=online), walk).assign(site=name, online=online)
        for online in (False, True)
        for name, site in sites.items()
    ]
    print(pd.concat(scores)[["site", "online", "p50_m", "p90_m"]].round(2).to_string(index=False))


if __name__ == "__main__":
    main()
