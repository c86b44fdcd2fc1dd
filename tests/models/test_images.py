"""A file as people save it decodes to the picture that they see."""

import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from harness import picture, saved
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from lookalike.models.images import blocks
from lookalike.models.images.decoding import decode_image, read_picture
from lookalike.models.images.limits import ImageError, UnknownFormat

PHOTO = picture("coffee").resize((150, 100))
GREY = ImageOps.autocontrast(PHOTO.convert("L"))


def difference(data, expected):
    decoded = decode_image(data)
    assert (decoded.mode, decoded.size) == ("RGB", expected.size)
    return np.abs(np.asarray(decoded, float) - np.asarray(expected.convert("RGB"))).mean()


def heic(image, **options):
    file = pillow_heif.from_pillow(image)
    with io.BytesIO() as buffer:
        file.save(buffer, quality=95, **options)
        return buffer.getvalue()


def rgb16_png(samples):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", samples.shape[1], samples.shape[0], 16, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def tiff(samples, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, samples, **options)
    return buffer.getvalue()


def deepened(image, bits):
    return np.rint(np.asarray(image) / 255 * (2**bits - 1)).astype(np.uint16)


FILES = {
    "jpeg": saved(PHOTO, "JPEG", quality=95),
    "progressive jpeg": saved(PHOTO, "JPEG", quality=95, progressive=True),
    "jpeg with bytes after its end": saved(PHOTO, "JPEG", quality=95) + b"motion photo" * 99,
    "cmyk jpeg": saved(PHOTO.convert("CMYK"), "JPEG", quality=95),
    "mpo": saved(PHOTO, "MPO", quality=95, save_all=True, append_images=[ImageOps.invert(PHOTO)]),
    "png": saved(PHOTO),
    "opaque rgba png": saved(PHOTO.convert("RGBA")),
    "palette png": saved(PHOTO.quantize()),
    "webp": saved(PHOTO, "WEBP", quality=95),
    "avif": saved(PHOTO, "AVIF", quality=95),
    "heic": heic(PHOTO),
    "tiff": saved(PHOTO, "TIFF"),
    "lzw tiff": saved(PHOTO, "TIFF", compression="tiff_lzw"),
    "bmp": saved(PHOTO, "BMP"),
    "gif": saved(PHOTO, "GIF"),
    "damaged profile": saved(PHOTO, icc_profile=b"nonsense"),
    "damaged exif": saved(PHOTO, "JPEG", quality=95, exif=b"Exif\0\0II*\0\xff\xff\xff\x7f"),
}


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("kind", FILES)
def test_each_format_gives_the_photo(kind):
    assert difference(FILES[kind], PHOTO) < 4
    assert not read_picture(FILES[kind]).has_more_frames


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("kind", [kind for kind in FILES if kind not in ("mpo", "jpeg with bytes after its end")])
def test_a_truncated_file_is_refused(kind):
    with pytest.raises(ImageError, match="truncated"):
        decode_image(FILES[kind][: len(FILES[kind]) * 2 // 3])


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_deep_samples_are_scaled_and_never_clipped(bits):
    grey, colour = deepened(GREY, bits), deepened(PHOTO, bits)
    for data in (saved(Image.fromarray(grey)), tiff(grey), tiff(grey, byteorder=">"), tiff(grey.astype(np.int32))):
        assert difference(data, GREY) == 0
    for data in (rgb16_png(colour), tiff(colour), tiff(colour, byteorder=">"), tiff(colour, compression="zlib")):
        assert difference(data, PHOTO) == 0
    planes = {"photometric": "rgb", "planarconfig": "separate"}
    opaque = deepened(PHOTO.convert("RGBA"), bits)
    for data in (
        tiff(colour.transpose(2, 0, 1), **planes),
        tiff(colour.transpose(2, 0, 1), byteorder=">", **planes),
        tiff(opaque, photometric="rgb", extrasamples=["unassalpha"]),
    ):
        assert difference(data, PHOTO) == 0
    assert difference(tiff(2**bits - 1 - grey, photometric="miniswhite"), GREY) == 0


@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"tile": (32, 48)},
        {"compression": "zlib", "rowsperstrip": 30, "byteorder": ">"},
        {"compression": "zlib", "tile": (32, 48), "predictor": True},
    ],
)
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("depth", [None, 12, 16])
@pytest.mark.parametrize(
    ("photometric", "others"),
    [("minisblack", []), ("minisblack", ["unspecified"]), ("minisblack", ["unassalpha"]), ("rgb", ["unspecified"])],
)
def test_the_first_three_bands_of_a_tiff_are_its_colours(photometric, others, depth, planar, storage):
    photo = Image.merge("RGBA", [*PHOTO.split(), GREY.point(lambda _: 255) if "unassalpha" in others else GREY])
    samples = (deepened(photo, depth) if depth else np.asarray(photo))[..., : 3 + len(others)]
    data = tiff(
        samples.transpose(2, 0, 1) if planar else samples,
        photometric=photometric,
        planarconfig="separate" if planar else "contig",
        extrasamples=["unspecified"] * 2 * (photometric == "minisblack") + others,
        **storage,
    )
    assert difference(data, PHOTO) == 0


