"""Decoding an image to 8-bit grey."""

import io
import warnings
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageOps

from ridgeline.errors import UnreadableError

FORMATS = ("PNG", "TIFF", "JPEG", "BMP", "JPEG2000", "PPM", "WEBP", "GIF")
MOST_PIXELS = 40_000_000


@dataclass(frozen=True)
class Decoded:
    pixels: np.ndarray
    dpi: float | None  # what the header says


def decode(data: bytes) -> Decoded:
    if not data:
        raise UnreadableError("the file is empty")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise UnreadableError(f"{image.width} x {image.height} is more than {MOST_PIXELS:,} pixels")
            if image.format == "TIFF" and getattr(image, "is_animated", False):
                raise UnreadableError("the TIFF has several pages; save each print as a file of its own")
            ImageOps.exif_transpose(image, in_place=True)
            return Decoded(_grey(image), float(image.info["dpi"][0]) if "dpi" in image.info else None)
    except UnreadableError:
        raise
    except Image.UnidentifiedImageError:
        raise UnreadableError("not an image in PNG, TIFF, JPEG, JPEG 2000, BMP, PGM, WebP or GIF") from None
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        raise UnreadableError(f"the image is damaged: {error}") from None


def encode(pixels: np.ndarray) -> bytes:
    """A grey, RGB or RGBA array as PNG. Anything but uint8 is stretched to 8 bits."""
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if (
        not pixels.size
        or pixels.dtype.kind not in "buif"
        or pixels.ndim < 2
        or pixels.shape[2:] not in ((), (3,), (4,))
    ):
        raise UnreadableError(f"a {pixels.dtype} array of shape {pixels.shape} is not a grey, RGB or RGBA image")
    pixels = pixels if pixels.dtype == np.uint8 else _to_8_bits(pixels)
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    return cv2.imencode(".png", pixels)[1].tobytes()


def _grey(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        return _to_8_bits(np.asarray(image))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "L" else image.convert("L"))


def _to_8_bits(pixels: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    return cv2.normalize(values, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
