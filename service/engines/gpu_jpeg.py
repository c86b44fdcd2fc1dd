"""Decoding large JPEG photos with nvJPEG. The reduced pixels come back to the host, where the rescorer reads them."""

import io
import logging

import torch.nn.functional as F
from PIL import Image, JpegImagePlugin
from torchcodec.decoders import decode_jpeg

from lookalike.service.engines.cuda_graphs import NOT_RECORDING

log = logging.getLogger(__name__)

SCAN_START, IMAGE_END, EXIF_START = b"\xff\xda", b"\xff\xd9", b"Exif\0\0"


class JpegReducer:
    """Stands in for Pillow's reduced decoding, to within a few grey levels."""

    def __init__(self, device: str) -> None:
        self._device = device
        file = io.BytesIO()
        Image.new("RGB", (64, 64)).save(file, "JPEG")
        decode_jpeg(file.getvalue(), device=device)  # so that a decoder that cannot work stops the start

    def __call__(self, data: bytes, image: Image.Image) -> Image.Image | None:
        """`image` is `data`, opened and drafted but not loaded. The result is as stored. None leaves it to Pillow."""
        if not isinstance(image, JpegImagePlugin.JpegImageFile) or not _is_plain(data, image):
            return None
        reduction = image.decoderconfig[0] if image.decoderconfig else 1
        if reduction == 1:  # quick on the CPU, and every pixel would have to be copied back
            return None
        try:
            with NOT_RECORDING:
                (rgb_3HW,) = decode_jpeg([_without_exif(data, image)], device=self._device)
                rgb_3HW = F.avg_pool2d(rgb_3HW.half(), reduction, ceil_mode=True)
                return Image.fromarray(rgb_3HW.round().byte().permute(1, 2, 0).contiguous().cpu().numpy())
        except RuntimeError as error:
            log.warning("The GPU could not decode a JPEG file, so the CPU will try: %s", error)
            return None


def _is_plain(data: bytes, image: JpegImagePlugin.JpegImageFile) -> bool:
    """Whole, baseline and YCbCr, as cameras write. Pillow knows the rarer kinds, and words the errors."""
    is_ycbcr = [layer[0] for layer in image.layer] == [1, 2, 3] and image.info.get("adobe_transform") != 0
    is_whole = data.rfind(IMAGE_END) > data.rfind(SCAN_START)
    return is_ycbcr and is_whole and not image.info.get("progressive") and JpegImagePlugin.get_sampling(image) >= 0


def _without_exif(data: bytes, image: JpegImagePlugin.JpegImageFile) -> bytes:
    """Or the decoder would turn the picture, and `read_picture` would turn it again."""
    for _, segment in image.applist:
        if segment.startswith(EXIF_START):
            data = data.replace(segment, bytes(len(segment)), 1)
    return data
