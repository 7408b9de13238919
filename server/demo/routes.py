"""The demo: drawn pictures to teach and to classify, so that a first try needs no photos."""

import io
from functools import cache

from fastapi import APIRouter

from newkind import schemas
from newkind.errors import NotFound
from newkind.server.api import access
from newkind.server.api.routes.classes import JpegResponse
from newkind.server.demo import pictures
from newkind.server.demo.drawing import portrait

router = APIRouter(prefix="/v1/demo", tags=["demo"], dependencies=access.ANY_KEY)

_CLASSES = {"apple": pictures.apple, "fish": pictures.fish, "mug": pictures.mug, "sailboat": pictures.sailboat}
_STRANGERS = {"clock": pictures.clock, "key": pictures.key, "ladder": pictures.ladder}
_TEACH, _TEST = range(1, 6), range(6, 9)
_PICTURES = {f"{label}-{n}.jpg": thing for label, thing in _CLASSES.items() for n in (*_TEACH, *_TEST)} | {
    f"{name}.jpg": thing for name, thing in _STRANGERS.items()
}


@router.get("")
async def list_demo() -> schemas.Demo:
    """The paths of a few classes' pictures, and of pictures that belong to none of them."""
    folder = f"{router.prefix}/pictures"
    classes = [
        schemas.DemoClass(
            label=label,
            teach=[f"{folder}/{label}-{n}.jpg" for n in _TEACH],
            test=[f"{folder}/{label}-{n}.jpg" for n in _TEST],
        )
        for label in _CLASSES
    ]
    return schemas.Demo(classes=classes, strangers=[f"{folder}/{name}.jpg" for name in _STRANGERS])


@router.get("/pictures/{name}", response_class=JpegResponse)
def get_demo_picture(name: str) -> JpegResponse:
    if name not in _PICTURES:
        raise NotFound("The demo has no such picture. GET /v1/demo lists them.")
    return JpegResponse(_drawn(name))


@cache
def _drawn(name: str) -> bytes:
    file = io.BytesIO()
    portrait(_PICTURES[name], seed=name).save(file, "JPEG", quality=90, subsampling=0)
    return file.getvalue()
