"""The one folder that the studio reads and writes."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from hardware.capture import MANIFEST
from scenarios.playback import is_live
from twin.errors import InputError

_OWN = ".indoortwin-studio"
_DEPTH = 3
_MOST_FILES = 500
_MOST_FOLDERS = 2000
_RECORDINGS = (".csv", ".tsv", ".parquet", ".log", ".txt", ".wav", ".flac")
YAML = (".yaml", ".yml")


class Folder:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root}: no such folder")
        self.root = root.resolve()

    def path(self, name: str | Path) -> Path:
        """Links are followed before the check, and a folder's own links are checked too."""
        if "\0" in str(name):
            raise InputError(f"{str(name)!r} is not a file name")
        path = Path(os.path.realpath(self.root / name))
        if not path.is_relative_to(self.root):
            raise InputError(f"{name}: is outside the studio's folder; --folder chooses another")
        return path

    def recording(self, name: str) -> Path:
        """A file, or a capture none of whose files leads outside."""
        path = self.path(name)
        path = path.parent if path.name == MANIFEST else path
        for part in path.iterdir() if path.is_dir() else ():
            self.path(part.relative_to(self.root))
        return path

    def new_name(self, name: str) -> Path:
        """A place that the user may have something written to."""
        path = self.path(name)
        if path == self.root or any(part[0] == "." for part in path.relative_to(self.root).parts):
            raise InputError(f"'{name}': give a name, and not a hidden one")
        return path

    def own(self, name: str = "") -> Path:
        """A place among the studio's drafts and pictures."""
        return self.path(Path(_OWN, name))

    def own_for(self, text: str | bytes, suffix: str) -> Path:
        return self.own(
            hashlib.sha256(text if isinstance(text, bytes) else ascii(text).encode()).hexdigest()[:20]
            + suffix
        )

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _walk(self) -> Iterator[Path]:
        """Files, and captures as their folders."""
        for parent, folders, files in itertools.islice(os.walk(self.root), _MOST_FOLDERS):
            here = Path(parent)
            if MANIFEST in files:
                yield here
                files = []
            deep = len(here.relative_to(self.root).parts) >= _DEPTH
            folders[:] = [] if deep else sorted(name for name in folders if not name.startswith("."))
            yield from (here / name for name in sorted(files) if name.isprintable() and name[0] != ".")

    def contents(self) -> dict[str, list[str]]:
        found = [path for path in self._walk() if Path(os.path.realpath(path)).is_relative_to(self.root)]
        groups = {
            "documents": filter(_is_document, found),
            "captures": filter(Path.is_dir, found),
            "live": filter(is_live, found),
            "logs": (path for path in found if path.suffix.lower() in _RECORDINGS and path.is_file()),
        }
        return {
            kind: [*map(self.name, itertools.islice(paths, _MOST_FILES))] for kind, paths in groups.items()
        }


def _is_document(path: Path) -> bool:
    if path.suffix.lower() not in YAML or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        head = file.read(65536).replace(b"\0", b"")  # UTF-16 as well
    return bool(re.search(rb"(?i)\b(site|floors|access_points|anchors)\W?\s*:", head))
