"""Scenes of invented objects: random outlines filled with pieces of real photos, pasted many times on real photos.

Every family of scenes has new classes, so the only way to solve one is to follow the examples. Some classes are
look-alikes of each other, which differ in colour, outline, filling or size alone.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from lookalike.datasets.labels import LabelledImage
from lookalike.training.data.augmentation import view_through
from lookalike.training.derived.coco_writer import Scene

SIDE = 448
SPRITE_SIDE = 96
SCENES_PER_FAMILY = 4
SMALLEST_VISIBLE_SHARE = 0.4
CLOSE_UP_SHARE = 0.15


class Kind(NamedTuple):
    outline: Image.Image
    filling: Image.Image
    tint: tuple[int, ...]
    tint_strength: float
    size: float
    """Pixels."""
    aspect: float


def pasted_scenes(photos: Sequence[LabelledImage], count: int, rng: np.random.Generator) -> Iterator[Scene]:
    photos = [photo for photo in photos if photo.labels]
    for family in range(count // SCENES_PER_FAMILY):
        size = _log_uniform(rng, 20, 110)
        kinds = [_new_kind(photos, size, rng)]
        for _ in range(rng.integers(4)):
            other = _new_kind(photos, size * _log_uniform(rng, 0.6, 1.7), rng)
            changed = [("tint", "tint_strength"), ("outline", "aspect"), ("filling",), Kind._fields][rng.integers(4)]
            kinds.append(kinds[rng.integers(len(kinds))]._replace(**{name: getattr(other, name) for name in changed}))
            if "tint" in changed or "filling" in changed:  # or the change might not show
                kinds[-1] = kinds[-1]._replace(tint_strength=0.6 if "tint" in changed else 0)
        angles = rng.choice([0, 90]) + rng.choice([1, 10, 180, 180]) * np.array([-1, 1])
        spread, crowding = rng.uniform(1.05, 1.6), float(rng.choice([0.05, 0.2, 0.45]))
        for _ in range(SCENES_PER_FAMILY):
            canvas, placed = _scene(photos, kinds, angles, spread, crowding, rng)
            yield Scene(canvas, [box for box, _ in placed], [f"invented {family}.{kind}" for _, kind in placed])


def _scene(
    photos: Sequence[LabelledImage],
    kinds: Sequence[Kind],
    angles: np.ndarray,
    spread: float,
    crowding: float,
    rng: np.random.Generator,
) -> tuple[Image.Image, list[tuple[list[int], int]]]:
    """`crowding` is the share of a new object that may lie on earlier ones."""
    canvas = _background(photos, rng)
    owner_HW, zoom = np.full((SIDE, SIDE), -1), _log_uniform(rng, 0.7, 1.4)
    if close_up := rng.random() < CLOSE_UP_SHARE:
        zoom = rng.uniform(0.3, 0.7) * SIDE / kinds[0].size
    shadow, shadow_xy = rng.uniform(0, 0.6), rng.integers(-4, 5, 2)
    shares, pasted = rng.dirichlet(np.ones(len(kinds))), list[tuple[int, int]]()
    most = min(70, 0.9 * (SIDE / (zoom * kinds[0].size)) ** 2)
    for _ in range(1 if close_up else round(_log_uniform(rng, 3, max(most, 4)))):
        kind = int(rng.choice(len(kinds), p=shares))
        sprite = _sprite(kinds[kind], zoom * _log_uniform(rng, 1 / spread, spread), rng.uniform(*angles), rng)
        alpha = sprite.getchannel("A")
        margins = [min(side / 2 if close_up else side / 3, SIDE / 2) for side in sprite.size]
        x, y = (int(rng.uniform(gap, SIDE - gap) - side / 2) for gap, side in zip(margins, sprite.size, strict=True))
        mask_HW = np.asarray(alpha.crop((-x, -y, SIDE - x, SIDE - y))) > 127
        if (owner_HW[mask_HW] >= 0).sum() > crowding * mask_HW.sum():
            continue
        shade = ImageEnhance.Brightness(alpha.filter(ImageFilter.BoxBlur(2))).enhance(shadow)
        canvas.paste("black", (x + shadow_xy[0], y + shadow_xy[1]), shade)
        canvas.paste(sprite, (x, y), alpha)
        owner_HW[mask_HW] = len(pasted)
        pasted.append((kind, int((np.asarray(alpha) > 127).sum())))

    placed = []
    for index, (kind, area) in enumerate(pasted):
        rows, columns = np.nonzero(owner_HW == index)
        if len(rows) > SMALLEST_VISIBLE_SHARE * area:
            placed.append(([int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1], kind))
    return canvas.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.2))), placed


def _new_kind(photos: Sequence[LabelledImage], size: float, rng: np.random.Generator) -> Kind:
    photo = photos[int(rng.integers(len(photos)))]
    largest = photo.unit_boxes_M4[(photo.boxes_M4[:, 2:] - photo.boxes_M4[:, :2]).min(1).argmax()]
    filling = _piece(photo, largest, SPRITE_SIDE)
    aspect = _log_uniform(rng, *[(1, 1.3), (1, 2), (1, 5), (5, 60)][rng.choice(4, p=[0.3, 0.3, 0.28, 0.12])])
    return Kind(_outline(rng), filling, _colour(rng), float(rng.choice([0, 0.3, 0.6, 0.85])), size, aspect)


def _outline(rng: np.random.Generator) -> Image.Image:
    """A polygon, or a smooth blob of a few harmonics. Some have a hole."""
    if rng.random() < 0.35:
        angle = np.linspace(0, 2 * np.pi, rng.choice([3, 4, 4, 5, 6, 9]), endpoint=False) + np.pi / 4
        radius = 1 + rng.normal(0, rng.choice([0, 0.2]), len(angle))
    else:
        angle, order = np.linspace(0, 2 * np.pi, 64, endpoint=False), np.arange(2, 8)
        amplitude = rng.normal(0, rng.choice([0.03, 0.25, 0.6]), len(order)) / order
        radius = np.exp(np.cos(angle[:, None] * order + rng.uniform(0, 2 * np.pi, len(order))) @ amplitude)
    points_N2 = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], 1) / np.abs(radius).max()
    outline = Image.new("L", (SPRITE_SIDE, SPRITE_SIDE))
    for scale, fill in [(1.0, 255), (rng.uniform(0.25, 0.6), 0)][: 1 + (rng.random() < 0.12)]:
        ImageDraw.Draw(outline).polygon(((points_N2 * scale + 1) * SPRITE_SIDE / 2).ravel().tolist(), fill)
    return outline


def _sprite(kind: Kind, zoom: float, angle: float, rng: np.random.Generator) -> Image.Image:
    sprite = Image.blend(kind.filling, Image.new("RGB", kind.filling.size, kind.tint), kind.tint_strength)
    relief = kind.outline.filter(ImageFilter.BoxBlur(7))  # darker towards the edge, like a rounded body
    sprite = Image.composite(sprite, ImageEnhance.Brightness(sprite).enhance(0.55), relief)
    sprite = ImageEnhance.Brightness(sprite).enhance(rng.uniform(0.85, 1.15))
    sprite.putalpha(kind.outline)
    stretch = kind.aspect**0.5 * _log_uniform(rng, 0.9, 1.1)
    size = min(kind.size * zoom, 0.95 * SIDE / stretch)
    size_wh = (max(round(size / stretch), 6), max(round(size * stretch), 7))
    return sprite.resize(size_wh).rotate(angle, Image.Resampling.BILINEAR, expand=True)


def _background(photos: Sequence[LabelledImage], rng: np.random.Generator) -> Image.Image:
    """From a whole cluttered photo to a nearly plain surface."""
    extent = _log_uniform(rng, 0.15, 1)
    corner = rng.uniform(0, 1 - extent, 2)
    piece = _piece(photos[int(rng.integers(len(photos)))], np.concatenate([corner, corner + extent]), SIDE)
    return Image.blend(piece, Image.new("RGB", piece.size, _colour(rng)), float(rng.choice([0, 0, 0.5, 0.85])))


def _piece(photo: LabelledImage, window: np.ndarray, side: int) -> Image.Image:
    return Image.fromarray(view_through(photo, (side, side), window).rgb_HW3)


def _colour(rng: np.random.Generator) -> tuple[int, ...]:
    grey, saturation = rng.uniform(20, 240), rng.choice([0.1, 0.5, 1])
    return tuple(round(grey + saturation * (value - grey)) for value in rng.uniform(0, 255, 3))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
