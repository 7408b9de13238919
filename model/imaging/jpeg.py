"""Whether a JPEG holds all its pixel data. Its end marker does not tell.

Some cameras send none. And where the data stops early at one, libjpeg paints the rest grey with a warning that Pillow
does not pass on.
"""

import io
import re
from dataclasses import dataclass

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

END = b"\xff\xd9"

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
"""Any but those that stand within pixel data, or have no length."""
_SEQUENTIAL, _PROGRESSIVE, _SCAN = b"\xc0\xc1\xc3\xc9\xcb", b"\xc2\xca", 0xDA
_MOST_SEGMENTS = 10_000
_ZEROS_KEPT = 16
"""Pixel data may end in a few. More are the padding of a buffer, or what a power cut left."""
_NOISE = b"".join(b"\x5a\xa7\x93\x6c" * 16 + bytes([0xFF, restart]) for restart in range(0xD0, 0xD8))


@dataclass(frozen=True)
class Jpeg:
    body: bytes
    """The first picture, up to its end marker."""
    has_end: bool
    progressive: bool

    @classmethod
    def parse(cls, data: bytes) -> "Jpeg":
        """Raises ValueError if a scan is missing, as in a progressive picture that stops while it is blurred."""
        missing: set[tuple[int, int]] = set()  # Pairs of a component and a frequency.
        progressive, at = False, 0
        for _ in range(_MOST_SEGMENTS):
            if not (marker := _MARKER.search(data, at)) or marker[0] == END:
                break
            at = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
            kind, segment = marker[0][1], data[marker.end() + 2 : at]
            if kind in _SEQUENTIAL + _PROGRESSIVE:
                progressive = kind in _PROGRESSIVE
                missing = {(component, frequency) for component in segment[6::3] for frequency in range(64)}
            elif kind == _SCAN:
                first, last, coarseness = segment[-3:] if progressive else (0, 63, 0)
                if not coarseness & 15:
                    missing -= {(c, frequency) for c in segment[1:-3:2] for frequency in range(first, last + 1)}
        else:
            raise ValueError(f"it has over {_MOST_SEGMENTS:,} segments")
        if missing:
            raise ValueError("its last scans are missing")
        if marker:
            return cls(data[: marker.start()], has_end=True, progressive=progressive)
        return cls(
            data[: len(data.rstrip(b"\0")) + _ZEROS_KEPT].rstrip(b"\xff"), has_end=False, progressive=progressive
        )

    def require_whole(self, decoded: Image.Image) -> None:
        """Raises ValueError unless it is. Whole pixel data gives the same picture whatever follows it."""
        corner = decoded.crop((decoded.width - 1, decoded.height - 1, *decoded.size)).tobytes()
        painted_grey = set(corner) <= {127, 128}
        if (painted_grey or not self.has_end) and self._pixels(END) != self._pixels(_NOISE + END):
            raise ValueError("its pixel data stops early")

    def _pixels(self, ending: bytes) -> int:
        image = JpegImageFile(io.BytesIO(self.body + ending))
        if not self.progressive:  # The last scans of a progressive picture hold only detail.
            image.draft(None, (1, 1))
        return hash(image.tobytes())
