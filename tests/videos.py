"""Small video files."""

import av
from harness import picture
from PIL import Image

COINS = picture("coins").crop((0, 0, 384, 302)).convert("RGB")
BLANK = Image.new("RGB", COINS.size, "white")


def record(path, pictures, rate=5, rotation=0, hflip=False, **options):
    with av.open(f"file:{path}", "w", options=options) as file:
        stream = file.add_stream("libx264", rate, {"crf": "12"}, width=pictures[0].width, height=pictures[0].height)
        stream.set_display_rotation(rotation, hflip=hflip)
        for each in [*map(av.VideoFrame.from_image, pictures), None]:
            file.mux(stream.encode(each))
