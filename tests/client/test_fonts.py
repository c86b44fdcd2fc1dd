import pytest
from PIL import Image, ImageDraw

from lookalike.client.fonts import draw_text, text_width


def drawn(text):
    image = Image.new("L", (200, 30), "white")
    draw_text(ImageDraw.Draw(image), 0, 24, text, 20)
    return image.tobytes()


@pytest.mark.parametrize("letters", ["eéèêěęế", "lłőğş", "гґжїєў", "αβγ", "螺丝钉絲", "ねじネ", "나사"])
def test_each_letter_has_a_shape_of_its_own(letters):
    blank, missing, missing_and_wide = " ", "\ue000", "\U0003fffd"
    assert len(set(map(drawn, [*letters, blank]))) == len(letters) + 1
    assert not {drawn(missing), drawn(missing_and_wide)} & set(map(drawn, letters))


def test_scripts_mix_in_one_label():
    assert text_width("螺丝 ж", 20) == text_width("螺丝", 20) + text_width(" ж", 20)
    assert drawn("螺 ж") != drawn("螺 ї") and drawn("e\u0301") == drawn("é")
