"""The web page and the demo's pictures."""

from fastapi import APIRouter

router = APIRouter(tags=["demo"])
