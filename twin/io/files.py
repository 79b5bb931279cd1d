"""Text in, and output that appears whole or not at all."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ftfy

from twin.errors import InputError

PathLike = str | Path
_INVENTORY = ".indoortwin-files.json"


def existing_file(path: PathLike, most_bytes: int | None = None) -> Path:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: {'is not a file' if path.exists() else 'no such file'}")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path}: the file is empty")
    if most_bytes is not None and size > most_bytes:
        raise InputError(f"{path}: {size / 1e6:,.0f} MB is over the limit of {most_bytes / 1e6:,.0f} MB")
    return path


def decode(data: bytes, path: PathLike) -> str:
    text = ftfy.guess_bytes(data)[0].removeprefix("\ufeff")
    if "\0" in text:
        raise InputError(f"{path}: not a text file")
    return text


def read_text(path: PathLike, most_bytes: int) -> str:
    text = decode(existing_file(path, most_bytes).read_bytes(), path)
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty")
    return text


@contextmanager
def _scratch_folder(parent: Path, target: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(dir=parent, prefix=".staging-") as folder:
            yield Path(folder)
    except OSError as error:
        # A full disk names no file, and the scratch path would mean nothing to the user.
        if error.errno and (error.filename is None or ".staging-" in str(error.filename)):
            error.filename = str(target)
        raise


@contextmanager
def staged_file(path: PathLike) -> Iterator[Path]:
    """A scratch path that takes the place of `path` if the block succeeds."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path}: is a folder, but a file name is needed")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not an ordinary file")
    path.parent.mkdir(parents=True, exist_ok=True)
    path = path.resolve()
    with _scratch_folder(path.parent, path) as folder:
        scratch = folder / path.name
        yield scratch
        scratch.replace(path)


@contextmanager
def staged_folder(path: PathLike) -> Iterator[Path]:
    """A scratch folder whose files move into `path` if the block succeeds.

    Files left over from our earlier output there are removed. Other files are left alone.
    """
    path = Path(path).resolve()
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: is a file, but a folder is needed")
    path.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_folder(path if path.exists() else path.parent, path) as scratch:
        yield scratch
        written = sorted(
            file.relative_to(scratch).as_posix() for file in scratch.rglob("*") if file.is_file()
        )
        (scratch / _INVENTORY).write_text(json.dumps(written))
        earlier = json.loads((path / _INVENTORY).read_text()) if (path / _INVENTORY).exists() else []
        for name in [*written, _INVENTORY]:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(path / name)
    for name in set(earlier) - set(written):
        if (path / name).resolve().is_relative_to(path):
            (path / name).unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with staged_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def refuse_to_overwrite(out: PathLike | None, *inputs: object) -> None:
    """Inputs that are not paths are ignored."""
    for source in inputs if out is not None and Path(out).exists() else ():
        if isinstance(source, str | Path) and Path(source).exists() and Path(source).samefile(str(out)):
            raise InputError(f"{out}: is also an input; choose another name for the output")
