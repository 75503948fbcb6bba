"""Decoding an image to 8-bit grey. This runs in a child process, which should start quickly: import little here."""

import io
import math

import _wsq
import wsq  # noqa: F401  # It teaches Pillow to read a WSQ header.
from PIL import Image, ImageOps

from ridgeline.errors import UnreadableError

FORMATS = ("PNG", "WSQ", "JPEG2000", "TIFF", "JPEG", "BMP", "PPM", "WEBP", "GIF")
MOST_PIXELS = 40_000_000
LEAST_DPI, MOST_DPI = 200, 4000

Image.MAX_IMAGE_PIXELS = None  # The limit here is lower.


def decode(data: bytes) -> tuple[bytes, tuple[int, int], float | None]:
    """Returns the pixels, their rows and columns, and the header's dpi if it could be a scanner's."""
    try:
        image = _load(data)
        across, down = map(float, image.info.get("dpi", (0, 0)))
        known = LEAST_DPI <= across <= MOST_DPI and LEAST_DPI <= down <= MOST_DPI
        grey = _grey(image)
        if known and abs(across / down - 1) > 0.01:
            size = grey.width, max(round(grey.height * across / down), 1)
            require_few_pixels(*size)
            grey = grey.resize(size)
        ImageOps.exif_transpose(grey, in_place=True)
        return grey.tobytes(), (grey.height, grey.width), across if known else None
    except UnreadableError:
        raise
    except Image.UnidentifiedImageError:
        raise UnreadableError(
            "not an image in WSQ, JPEG 2000, PNG, TIFF, BMP, JPEG, PGM, WebP or GIF, or its header is damaged"
        ) from None
    except Exception as error:  # The decoders raise many kinds for a damaged file.
        raise UnreadableError(f"the image is damaged: {error}") from None


def require_few_pixels(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise UnreadableError(f"{width} x {height} is more than {MOST_PIXELS:,} pixels")


def gain_to_8_bits(low: float, high: float) -> float:
    """The factor that brings values from `low` to `high` to 8 bits, once `low` is taken off.

    They are stretched to fill the range, unless they use little of their own, which is taken to end at the next power
    of two. So 12 bits in a 16-bit file have full contrast, and a faint trace stays faint.
    """
    whole = 2.0 ** math.ceil(math.log2(max(high, -low, 1e-30)))
    return 255 / (high - low if high - low > whole / 4 else whole)


def _load(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=FORMATS)
    require_few_pixels(*image.size)
    if image.format == "TIFF" and getattr(image, "is_animated", False):
        raise UnreadableError("the TIFF has several pages; save each print as a file of its own")
    if image.format != "WSQ":
        image.load()
        return image
    pixels, width, height, dpi = _wsq.decompress(data)  # Through Pillow it takes twice as long, and loses the dpi.
    decoded = Image.frombytes("L", (width, height), pixels)
    decoded.info["dpi"] = dpi, dpi
    return decoded


def _grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        values = image.convert("F")
        low, high = values.getextrema()
        scale = gain_to_8_bits(low, high)  # type: ignore[arg-type]
        return values.point(lambda value: value * scale + (0.5 - low * scale)).convert("L")  # type: ignore[operator]
    if image.has_transparency_data:
        over = image.convert("RGBA")
        # Ridges drawn in white, with the rest transparent, would vanish on white.
        paper = "black" if over.convert("L").getextrema() == (255, 255) else "white"
        flat = Image.alpha_composite(Image.new("RGBA", image.size, paper), over).convert("L")
        flat.info = over.info
        return flat
    return image if image.mode == "L" else image.convert("L")