def test_near_infrared_that_is_tagged_as_alpha_does_not_fade_an_aerial_photo():
    infrared, expected = GREY.point(lambda value: max(value, 1)), PHOTO.copy()
    infrared.paste(0, (0, 0, 20, 100))
    expected.paste("white", (0, 0, 20, 100))
    geo_keys = [(34735, "H", 4, (1, 1, 0, 0))]
    assert (
        difference(tiff(np.dstack([PHOTO, infrared]), extrasamples=["unassalpha"], extratags=geo_keys), expected) == 0
    )


def test_a_tiff_of_another_layout_is_not_called_damaged():
    with pytest.raises(ImageError, match="3 bands of 32-bit floats: save"):
        decode_image(tiff(np.asarray(PHOTO, np.float32), photometric="rgb"))


@pytest.mark.parametrize("block_pixels", [100, 1000])
def test_blocks_leave_no_trace(monkeypatch, block_pixels):
    stuck = deepened(GREY, 12)
    stuck[-1, -1] = 65535
    files = [tiff(stuck), rgb16_png(deepened(PHOTO, 12)), saved(Image.merge("RGBA", [*PHOTO.split(), GREY]))]
    whole = [decode_image(data) for data in files]
    monkeypatch.setattr(blocks, "BLOCK_PIXELS", block_pixels)
    assert [decode_image(data) for data in files] == whole


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("bands", [1, 3, 4])
def test_no_more_than_two_copies_of_a_picture_are_held(bands):
    side = 3000
    ramp = np.broadcast_to(np.arange(side, dtype=np.uint16)[:, None], (side, side, bands)).squeeze()
    data = tiff(ramp, compression="zlib", iccprofile=swapped_primaries())
    script = """
import re, sys
from lookalike.models.images.decoding import decode_image
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
data, before = sys.stdin.buffer.read(), peak()
decode_image(data)
print(peak() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script], input=data)) < 2.5 * 4 * side**2


def test_measurements_keep_their_contrast():
    values = np.asarray(GREY).astype(np.float32)
    no_data, stuck = values / 255, deepened(GREY, 12)
    no_data[0, :9], stuck[0, 0] = -9999, 65535
    for samples in (values / 250, (4 * values + 29_300).astype(np.uint16), no_data, stuck):
        assert difference(tiff(samples), GREY) < 0.1


def test_float_and_signed_samples_are_scaled():
    values = np.asarray(GREY)
    assert difference(tiff(values.astype(np.float32) / 255), GREY) == 0
    assert difference(tiff(values.astype(np.int16) * 10 - 1000), GREY) == 0


@pytest.mark.parametrize("mode", ["L", "LA", "1"])
def test_grey_is_read(mode):
    assert difference(saved(GREY.convert(mode)), GREY.convert(mode)) == 0


@pytest.mark.parametrize("palette", [False, True])
def test_what_is_transparent_is_white_whatever_lies_under_it(palette):
    cut_out, expected = PHOTO.convert("RGBA"), PHOTO.copy()
    cut_out.paste((0, 90, 0, 0), (0, 0, 60, 100))
    expected.paste("white", (0, 0, 60, 100))
    assert difference(saved(cut_out.quantize() if palette else cut_out), expected) <= 5 * palette


def swapped_primaries():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red], profile[blue] = profile[blue], profile[red]
    return bytes(profile).replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))


def test_a_colour_profile_is_applied():
    stored = Image.merge("RGB", PHOTO.split()[::-1])
    assert difference(saved(stored, icc_profile=swapped_primaries()), PHOTO) < 1


STORED_AS = {
    1: lambda upright: upright,
    2: np.fliplr,
    3: lambda upright: np.rot90(upright, 2),
    4: np.flipud,
    5: lambda upright: upright.swapaxes(0, 1),
    6: np.rot90,
    7: lambda upright: np.rot90(upright, 2).swapaxes(0, 1),
    8: lambda upright: np.rot90(upright, -1),
}


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "HEIC"])
def test_every_orientation_comes_out_upright(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(STORED_AS[orientation](np.asarray(PHOTO)))
    data = heic(stored, exif=exif.tobytes()) if kind == "HEIC" else saved(stored, kind, exif=exif, quality=95)
    assert difference(data, PHOTO) < 4
    assert read_picture(data, enough_pixels=500)[1:3] == PHOTO.size


def test_a_large_jpeg_is_decoded_at_a_reduced_size():
    pixels, width, height, _ = read_picture(saved(PHOTO.resize((3000, 2000)), "JPEG"), enough_pixels=600 * 400)
    assert (pixels.size, width, height) == ((750, 500), 3000, 2000)


@pytest.mark.parametrize("data", [b"<svg></svg>", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", b"\0" * 99])
def test_other_files_are_refused(data):
    with pytest.raises(UnknownFormat, match="not an image"):
        decode_image(data)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(sorted(FILES)), st.integers(0, 400), st.binary(min_size=1, max_size=4))
def test_damage_gives_a_picture_or_a_clear_error(kind, at, noise):
    try:
        pixels = read_picture(FILES[kind][:at] + noise + FILES[kind][at + len(noise) :], max_pixels=10**6).pixels
    except ImageError as error:
        assert "image" in str(error)
    else:
        assert pixels.mode == "RGB"
