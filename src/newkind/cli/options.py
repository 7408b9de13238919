"""The options that client commands share."""

from typing import Annotated

import typer

Url = Annotated[str, typer.Option("--url", envvar="NEWKIND_URL", help="The server's address.")]
Collection = Annotated[str, typer.Option("--collection", envvar="NEWKIND_COLLECTION", help="The collection.")]
Key = Annotated[str | None, typer.Option("--key", envvar="NEWKIND_KEY", help="The key, where the server asks for one.")]
Json = Annotated[bool, typer.Option("--json", envvar="NEWKIND_JSON", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", envvar="NEWKIND_YES", help="Do not ask first.")]

DEFAULT_URL = "http://127.0.0.1:8080"
