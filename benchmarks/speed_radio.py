"""Radio paths beside Sionna RT, on one building and at one depth."""

import ctypes.util
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.timing import Case, best_time_s
from twin import plan
from twin.materials import materials
from twin.paths.tracer import Limits, Tracer
from twin.radio import Radio
from twin.site import Floor, Wall

CARRIER_HZ = 2.437e9
DEPTH = 4


def building() -> Floor:
    """36 × 22 m and 18 walls: rooms on both sides of a corridor."""
    walls = [Wall(points=[[0, 0], [36, 0], [36, 22], [0, 22], [0, 0]], material="concrete", thickness_m=0.2)]
    for near_m, far_m in ((9.5, 0), (12.5, 22)):
        walls += [Wall(points=[[x, near_m], [x + 10.5, near_m]], material="brick") for x in (0, 12, 24)]
        walls += [Wall(points=[[x, near_m], [x, far_m]], material="brick") for x in (7, 14, 21, 28)]
    return Floor(walls=walls)


def sionna_time_s(floor: Floor, sources_m: np.ndarray, receivers_m: np.ndarray, repeats: int = 2) -> float:
    """Sionna models a wall as one sheet with a thickness, so it gets each centre line as a rectangle."""
    os.environ.setdefault("DRJIT_LIBLLVM_PATH", ctypes.util.find_library("LLVM-19") or "")
    import trimesh
    from sionna import rt

    low, high = floor.points_m().min(axis=0), floor.points_m().max(axis=0)
    corners = [low, [high[0], low[1]], high, [low[0], high[1]]]
    sheets = {
        (floor.floor_material, 0.2): [[[*c, 0] for c in corners]],
        (floor.ceiling_material, 0.201): [[[*c, floor.height_m] for c in corners]],
    }
    for s in plan.wall_segments(floor):
        top_m = s.wall.height_m or floor.height_m
        sheet = [[*s.start, 0], [*s.end, 0], [*s.end, top_m], [*s.start, top_m]]
        sheets.setdefault((s.wall.material, s.wall.thickness_m), []).append(sheet)
    scene = rt.load_scene()
    scene.frequency = CARRIER_HZ
    with tempfile.TemporaryDirectory() as folder:
        for n, ((name, thickness_m), quads) in enumerate(sheets.items()):
            faces = (4 * np.arange(len(quads))[:, None, None] + [[0, 1, 2], [0, 2, 3]]).reshape(-1, 3)
            trimesh.Trimesh(np.reshape(quads, (-1, 3)), faces, process=False).export(
                path := Path(folder, f"{n}.ply")
            )
            values = materials()[name]
            conductivity = values.conductivity_s_m * (CARRIER_HZ / 1e9) ** values.conductivity_exponent
            material = rt.RadioMaterial(f"m{n}", thickness_m, values.permittivity, conductivity)
            scene.edit(add=rt.SceneObject(fname=str(path), name=f"o{n}", radio_material=material))
    scene.tx_array = scene.rx_array = rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="V")
    for kind, positions_m in ((rt.Transmitter, sources_m), (rt.Receiver, receivers_m)):
        for n, position_m in enumerate(positions_m.tolist()):
            scene.add(kind(f"{kind.__name__}{n}", position=position_m))
    solver = rt.PathSolver()

    def solve() -> np.ndarray:
        # A hundredth of its default number of rays: the fastest setting that still finds most of the paths.
        paths = solver(
            scene, max_depth=DEPTH, samples_per_src=10_000, max_num_paths_per_src=100_000, refraction=True
        )
        paths.tau.numpy()
        return paths.valid.numpy()

    print(f"Sionna RT finds {solve().sum() / len(sources_m) / len(receivers_m):.0f} paths a link")
    return best_time_s(solve, repeats)


def cases() -> Iterator[Case]:
    floor, rng = building(), np.random.default_rng(0)
    tracer = Tracer(floor, Radio(CARRIER_HZ), Limits(depth=DEPTH, loss_db=300, diffraction=False))
    for sources, receivers in ((16, 25), (4, 100)):
        sources_m = rng.uniform([1, 1, 2.8], [35, 21, 2.8], (sources, 3))
        receivers_m = rng.uniform([1, 1, 1.2], [35, 21, 1.2], (receivers, 3))

        def trace(sources_m: np.ndarray = sources_m, receivers_m: np.ndarray = receivers_m) -> int:
            # Nothing is pruned by energy or kept between runs, as in Sionna.
            tracer.beams.cache_clear()
            return sum(len(tracer.trace(source_m, receivers_m).length_m) for source_m in sources_m)

        print(f"indoortwin finds {trace() / 400:.0f} paths a link")
        name = f"radio paths, {sources} APs × {receivers} places, depth {DEPTH}"
        yield Case(name, best_time_s(trace), "Sionna RT", sionna_time_s(floor, sources_m, receivers_m), 20)
