"""The studio."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from indoortwin.terminal import say
from twin.errors import require

app = Typer()


@app.command()
def studio(
    site: Annotated[
        str | None,
        Argument(metavar="[SITE]", help="A site, scenario, drawing, capture, bundled name or folder."),
    ] = None,
    folder: Annotated[
        Path | None,
        Option(metavar="DIR", help="The only folder to read and write. Default: SITE's, or this one."),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. By default, any free one.")] = 0,
    board: Annotated[
        str | None,
        Option(metavar="PORT", help="A board to offer for recording, beside the serial ports found."),
    ] = None,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """See the building, move the devices and watch the walk, in the browser."""
    server = require("indoortwin.studio.server", "studio").Server(site, folder, port, board)
    say(f"Working in {server.folder.root}. Ctrl+C stops the studio, which is at")
    print(server.url, flush=True)
    server.serve(browser)
