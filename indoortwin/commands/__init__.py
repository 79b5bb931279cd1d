"""Each module here has a typer `app` whose commands join the command line."""
