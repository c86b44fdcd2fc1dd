"""The page's files and previews, without a browser."""

import hashlib
import io

import numpy as np
import pillow_heif
import pytest
from harness import picture, saved
from PIL import Image

from lookalike.service.api.web.previews import MAX_PREVIEW_PIXELS, MAX_PREVIEW_SIDE, make_preview


def test_the_page_may_load_only_its_own_files(server):
    reply = server.http.get("/")
    assert reply.headers["content-type"] == "text/html; charset=utf-8"
    policy = dict(rule.split(" ", 1) for rule in reply.headers["content-security-policy"].split("; "))
    assert policy.pop("media-src") == "blob:"  # a video that the user opens
    assert policy["default-src"] == "'none'" and set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert server.http.get("/web/..%2Froutes.py").status_code == 404


def heic(image):
    file = io.BytesIO()
    pillow_heif.from_pillow(image.convert("RGB")).save(file, quality=90)
    return file.getvalue()


def turned(image, format):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(image.transpose(Image.Transpose.ROTATE_90), format, exif=exif)


@pytest.mark.parametrize(
    "save",
    [heic, lambda image: turned(image, "WEBP"), lambda image: saved(Image.fromarray(np.uint16(image) * 16), "TIFF")],
    ids=["HEIC", "turned WebP", "12-bit TIFF"],
)
def test_a_preview_is_the_upright_picture_that_the_service_reads(server, save):
    data = save(picture("coins"))
    reply = server.http.post("/web/preview/full", content=data)
    assert reply.headers["x-image-size"] == "384x303"
    assert reply.headers["x-image-sha256"] == hashlib.sha256(data).hexdigest()
    shown = np.float32(Image.open(io.BytesIO(reply.content), formats=["JPEG"]).convert("L"))
    assert np.abs(shown - picture("coins")).mean() < 5


@pytest.mark.parametrize("size_wh", [(5000, 4000), (70_000, 3)])
def test_a_huge_picture_is_shrunk_but_keeps_its_size_for_boxes(size_wh):
    preview = make_preview(saved(Image.new("L", size_wh), "BMP"), MAX_PREVIEW_PIXELS, 10**8)
    shown = Image.open(io.BytesIO(preview.jpeg))
    assert (preview.width, preview.height) == size_wh
    assert shown.width * shown.height <= MAX_PREVIEW_PIXELS and 4000 < shown.width <= MAX_PREVIEW_SIDE


def test_a_preview_that_cannot_be_made_says_why(server):
    for reply, status, cause in [
        (server.http.post("/web/preview/full", content=b"<html>"), 415, "not an image"),
        (server.http.post("/web/preview/full", content=saved(Image.new("1", (11_000, 11_000)))), 413, "the limit is"),
        (server.http.post("/web/preview/vast", content=b"x"), 404, "thumbnail"),
        (server.http.get(f"/web/preview/medium/absent/{'0' * 64}"), 404, "absent"),
    ]:
        assert reply.status_code == status and cause in reply.json()["detail"]
