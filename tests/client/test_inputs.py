"""However an image is passed, the model sees the same pixels."""

import io

import numpy as np
import pytest
from harness import COIN, picture, saved
from most_coins import MOST_COINS
from PIL import ExifTags, Image

from lookalike import errors
from lookalike.client.inputs import image_file
from lookalike.models.images.decoding import decode_image

PHOTO = picture("coffee").resize((90, 60))


def turned():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return {"exif": exif}


def seen(image, compress):
    return np.asarray(decode_image(image_file(image, compress=compress)))


@pytest.mark.parametrize("compress", [True, False])
@pytest.mark.parametrize(
    "file",
    [
        pytest.param(saved(PHOTO, "JPEG", **turned()), id="turned JPEG"),
        pytest.param(saved(PHOTO, "TIFF", **turned()), id="turned TIFF"),
        pytest.param(saved(PHOTO, "WEBP", **turned()), id="turned WebP"),
        pytest.param(saved(PHOTO.convert("CMYK"), "JPEG"), id="CMYK"),
        pytest.param(saved(PHOTO.convert("P"), transparency=PHOTO.convert("P").getpixel((0, 0))), id="palette"),
        pytest.param(saved(PHOTO, transparency=PHOTO.getpixel((0, 0))), id="colour key"),
        pytest.param(saved(Image.merge("RGBA", [*PHOTO.split(), PHOTO.convert("L")])), id="alpha"),
        pytest.param(saved(Image.fromarray(np.asarray(PHOTO.convert("L"), np.uint16) * 16)), id="12 bits"),
        pytest.param(saved(PHOTO.convert("F"), "TIFF"), id="float"),
    ],
)
def test_an_opened_file_is_seen_as_the_file_is(file, compress):
    assert np.array_equal(seen(Image.open(io.BytesIO(file)), compress), seen(file, compress))


@pytest.mark.parametrize("compress", [True, False])
def test_arrays(compress):
    rgb = np.asarray(PHOTO)
    for array in (rgb, rgb / 255, np.asfortranarray(rgb), np.asarray(PHOTO.convert("RGBA"))):
        assert np.array_equal(seen(array, compress), rgb)
    for grey in (rgb[..., 0], rgb[..., :1], rgb[..., 0] / 255, rgb[..., 0].astype(int)):
        assert np.abs(seen(grey, compress).astype(int) - rgb[..., :1]).max() <= 1


@pytest.mark.parametrize(
    ("image", "text"),
    [
        (np.zeros((3, 60, 90), np.uint8), r"not \(3, 60, 90\)"),
        (np.zeros((0, 0), np.uint8), r"not \(0, 0\)"),
        (np.asarray(PHOTO) - 128.0, "uint8, or floats from 0 to 1"),
        ("https://localhost/photo.jpg", "fetches no URL"),
    ],
)
def test_what_could_be_misread_is_refused(image, text):
    with pytest.raises(errors.InvalidRequest, match=text):
        image_file(image)


def test_paths_and_numpy_boxes(rest, tmp_path):
    picture("coins").save(tmp_path / "mes pièces.PNG")
    path, box = tmp_path / "mes pièces.PNG", np.array(COIN["box"], np.float32)
    for image, numbers in ((path, box), (str(path), tuple(box))):
        result = rest.detect(image, examples=[{"box": numbers}], threshold=np.float32(0.3))
        assert result.counts == {"object": MOST_COINS}
