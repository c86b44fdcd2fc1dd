"""Any of Pillow's 8-bit pixel formats -> sRGB, as a viewer would show it."""

import io

from PIL import Image, ImageCms

from lookalike.models.images.blocks import blocks

SRGB = ImageCms.createProfile("sRGB")
ABOVE_ZERO = [0] + [255] * 255


def to_srgb(image: Image.Image, profile: bytes | None, *, alpha_is_mask: bool) -> Image.Image:
    """Transparency is laid on white. With `alpha_is_mask`, only an alpha of 0 is transparent."""
    mode = "RGBA" if image.has_transparency_data else "CMYK" if image.mode == "CMYK" else "RGB"
    transform = _transform(profile, mode)
    if image.mode == mode == "RGB" and not transform:
        return image
    result = Image.new("RGB", image.size, "white")
    for block in blocks(image):
        part = image.crop(block).convert(mode)
        alpha = part.getchannel("A") if mode == "RGBA" else None
        if alpha and alpha_is_mask:
            alpha = alpha.point(ABOVE_ZERO)
        result.paste(transform.apply(part) if transform else part.convert("RGB"), block, alpha)
    return result


def _transform(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    if profile:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not (source.profile.profile_description or "").startswith("sRGB"):
                return ImageCms.buildTransform(source, SRGB, mode, "RGB")
        except OSError, ImageCms.PyCMSError:
            pass  # viewers, too, ignore a profile that is damaged or is for another colour space
    return None
