"""Who may do what."""

import hmac
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, get_args

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from newkind.errors import Forbidden, Unauthorized
from newkind.schemas import DEFAULT_COLLECTION, Key, Role
from newkind.server.api.context import Named, parts_of

_ROLES = get_args(Role)
_OWNER = Key(id="", role="admin")
_bearer = HTTPBearer(auto_error=False, description="Not needed on loopback.")
_Offered = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


async def _caller(request: Request, offered: _Offered) -> Key:
    parts = await parts_of(request)
    if offered is None:
        if parts.settings.needs_keys:
            raise Unauthorized("This server needs a key. Send `Authorization: Bearer KEY`, or set NEWKIND_KEY.")
        return _OWNER
    if parts.settings.admin_key and hmac.compare_digest(
        offered.credentials.encode(), parts.settings.admin_key.encode()
    ):
        return _OWNER
    key = await run_in_threadpool(parts.service.keys.find, offered.credentials)
    if key is None:
        raise Unauthorized("The key is wrong or has been revoked. Ask an admin for another.")
    request.state.limited = key.collections is not None
    return key


Caller = Annotated[Key, Depends(_caller)]


def permit(key: Key, role: Role, collection: str | None) -> None:
    """`collection` is None for what concerns the whole server."""
    if _ROLES.index(key.role) < _ROLES.index(role):
        raise Forbidden(f"This needs a key with the role {role}; this key's role is {key.role}.")
    if key.collections is not None and collection not in key.collections:
        raise Forbidden(f"This key is limited to the collections {', '.join(key.collections)}.")


def _on_collection(role: Role) -> Callable[..., Awaitable[None]]:
    async def check(request: Request, offered: _Offered, collection: Named = DEFAULT_COLLECTION) -> None:
        permit(await _caller(request, offered), role, collection)

    return check


async def _on_server(key: Caller) -> None:
    permit(key, "admin", None)


ANY_KEY: Any = [Depends(_caller)]
CLASSIFY: Any = [Depends(_on_collection("classify"))]
TEACH: Any = [Depends(_on_collection("teach"))]
ADMIN: Any = [Depends(_on_collection("admin"))]
SERVER_ADMIN: Any = [Depends(_on_server)]
