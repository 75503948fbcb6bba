"""Decoding an image to 8-bit grey. This runs in a child process, which should start quickly: import little here."""

import io
import math
import platform
import re
import signal

from PIL import ExifTags, Image, ImageOps

from ridgeline.errors import UnreadableError, WorkerError

FORMATS = ("PNG", "JPEG2000", "TIFF", "JPEG", "BMP", "PPM", "WEBP", "GIF")
MOST_PIXELS = 40_000_000
LEAST_DPI, MOST_DPI = 200, 4000

_WSQ, _JPEG = b"\xff\xa0", b"\xff\xd8"
_QUARTER_TURNS = range(5, 9)  # of EXIF's orientations
_INCH = {2: 1, 3: 2.54}  # by EXIF's code for the unit of resolution


def decode(data: bytes, seconds: float) -> tuple[bytes, tuple[int, int], float | None]:
    """Decode a file to grey pixels, their rows and columns, and the header's dpi if it could be a scanner's.

    After `seconds` of the processor's time, SIGPROF ends the process. Time in which it could not run does not count.
    """
    Image.MAX_IMAGE_PIXELS = None  # The limit here is lower.
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        image, (across, down) = _load(data)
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
    except MemoryError:
        raise WorkerError("the decoder ran out of memory") from None
    except Image.UnidentifiedImageError:
        raise UnreadableError(
            "not an image in WSQ, JPEG 2000, PNG, TIFF, BMP, JPEG, PGM, WebP or GIF, or its header is damaged"
        ) from None
    except Exception as error:  # The decoders raise many kinds for a damaged file.
        raise UnreadableError(f"the image is damaged: {error}") from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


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


def _load(data: bytes) -> tuple[Image.Image, tuple[float, float]]:
    """The image, and its dpi across and down."""
    if data.startswith(_WSQ):
        return _load_wsq(data)
    image = Image.open(io.BytesIO(_with_standard_tables(data) if data.startswith(_JPEG) else data), formats=FORMATS)
    require_few_pixels(*image.size)
    if image.format == "TIFF" and getattr(image, "is_animated", False):
        raise UnreadableError("the TIFF has several pages; save each print as a file of its own")
    across, down = map(float, image.info.get("dpi", (0, 0)))
    if image.format == "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS:
        across, down = down, across  # Pillow turns a TIFF as it loads it.
    elif image.format in ("JPEG", "MPO") and image.info.get("jfif_unit") not in (1, 2):
        tags = image.getexif()  # Pillow would take the resolution across for both.
        inch = _INCH.get(tags.get(ExifTags.Base.ResolutionUnit, 2), 0)
        across = inch * float(tags.get(ExifTags.Base.XResolution, 0))
        down = inch * float(tags.get(ExifTags.Base.YResolution, 0)) or across
    image.load()
    return image, (across, down)


def _load_wsq(data: bytes) -> tuple[Image.Image, tuple[float, float]]:
    try:
        import _wsq
        import wsq  # noqa: F401  # It teaches Pillow to read a WSQ header.
    except ImportError:
        raise UnreadableError(
            f"reading WSQ needs the Python package 'wsq', which is not installed; it is built only for x86-64, and "
            f"this machine is {platform.machine()}"
        ) from None
    require_few_pixels(*Image.open(io.BytesIO(data), formats=["WSQ"]).size)
    pixels, width, height, dpi = _wsq.decompress(data)  # Through Pillow it takes twice as long, and loses the dpi.
    return Image.frombytes("L", (width, height), pixels), (dpi, dpi)


def _with_standard_tables(jpeg: bytes) -> bytes:
    """NIST's encoder numbers a lossless JPEG's Huffman tables from 16, where the standard and Pillow count from 0."""
    mended, start, lossless = bytearray(jpeg), len(_JPEG), False
    while segment := re.compile(rb"(?s)\xff([^\xda])(..)(.)").match(jpeg, start):  # up to the start of the scan
        lossless |= segment[1] == b"\xc3"
        if lossless and segment[1] == b"\xc4":
            mended[segment.start(3)] &= 0x0F
        start += 2 + int.from_bytes(segment[2])
    return bytes(mended) if lossless else jpeg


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
