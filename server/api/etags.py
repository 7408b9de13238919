"""The core's revisions as HTTP has them: ETag in replies, and If-Match in requests."""

from typing import Annotated

from fastapi import Depends, Header, Response

from newkind.core.revisions import Expected


async def _expected(
    if_match: Annotated[list[str] | None, Header(description="An ETag. Refuse with 412 if it is out of date.")] = None,
) -> Expected:
    # A proxy that compresses a reply marks its tag as weak.
    tags = [tag.strip().removeprefix("W/").strip('"') for line in if_match or [] for tag in line.split(",")]
    return None if if_match is None or tags == ["*"] else tags


IfMatch = Annotated[Expected, Depends(_expected)]


def tag(response: Response, revision: str) -> None:
    response.headers["ETag"] = f'"{revision}"'
