"""Sets that take several requests."""

import uuid

import pytest
from harness import picture, saved

from lookalike import errors
from lookalike.client import batches
from lookalike.service.prompt_sets.store.rules import MAX_DRAFTS

COINS = saved(picture("coins"))
OUTSIDE = {"box": [900, 0, 950, 50]}


@pytest.fixture(autouse=True)
def one_entry_in_a_batch(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", 1)
    monkeypatch.setattr(batches, "MAX_EXAMPLES_PER_IMAGE", 2)


@pytest.fixture
def name():
    return uuid.uuid4().hex


def entry(*labels):
    """Each letter has a box of its own."""
    lefts = {label: 50 * "abcde".index(label) for label in labels}
    return {"image": COINS, "examples": [{"label": label, "box": [x, 28, x + 48, 74]} for label, x in lefts.items()]}


def labels(prompt_set):
    return "".join(example.label for example in prompt_set.examples)


def test_the_old_set_stands_until_the_new_one_is_whole(client, rest, name):
    old, seen = rest.put_prompt_set(name, classes=["cat"]), []

    def images():
        for each in ("abc", "d", "e"):
            yield entry(*each)
            seen.append(rest.get_prompt_set(name))

    new = client.put_prompt_set(name, images(), classes=["dog"], thresholds={"a": 0.5, "e": 0.25})
    assert seen == [old] * 3 and (new.version, labels(new), new.classes) == (2, "abcde", ["dog"])
    copy = client.import_prompt_set(f"{name} copy", client.export_prompt_set(name))
    assert (copy.version, labels(copy), copy.classes, copy.thresholds) == (1, "abcde", ["dog"], {"a": 0.5, "e": 0.25})


def test_a_set_that_another_writer_made_meanwhile_is_left_alone(client, rest, name):
    def images():
        yield from (entry("a"), entry("b"))
        rest.put_prompt_set(name, classes=["cat"])

    with pytest.raises(errors.AlreadyExists):
        client.put_prompt_set(name, images(), create_only=True)
    assert rest.get_prompt_set(name).classes == ["cat"]


def test_a_refusal_names_the_callers_own_place_and_leaves_nothing(rest, name):
    bad = entry("b", "c", "d")
    bad["examples"].append(OUTSIDE)
    for _ in range(MAX_DRAFTS + 1):
        with pytest.raises(errors.InvalidRequest) as raised:
            rest.put_prompt_set(name, [entry("a"), bad])
    assert raised.value.field == "images[1].examples[3].box" and str(raised.value).startswith(raised.value.field)
    assert name not in [each.name for each in rest.list_prompt_sets()]


def test_an_addition_that_broke_off_says_so_and_can_be_repeated(rest, name):
    rest.put_prompt_set(name, [entry("a")])
    with pytest.raises(errors.InvalidRequest, match="stores nothing twice"):
        rest.add_examples(name, [entry("b"), {"image": COINS, "examples": [OUTSIDE]}])
    assert labels(rest.add_examples(name, [entry("b"), entry("c")], if_version=2)) == "abc"
