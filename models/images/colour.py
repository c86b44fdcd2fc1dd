"""Any of Pillow's pixel formats -> 8-bit sRGB, as a viewer would show it."""

import io
from collections.abc import Callable

from PIL import Image, ImageCms, ImageFile

from lookalike.models.images.depth import load_as_8_bits

SRGB = ImageCms.createProfile("sRGB")


def to_srgb(image: ImageFile.ImageFile, reopen: Callable[[], ImageFile.ImageFile]) -> Image.Image:
    """Load `image`. Transparency is laid on white. `reopen` gives the same file again, not yet loaded."""
    pixels, alpha = load_as_8_bits(image, reopen), None
    if pixels.has_transparency_data:
        pixels = pixels.convert("RGBA")
        alpha = pixels.getchannel("A")
    elif pixels.mode not in ("RGB", "CMYK"):
        pixels = pixels.convert("RGB")
    pixels = _apply_profile(pixels, image.info.get("icc_profile"))
    return pixels if alpha is None else Image.composite(pixels, Image.new("RGB", pixels.size, "white"), alpha)


def _apply_profile(pixels: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not (source.profile.profile_description or "").startswith("sRGB"):
                return ImageCms.buildTransform(source, SRGB, pixels.mode, "RGB").apply(pixels)
        except OSError, ImageCms.PyCMSError:
            pass  # viewers, too, ignore a profile that is damaged or is for another colour space
    return pixels if pixels.mode == "RGB" else pixels.convert("RGB")
