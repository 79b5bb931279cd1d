"""The open document. Each public method of `Session` is an address under /api."""

import itertools
from dataclasses import replace
from pathlib import Path

from estimators.registry import estimator_names
from indoortwin.studio import documents
from indoortwin.studio.documents import Document, Picture
from indoortwin.studio.folder import Folder
from indoortwin.studio.guard import MAX_BODY_BYTES
from indoortwin.studio.uploads import PICTURES, Upload, read_upload
from indoortwin.studio.views import Json, document_view
from scenarios.catalogue import describe_scenarios
from scenarios.drafts import ROAMING_S, names_only_data, scenario_of
from twin.errors import InputError
from twin.materials import materials
from twin.world.profiles import bundled_profiles


class Session:
    def __init__(self, folder: Folder, source: str) -> None:
        self._folder, self._revision = folder, 0
        self.document = documents.open_document(folder, source)

    def _show(self, document: Document, notes: list[str] | None = None) -> Json:
        documents.keep(self._folder, document)
        self.document = document
        self._revision += 1
        return self.state() | {"notes": notes or []}

    def _check(self, revision: int) -> None:
        if revision != self._revision:
            raise InputError("another tab has changed the site: reload this one")

    def choices(self) -> Json:
        return {
            "materials": list(materials()),
            "terminals": list(bundled_profiles()),
            "estimators": estimator_names(),
            "bundled": describe_scenarios(),
            "pictures": PICTURES,
            "upload_bytes": MAX_BODY_BYTES,
            "roaming_s": ROAMING_S,
            "folder": str(self._folder.root),
        }

    def files(self) -> Json:
        return self._folder.contents() | {"unsaved": documents.unsaved_sources(self._folder)}

    def state(self) -> Json:
        return document_view(self.document) | {"revision": self._revision}

    def open(self, source: str) -> Json:
        return self._show(documents.open_document(self._folder, source))

    def discard(self, source: str) -> Json:
        """Drop the unsaved work on `source`. What was only uploaded gives way to an empty site."""
        documents.forget(self._folder, source)
        if source != self.document.source:
            return self.state()
        saved = self.document.saved
        return self._show(replace(self.document, scenario=saved)) if saved else self.open("new:untitled")

    def upload(self, upload: Upload, data: bytes) -> Json:
        scenario, picture, notes = read_upload(self._folder, upload, data)
        if scenario is None:
            return self._show(replace(self.document, picture=picture))
        taken = documents.unsaved_sources(self._folder)
        sources = (f"upload:{upload.name}" + f" ({n})" * (n > 1) for n in itertools.count(1))
        source = next(each for each in sources if each not in taken)
        names = documents.fresh_names(Path(upload.name).stem)
        return self._show(Document(source, scenario, None, names, picture), notes)

    def picture(self, file: documents.PictureFile) -> bytes:
        return self._folder.own(file).read_bytes()

    def edit(self, revision: int, draft: Json, picture: Picture | None = None) -> Json:
        self._check(revision)
        document, (scenario, gone) = self.document, scenario_of(draft, "Not changed")
        known = (*document.scenario.estimators, *(document.saved or document.scenario).estimators)
        for entrant in scenario.estimators:
            if entrant not in known and not names_only_data(entrant):
                raise InputError(
                    f"estimator '{entrant.title}' names code or a file, which the studio does not take"
                )
        notes = [f"What the scenario's reality said of {', '.join(gone)} has gone too."] * bool(gone)
        return self._show(replace(document, scenario=scenario, picture=picture), notes)

    def save(self, revision: int, site: str, scenario: str, overwrite: list[str]) -> Json:
        """Files that exist, and that `overwrite` does not name, come back as a question."""
        self._check(revision)
        paths = documents.targets(self._folder, {"site": site, "scenario": scenario})
        existing = [self._folder.name(path) for path in paths.values() if path.exists()]
        if set(existing) - set(overwrite):
            return {"existing": existing}
        written = {kind: self._folder.name(path) for kind, path in paths.items()}
        return self._show(documents.save(self._folder, self.document, paths)) | {"written": written}
