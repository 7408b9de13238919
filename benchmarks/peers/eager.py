"""The usual recipe: timm's DINOv2-small in eager torch, torchvision's transforms, and the nearest class mean."""

import io
import os

import timm
import torch
from PIL import Image
from torchvision import transforms

_CLASSES = 10


class Eager:
    def __init__(self) -> None:
        size = int(os.environ["PEER_SIZE"])
        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
        weights = {"pretrained": True, "pretrained_cfg_overlay": {"file": os.environ["PEER_WEIGHTS"]}}
        self._model = timm.create_model("vit_small_patch14_dinov2.lvd142m", img_size=size, **weights).eval()
        device = os.environ["PEER_DEVICE"]
        self._place = {"device": device, "dtype": torch.float32 if device == "cpu" else torch.float16}
        self._model.to(**self._place)
        self._transform = transforms.Compose(
            [
                transforms.Resize(round(size / 0.875), transforms.InterpolationMode.BICUBIC),
                transforms.CenterCrop(size),
                transforms.ToTensor(),
                transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
            ]
        )
        self._means = torch.nn.functional.normalize(torch.randn(_CLASSES, 384)).to(**self._place)

    @torch.inference_mode()
    def classify(self, photos: list[bytes]) -> list[dict[str, int]]:
        batch = torch.stack([self._transform(Image.open(io.BytesIO(photo)).convert("RGB")) for photo in photos])
        return [{"label": label} for label in (self._model(batch.to(**self._place)) @ self._means.T).argmax(1).tolist()]
