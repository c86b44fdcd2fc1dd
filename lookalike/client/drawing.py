"""Results drawn on their image."""

import colorsys
from collections import defaultdict
from collections.abc import Sequence

from PIL import Image, ImageDraw

from lookalike.client.fonts import draw_text, text_width
from lookalike.models.images.decoding import decode_image
from lookalike.service.schema.doings import label_of
from lookalike.service.schema.messages import DetectResponse, InteractionResponse

Colour = tuple[int, ...]

MAX_LEGEND_LINES = 20
MAX_SCORES = 40
"""More would hide the objects."""
TINT = 64
"""The opacity inside an outline, out of 255."""
GOLDEN_RATIO = 0.618
"""Steps of this much round the colour wheel keep any number of hues apart."""


def draw_detections(file: bytes, result: DetectResponse) -> Image.Image:
    canvas = Canvas(file, result.width, result.height)
    colours = {label: class_colour(index) for index, label in enumerate(sorted(result.counts))}
    for detection in reversed(result.detections):
        if detection.polygons:
            canvas.outline(detection.polygons, colours[detection.label])
        else:
            canvas.box(detection.box, colours[detection.label])
    for label, count in sorted(result.counts.items(), key=lambda pair: -pair[1])[:MAX_LEGEND_LINES]:
        canvas.caption(0, 0, f"{label}: {count}{'+' * result.truncated}", colours[label])
    for detection in result.detections if len(result.detections) <= MAX_SCORES else []:
        score, (x1, y1, x2, _) = f"{detection.score:.2f}", detection.box
        if text_width(score, canvas.font_size) < x2 - x1:
            canvas.caption(x1, y1 - canvas.line_height, score, colours[detection.label])
    return canvas.image


def draw_interactions(file: bytes, result: InteractionResponse) -> Image.Image:
    canvas = Canvas(file, result.width, result.height)
    captions = defaultdict(list)
    for each in result.interactions:
        boxes = tuple(tuple(box) for box in (each.person_box, each.object_box) if box)
        captions[boxes].append(f"{label_of(each)} {each.score:.2f}")
    for index, pair in reversed(list(enumerate(captions))):
        colour, centres = class_colour(index), [((x1 + x2) / 2, (y1 + y2) / 2) for x1, y1, x2, y2 in pair]
        for box in pair:
            canvas.box(box, colour)
        canvas.pen.line(centres, colour, canvas.stroke)
    for index, ((person_box, *_), lines) in enumerate(captions.items()):
        for text in lines:
            canvas.caption(person_box[0], person_box[1] - canvas.line_height, text, class_colour(index))
    return canvas.image


class Canvas:
    def __init__(self, file: bytes, width: int, height: int) -> None:
        self.image = decode_image(file)
        if self.image.size != (width, height):
            raise ValueError(f"the result is of a {width} x {height} image, and this one is {self.image.size}")
        self.pen, self.stroke = ImageDraw.Draw(self.image), max(2, max(width, height) // 800)
        self.line_height = max(13, max(width, height) // 50)
        self.font_size = round(0.85 * self.line_height)
        self._captions: list[tuple[float, float, float]] = []
        """The left, right and top of each."""

    def box(self, box: Sequence[float], colour: Colour) -> None:
        self.pen.rectangle(box, outline=colour, width=self.stroke)

    def outline(self, polygons: Sequence[Sequence[Sequence[float]]], colour: Colour) -> None:
        for polygon in polygons:
            points = [(x, y) for x, y in polygon]
            ImageDraw.Draw(self.image, "RGBA").polygon(points, fill=(*colour, TINT))
            self.pen.line([*points, points[0]], colour, self.stroke)

    def caption(self, x: float, y: float, text: str, colour: Colour) -> None:
        """Moves down past earlier captions, and is left out if there is no room."""
        width = text_width(text, self.font_size) + 2 * self.stroke
        x, y = max(0, min(x, self.image.width - width)), max(0, min(y, self.image.height - self.line_height))
        for left, right, top in sorted(self._captions, key=lambda caption: caption[2]):
            if x < right and left < x + width and top - self.line_height < y < top + self.line_height:
                y = top + self.line_height
        if y > self.image.height - self.line_height:
            return
        self._captions.append((x, x + width, y))
        self.pen.rectangle((x, y, x + width, y + self.line_height), fill=colour)
        draw_text(self.pen, x + self.stroke, y + 0.82 * self.line_height, text, self.font_size)


def class_colour(index: int, brightness: float = 1) -> Colour:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb((0.33 + index * GOLDEN_RATIO) % 1, 0.65, brightness))
