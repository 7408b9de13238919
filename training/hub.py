"""Published weights on the Hugging Face hub, each pinned to a revision and checked against its hash."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import timm

from newkind.errors import CannotStart

_FILE = "model.safetensors"


@dataclass(frozen=True)
class Source:
    repository: str
    revision: str
    sha256: str
    licence: str

    def network(self, **options: Any) -> Any:
        """timm's module with these weights."""
        name = self.repository.removeprefix("timm/")
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay={"file": str(self.file())}, **options)

    def file(self) -> Path:
        for again in (False, True):
            path = self._download(again=again)
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == self.sha256:
                    return path
        raise CannotStart(f"The download of {self.repository} has the wrong SHA-256. Check HF_ENDPOINT and any proxy.")

    def _download(self, *, again: bool) -> Path:
        try:
            return Path(
                huggingface_hub.hf_hub_download(self.repository, _FILE, revision=self.revision, force_download=again)
            )
        except Exception as error:  # The hub's client lets through the errors of whichever HTTP library it uses.
            raise CannotStart(
                f"Cannot download {self.repository} from Hugging Face ({type(error).__name__}). It is needed once: "
                "check the network and free disk space, or give --model a bundle made on another machine."
            ) from error


DINOV2_SMALL = Source(
    "timm/vit_small_patch14_dinov2.lvd142m",
    "4610ca143709d58a633b6397a74412c2c3842454",
    "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    "Apache-2.0",
)
DINOV2_BASE = Source(
    "timm/vit_base_patch14_dinov2.lvd142m",
    "4685c99dabffe5affac90bd99dbffd25801ae58d",
    "55cbb5d887b336d430e649c277b85a1429e724871f9d02ac16203235886d8c7b",
    "Apache-2.0",
)
RESNET18 = Source(
    "timm/resnet18.tv_in1k",
    "bbd144b3e5565108aad885f145491d11bc6ce807",
    "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
    "BSD-3-Clause",
)
