"""The bundled scenarios and sweeps."""

from pathlib import Path

from twin.errors import InputError, suggestion
from twin.io.documents import read_yaml
from twin.io.files import PathLike, write_text

BUNDLED = Path(__file__).parent / "bundled"
BUNDLED_SWEEPS = Path(__file__).parent / "sweeps" / "bundled"


def _listed(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def _find(name: PathLike, folder: Path, kind: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    bundled = _listed(folder)
    if str(name).lower() in bundled:
        return bundled[str(name).lower()]
    raise InputError(f"{name}: no such file or bundled {kind}: {suggestion(str(name), bundled)}")


def _descriptions(folder: Path) -> dict[str, str]:
    return {name: read_yaml(path).get("description", "") for name, path in _listed(folder).items()}


def _copy(source: Path, out: PathLike | None) -> Path:
    path = Path(out or source.name)
    if path.exists():
        raise InputError(f"{path}: exists already; choose another name")
    write_text(path, source.read_text(encoding="utf-8"))
    return path


def bundled_scenarios() -> dict[str, Path]:
    return _listed(BUNDLED)


def scenario_path(name: PathLike) -> Path:
    return _find(name, BUNDLED, "scenario")


def describe_scenarios() -> dict[str, str]:
    """Each bundled scenario's name and description."""
    return _descriptions(BUNDLED)


def copy_scenario(name: str, out: PathLike | None = None) -> Path:
    """Copy a bundled scenario out for editing, comments and all."""
    return _copy(scenario_path(name), out)


def sweep_path(name: PathLike) -> Path:
    return _find(name, BUNDLED_SWEEPS, "sweep")


def describe_sweeps() -> dict[str, str]:
    """Each bundled sweep's name and description."""
    return _descriptions(BUNDLED_SWEEPS)


def copy_sweep(name: str, out: PathLike | None = None) -> Path:
    """Copy a bundled sweep out for editing, comments and all."""
    return _copy(sweep_path(name), out)
