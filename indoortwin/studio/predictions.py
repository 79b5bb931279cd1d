"""What the plan predicts for the open document. Each public method is an address under /api."""

from typing import Literal

from indoortwin.studio import views
from indoortwin.studio.session import Session
from indoortwin.studio.views import Json
from scenarios.workbench import Workbench, outline_of
from twin.errors import InputError
from twin.io.documents import validate
from twin.progress import on_progress
from twin.site import AccessPoint, Anchor, Device, Point2

Kind = Literal["access_points", "anchors"]


class _Overtaken(Exception):
    pass


def _device(kind: Kind, fields: Json) -> Device:
    schema: type[Device] = AccessPoint if kind == "access_points" else Anchor
    return validate(schema, fields, "the device")


class Predictions:
    """None of these changes the document, so an edit never waits for a map."""

    def __init__(self, session: Session) -> None:
        self._session, self._workbench = session, Workbench(session.document.scenario)

    @property
    def _bench(self) -> Workbench:
        self._workbench.scenario = self._session.document.scenario
        return self._workbench

    def map(self) -> Json | None:
        """None if the building changed while it was traced, which for a large one takes seconds."""
        bench = self._bench

        def give_way(*_: object) -> None:
            if self._session.document.scenario.site.floors != bench.scenario.site.floors:
                raise _Overtaken

        try:
            with on_progress(give_way):
                shown = views.map_view(bench.error_map().predict())
        except _Overtaken:
            return None
        except InputError as error:  # a plan that is half drawn may have nowhere to stand
            return {"problem": str(error)}
        return shown | {"outline": views.rings_view(outline_of(bench.level))}

    def drag(self, kind: Kind, device: Json) -> Json:
        """The map as it would be with the device there. The drop is an edit."""
        return views.map_view(self._bench.error_map(_device(kind, device)).predict())

    def new_device(self, kind: Kind, place_m: Point2) -> Json:
        site = self._bench.with_device("ap" if kind == "access_points" else "anchor", place_m)
        return {"device": getattr(site, kind)[-1].model_dump(mode="json"), "frame_s": site.frame_s}

    def paths(self, kind: Kind, device: Json, place_m: Point2) -> Json:
        return views.link_view(self._bench.explain(_device(kind, device), place_m))
