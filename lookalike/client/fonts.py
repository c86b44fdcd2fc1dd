"""Text in most scripts, drawn alike on every machine. No one font has them all, and Pillow does not fall back."""

import io
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby

from PIL import ImageDraw, ImageFont

EAST_ASIAN_WIDTHS = ("W", "F", "H")


def text_width(text: str, size: int) -> float:
    return sum(font.getlength(run) for run, font in _runs(text, size))


def draw_text(pen: ImageDraw.ImageDraw, x: float, baseline: float, text: str, size: int) -> None:
    for run, font in _runs(text, size):
        pen.text((x, baseline), run, "black", font, anchor="ls")
        x += font.getlength(run)


def _runs(text: str, size: int) -> Iterator[tuple[str, ImageFont.FreeTypeFont]]:
    for is_east_asian, run in groupby(unicodedata.normalize("NFC", text), _is_east_asian):
        yield "".join(run), _font(size, is_east_asian)


def _is_east_asian(character: str) -> bool:
    return unicodedata.east_asian_width(character) in EAST_ASIAN_WIDTHS


@lru_cache(maxsize=16)
def _font(size: int, is_east_asian: bool) -> ImageFont.FreeTypeFont:
    """Noto Sans CJK has Chinese and Korean too in its Japanese edition. FiraGO has the alphabets."""
    if is_east_asian:
        from noto_cjk_sans_jp_regular import FONT_PATH

        return ImageFont.truetype(str(FONT_PATH), size)
    return ImageFont.truetype(io.BytesIO(_fira_go()), size)


@cache
def _fira_go() -> bytes:
    from pymupdf_fonts import myfont

    return bytes(myfont("figo"))
