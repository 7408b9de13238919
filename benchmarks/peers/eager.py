"""The usual recipe: timm's networks in eager torch, torchvision's transforms, and the nearest class mean."""

import io
import os

import torch
from PIL import Image
from torch.nn.functional import normalize
from torchvision import transforms

from newkind.model.extractor import hub, stock
from newkind.training.backbones import network

_CLASSES = 10


class Eager:
    """Runs the networks of the stock extractor that PEER_EXTRACTOR names."""

    def __init__(self) -> None:
        name, device = os.environ["PEER_EXTRACTOR"], os.environ["PEER_DEVICE"]
        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
        self._place = {"device": device, "dtype": torch.float32 if device == "cpu" else torch.float16}
        framing, bicubic = stock.manifests()[name].preprocessing, transforms.InterpolationMode.BICUBIC
        side = round(framing.size / framing.crop)
        self._frame = transforms.Compose(
            [
                transforms.Resize(side if framing.long_photos else (side, side), bicubic),
                transforms.CenterCrop(framing.size),
                transforms.ToTensor(),
            ]
        )
        self._towers = [
            (
                transforms.Normalize(*((0.5, 0.5) if source == hub.SIGLIP2 else (framing.mean, framing.std))),
                network(source, img_size=framing.size).eval().to(**self._place),
            )
            for source in stock.SOURCES[name]
        ]
        self._means = normalize(torch.randn(_CLASSES, sum(net.num_features for _, net in self._towers)))

    @torch.inference_mode()
    def classify(self, photos: list[bytes]) -> list[dict[str, int]]:
        frames = [self._frame(Image.open(io.BytesIO(photo)).convert("RGB")) for photo in photos]
        batch = torch.stack(frames).to(**self._place)
        embeddings = torch.cat([normalize(net(scale(batch))) for scale, net in self._towers], 1)
        return [{"label": label} for label in (embeddings.float().cpu() @ self._means.T).argmax(1).tolist()]
