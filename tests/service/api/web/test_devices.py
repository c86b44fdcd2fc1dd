"""The page with a keyboard, an unsteady hand and a phone."""

import pytest
from harness import COIN
from most_coins import MOST_COINS
from playwright.sync_api import expect

PHONE = {"has_touch": True, "is_mobile": True, "color_scheme": "dark"}
UPRIGHT, ON_ITS_SIDE = {"width": 360, "height": 720}, {"width": 740, "height": 330}


def test_the_keyboard_alone_draws_picks_and_removes(user):
    user.open()
    user.page.focus("#canvas")
    scale = user.at(1, 0)[0] - user.at(0, 0)[0]

    def move(dx, dy):
        for pixels, keys in [(dx, ["ArrowRight", "ArrowLeft"]), (dy, ["ArrowDown", "ArrowUp"])]:
            long_steps, steps = divmod(round(abs(pixels) * scale / 4), 8)
            user.keys(*[f"Shift+{keys[pixels < 0]}"] * long_steps, *[keys[pixels < 0]] * steps)

    move(131 - 384 / 2, 28 - 303 / 2)
    user.keys("Enter")
    move(48, 46)
    user.keys("Enter")
    assert user.count() >= 20
    user.keys("p", "x", "o")
    example, negative = user.examples()
    assert example["box"] == pytest.approx(COIN["box"], abs=3) and (negative["negative"], negative["scope"]) == (
        True,
        "self",
    )
    user.page.focus("#canvas")
    user.keys("Escape", "n", "n", "Delete")
    assert user.examples() == [example]


def test_the_keyboard_moves_and_resizes_a_box(user):
    user.open()
    user.drag(COIN["box"])
    step = 2 / (user.at(1, 0)[0] - user.at(0, 0)[0])
    user.keys("n", "ArrowRight", "Shift+ArrowDown", "Alt+ArrowLeft", "Alt+Shift+ArrowDown")
    moved = [value + steps * step for value, steps in zip(COIN["box"], [1, 8, 0, 16], strict=True)]
    assert user.examples()[0]["box"] == pytest.approx(moved, abs=0.8)
    assert user.urls.count(user.page.url) == 1, "Alt and the left arrow did not go back"


def test_tabbing_through_the_classes_leaves_the_active_one_alone(user):
    user.open()
    user.drag(COIN["box"])
    user.add_class("large")
    active = user.page.locator("#classes [aria-current=true] .name")
    for _ in range(8):
        user.keys("Shift+Tab")
        assert active.input_value() == "large"
    user.page.locator("#classes .name").first.focus()
    user.keys("Enter")
    expect(active).to_have_value("object")


@pytest.mark.parametrize("slip", [(5, 5), (8, -2)])
def test_a_click_that_slips_is_still_a_click(user, slip):
    user.open()
    x, y = user.at(155, 51)
    user.page.mouse.move(x, y)
    user.page.mouse.down()
    user.page.mouse.move(x + slip[0], y + slip[1], steps=3)
    user.page.mouse.up()
    assert [example["box"] for example in user.examples()] == [pytest.approx(COIN["box"], abs=6)]


def test_fingers_pinch_draw_and_tap_on_a_phone(visit, server):
    user = visit(server, viewport=UPRIGHT, **PHONE)
    user.open()
    (x, y), scale = user.at(155, 51), user.at(1, 0)[0] - user.at(0, 0)[0]
    user.touch([(x - 30, y), (x + 30, y)], [(x - 45, y), (x + 45, y)], [(x - 60, y), (x + 60, y)])
    assert user.at(165, 51) == pytest.approx([x + 20 * scale, y], abs=2)
    user.sees("Drag a box", "#hint")

    user.touch([user.at(131, 28)], [user.at(160, 60)], [user.at(179, 74)])
    assert user.count() == MOST_COINS
    user.touch([user.at(154, 127)])
    user.page.tap("#only-this")
    assert [example["scope"] for example in user.examples()] == ["class", "self"]
    assert user.page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_phone_on_its_side_shows_the_whole_photo_with_nothing_over_it(visit, server):
    user = visit(server, viewport=ON_ITS_SIDE, **PHONE)
    expect(user.page.get_by_role("button", name="Choose photos")).to_be_in_viewport(ratio=1)
    user.open()
    user.touch([user.at(131, 28)], [user.at(160, 60)], [user.at(179, 74)])
    assert user.count() == MOST_COINS
    user.touch([user.at(154, 127)])
    user.settle()

    assert user.at(0, 303)[1] - user.at(0, 0)[1] > 0.8 * ON_ITS_SIDE["height"]
    for point in [(x, y) for x in (1, 192, 383) for y in (1, 150, 302)]:
        assert user.page.evaluate("([x, y]) => document.elementFromPoint(x, y)?.id", user.at(*point)) == "canvas"
    for selector in ("#count", "#threshold", "#tools", "#selection", "#open-sets"):
        expect(user.page.locator(selector)).to_be_in_viewport(ratio=1)
    assert user.examples()[1]["negative"]
