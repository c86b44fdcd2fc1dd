"""Everyday things and doings, with which a caller's words must compete, and the sentences that the tower reads.

A sentence that fits a picture well, but worse than one of these does, is probably not what the picture shows.
"""

from lookalike.models.checkpoint import SHIPPED_DETECTOR

VECTORS_FILE = SHIPPED_DETECTOR.with_name("everyday.safetensors")
"""The vector of each of `SENTENCES`, which `lookalike.export.everyday` writes."""

THINGS = """
person, man, woman, child, face, hand, arm, leg, foot, hair, crowd, shirt, jacket, trousers, dress, shoe, hat, glasses,
bag, bicycle, car, motorcycle, airplane, bus, train, truck, boat, tractor, wheel, traffic light, road sign, pole, bench,
bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, deer, monkey, rabbit, rat, squirrel, fox, pig, lion,
fish, snake, lizard, frog, turtle, insect, spider, worm, crab, shell, umbrella, suitcase, ball, kite, skateboard,
racket, bottle, can, jar, cup, glass, fork, knife, spoon, bowl, plate, pan, tray, banana, apple, orange, berry,
vegetable, nut, bread, sandwich, meat, pizza, cake, rice, egg, sweet, chair, couch, bed, table, shelf, cabinet, toilet,
sink, lamp, mirror, curtain, pillow, blanket, carpet, screen, laptop, keyboard, phone, camera, oven, fridge, book,
clock, vase, toy, box, packet, basket, bucket, barrel, bin, paper, card, poster, label, logo, text, number, drawing,
cartoon, coin, key, button, jewel, pen, brush, tool, screw, pipe, cable, rope, chain, ladder, machine, circuit board,
pill, instrument, building, house, roof, wall, floor, ceiling, door, window, stairs, fence, bridge, road, pavement,
field, grass, tree, bush, branch, leaf, flower, plant, seed, wood, rock, sand, soil, snow, water, sea, sky, cloud,
mountain, fire, light, shadow, hole, stain, dot, line, pattern, fabric, metal, plastic, concrete, rubbish, room, street,
blur, dark background, white background
"""
DOINGS = """
standing, sitting, walking, running, lying down, jumping, bending over, crouching, talking, smiling, posing, waiting,
looking away, working, playing, eating, drinking, cooking, reading, writing, sleeping, dancing, swimming, climbing,
shopping, cleaning, driving, skiing, surfing, skateboarding, waving, pointing, playing tennis, playing baseball,
playing football, playing a video game, playing music, riding a bicycle, riding a horse, riding a motorcycle,
using a phone, using a computer, taking a photo, watching television, holding something, carrying a bag,
holding an umbrella, throwing something, cutting something, repairing something, petting an animal, sitting at a table,
standing in a street, standing in a room, in a crowd
"""


def thing_sentence(name: str) -> str:
    return f"a photo of {with_article(name)}."


def doing_sentence(phrase: str) -> str:
    return f"a photo of a person {phrase}."


def with_article(name: str) -> str:
    return f"{'an' if name[:1] in 'aeiou' else 'a'} {name}"


def _listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",")]


SENTENCES = {
    "things": [thing_sentence(name) for name in _listed(THINGS)],
    "doings": [doing_sentence(phrase) for phrase in _listed(DOINGS)],
}
