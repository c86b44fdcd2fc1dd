"""TIFFs of several bands, as GDAL and the mapping programs that are built on it write them."""

import io

from PIL import Image, TiffImagePlugin, TiffTags
from PIL.ExifTags import Base as Tag

from lookalike.models.images.limits import ImageError

MIN_IS_BLACK, RGB = 1, 2
UNSIGNED, UNSPECIFIED, SEPARATE = 1, 0, 2
SAMPLE_KINDS = {UNSIGNED: "unsigned integers", 2: "signed integers", 3: "floats"}
GEO_KEY_DIRECTORY = 34735
PLANE_TAGS = (
    Tag.ImageWidth, Tag.ImageLength, Tag.Compression, Tag.Predictor, Tag.RowsPerStrip, Tag.TileWidth, Tag.TileLength,
    Tag.Orientation,
)  # fmt: skip
"""Those that a plane shares with its whole image."""


class Tiff(TiffImagePlugin.TiffImageFile):
    """Takes the first three bands as red, green and blue, even if they are tagged as a grey one and others."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        super().__init__(io.BytesIO(data))

    @property
    def has_planes(self) -> bool:
        return self.tag_v2.get(Tag.PlanarConfiguration) == SEPARATE

    def plane(self, band: int) -> Tiff:
        """Of an image whose 16-bit bands are stored apart and which is not yet loaded: one band, as a grey image."""
        tags, own = self.tag_v2, TiffImagePlugin.ImageFileDirectory_v2(prefix=self.tag_v2.prefix)
        own.update({tag: tags[tag] for tag in PLANE_TAGS if tag in tags})
        own.update({Tag.BitsPerSample: 16, Tag.PhotometricInterpretation: MIN_IS_BLACK})
        is_tiled = Tag.TileOffsets in tags
        for tag in (Tag.TileOffsets, Tag.TileByteCounts) if is_tiled else (Tag.StripOffsets, Tag.StripByteCounts):
            count = len(tags[tag]) // tags[Tag.SamplesPerPixel]
            own.tagtype[tag] = TiffTags.LONG
            own[tag] = tags[tag][band * count :][:count]
        if is_tiled:  # the file goes after the new directory. Pillow shifts only the offsets of strips by itself
            start = own.save(io.BytesIO())
            own[Tag.TileOffsets] = tuple(start + offset for offset in own[Tag.TileOffsets])
        own.save(header := io.BytesIO())
        return Tiff(header.getvalue() + self._data)

    def _setup(self) -> None:
        tags = self.tag_v2
        bands, kind = tags.get(Tag.SamplesPerPixel, 1), tags.get(Tag.SampleFormat, (UNSIGNED,))[0]
        bits = tags.get(Tag.BitsPerSample, (1,))[0]
        others = tags.get(Tag.ExtraSamples, ())
        is_grey = tags.get(Tag.PhotometricInterpretation) == MIN_IS_BLACK
        if is_grey and 3 <= bands < 2**16 and kind == UNSIGNED and bits in (8, 16):
            tags.pop(Tag.ExtraSamples, None)  # alpha too: Pillow would take the colours as multiplied by it
            others = (UNSPECIFIED,) * (bands - 3)
            tags.update({Tag.PhotometricInterpretation: RGB} | ({Tag.ExtraSamples: others} if others else {}))
        if self.has_planes and set(others) == {UNSPECIFIED} and tags.get(Tag.Compression, 1) == 1:
            # Pillow leaves out these bands, but then trips over their strips.
            for tag in {Tag.StripOffsets, Tag.TileOffsets} & tags.keys():
                tags[tag] = tags[tag][: len(tags[tag]) // bands * (bands - len(others))]
        try:
            super()._setup()
        except SyntaxError as error:
            raise ImageError(
                f"the image is a TIFF whose layout cannot be read, with {bands} {'band' if bands == 1 else 'bands'} of "
                f"{bits}-bit {SAMPLE_KINDS.get(kind, 'samples')}: save one, three or four bands of 8 or 16 bits"
            ) from error


def is_geotiff(image: Image.Image) -> bool:
    return isinstance(image, Tiff) and GEO_KEY_DIRECTORY in image.tag_v2
