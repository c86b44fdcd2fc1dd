"""The shipped interaction model, and class names in detection, on real photos."""

import numpy as np
import pytest
from harness import picture, saved
from transports import Refused, Rest

from lookalike import Client
from lookalike.models.checkpoint import SHIPPED_DETECTOR
from lookalike.models.inp_cc.suppression import distinct_pairs, pair_overlap, suppress_on_either_side, suppress_pairs
from lookalike.service.interactions import recogniser
from lookalike.service.interactions.glances import pairs_to_show
from lookalike.service.schema.errors import InvalidRequest, ModelUnavailable
from lookalike.service.settings import Settings
from lookalike.service.text.class_names import ClassNames
from lookalike.service.text.vocabulary import infinitive, root
from lookalike.service.text.words import Words

ASTRONAUT, COFFEE, CHELSEA = (saved(picture(name), "JPEG") for name in ("astronaut", "coffee", "chelsea"))
SHE, HELMET, FLAG = [20, 15, 365, 512], [278, 343, 505, 512], [0, 0, 100, 300]
BOTH = {"person_boxes": [SHE], "object_boxes": [HELMET]}


@pytest.fixture
def api(server):
    return Rest(server)


def queries(*texts):
    return [dict(zip(("verb", "object"), text.split("="), strict=False)) for text in texts]


def scores(reply):
    return {
        (each["verb"], each["object"], *each["person_box"], *each["object_box"]): each["score"]
        for each in reply["interactions"]
    }


def same_pair(found, person, thing):
    return pair_overlap(np.array([[found["person_box"], found["object_box"]]]), np.array([[person, thing]])) > 0.5


def test_it_finds_who_holds_a_cup_and_does_not_think_that_she_rides_it(api):
    photo, cup = picture("astronaut"), [190, 300, 310, 410]
    photo.paste(picture("coffee").crop((165, 10, 420, 310)).resize((120, 110)), cup)
    reply = api.interactions(saved(photo), queries=queries("hold=cup", "ride=cup", "ride=horse"), threshold=0)
    best, *rest = reply["interactions"]
    assert (best["verb"], best["object"]) == ("hold", "cup") and same_pair(best, SHE, cup)
    assert all(each["score"] < best["score"] / 5 for each in rest if each["verb"] == "ride")
    assert reply["warnings"] == [] and reply["model"] == "inp-cc-small"


def test_a_photo_without_people_has_no_interactions_at_any_threshold(api):
    assert api.interactions(COFFEE, threshold=0)["interactions"] == []


def test_a_score_depends_on_neither_spelling_nor_the_other_queries(api):
    def ask(*texts):
        reply = api.interactions(ASTRONAUT, queries=queries(*texts), threshold=0)
        assert not reply["warnings"] and not reply["truncated"]
        return {key[2:]: score for key, score in scores(reply).items() if "=".join(key[:2]) == texts[0]}

    alone = ask("sit on=motorcycle")
    assert alone and ask("Sitting_On=a Motorbikes", "ride=motorcycle", "hold") == pytest.approx(alone, rel=1e-4)


def test_given_boxes_are_the_only_ones_and_each_pair_may_have_several_verbs(api):
    asked = {"queries": queries("hold=handbag", "carry=handbag"), "threshold": 0}
    both = scores(api.interactions(ASTRONAUT, person_boxes=[SHE], object_boxes=[HELMET, FLAG, HELMET], **asked))
    assert set(both) == {(verb, "handbag", *SHE, *box) for verb in ("hold", "carry") for box in (HELMET, FLAG)}
    for key, score in scores(api.interactions(ASTRONAUT, **BOTH, **asked)).items():
        assert both[key] == pytest.approx(score, rel=1e-4)
    assert {
        tuple(each["object_box"]) for each in api.interactions(ASTRONAUT, object_boxes=[FLAG], **asked)["interactions"]
    } == {tuple(FLAG)}
    with pytest.raises(Refused, match=r"person_boxes\[1\]: .* lies outside"):
        api.interactions(ASTRONAUT, person_boxes=[SHE, [600, 0, 700, 9]])


def test_a_cap_keeps_the_best_and_says_so(api):
    everything, few = (api.interactions(ASTRONAUT, threshold=0, max_detections=count) for count in (300, 4))
    assert few["interactions"] == everything["interactions"][:4] and few["truncated"] and "best 4" in few["warnings"][0]
    with pytest.raises(Refused, match="more than 16,000 combinations"):
        api.interactions(
            ASTRONAUT, queries=queries(*(f"hold{' ' * (count % 99)}{'_' * (count // 99)}" for count in range(250)))
        )


def test_an_object_is_found_by_its_example(api):
    reply = api.interactions(
        ASTRONAUT, queries=queries("hold=helmet"), examples=[{"label": "helmet", "box": HELMET}], threshold=0
    )
    assert same_pair(reply["interactions"][0], SHE, HELMET) and not reply["warnings"]


def test_a_label_in_both_the_request_and_the_set_is_asked_about_once(api):
    examples = [{"label": "helmet", "box": HELMET}]
    api.put("helmets", (ASTRONAUT, examples))
    reply = api.interactions(ASTRONAUT, examples=examples, prompt_set="helmets", threshold=0, **BOTH)
    assert len(scores(reply)) == len(reply["interactions"]) and ("hold", "helmet", *SHE, *HELMET) in scores(reply)
    api.delete("helmets")


def test_an_interaction_taught_on_one_photo_is_found_in_another(api):
    example = {"verb": "Cradling", "object": "space helmet", "person_box": SHE, "object_box": HELMET}
    api.put("cradling", (ASTRONAUT, {"interactions": [example]}))
    mirrored = saved(picture("astronaut").transpose(0))
    (best, *_), boxes = (reply := api.interactions(mirrored, prompt_set="cradling"))["interactions"], (SHE, HELMET)
    assert (best["verb"], best["object"]) == ("Cradling", "space helmet") and not reply["warnings"]
    assert same_pair(best, *([512 - x2, y1, 512 - x1, y2] for x1, y1, x2, y2 in boxes))
    asked = api.interactions(mirrored, prompt_set="cradling", queries=queries("cradle=Space Helmets"))
    assert asked["interactions"][0]["score"] == best["score"]
    api.delete("cradling")


def test_a_taught_interaction_is_told_from_another_with_the_same_boxes(api):
    pair = {"object": "kit", "person_box": SHE, "object_box": HELMET}
    camera = saved(picture("camera"), "JPEG")
    taught = [
        (photo, {"interactions": [pair | {"verb": verb}]}) for photo, verb in ((ASTRONAUT, "zib"), (camera, "zob"))
    ]
    api.put("kit", *taught)
    mirrored = {"person_boxes": [[147, 15, 492, 512]], "object_boxes": [[7, 343, 234, 512]], "threshold": 0}
    best, other = api.interactions(saved(picture("astronaut").transpose(0)), prompt_set="kit", **mirrored)[
        "interactions"
    ]
    assert best["verb"] == "zib" and other["score"] < 0.75 * best["score"]
    api.delete("kit")


def test_the_tower_is_shown_every_clear_pair_up_to_a_limit_but_few_doubtful_ones():
    boxes = np.array([[[x, 0, x + 1, 1], [x, 1, x + 1, 2]] for x in range(40)], float)
    for clear, shown in ((0, 4), (10, 10), (40, 32)):
        rows, crowded = pairs_to_show(boxes, np.where(np.arange(40) >= 40 - clear, 0.5, 0.1), exact=False)
        assert (len(rows), crowded) == (shown, clear > shown) and (rows >= 40 - clear).sum() == min(clear, shown)
    assert [len(pairs_to_show(boxes, np.full(40, 0.01), exact=exact)[0]) for exact in (False, True)] == [0, 4]


def test_detection_takes_class_names_in_any_form(api):
    reply = api.detect(CHELSEA, classes=["Cats", "people"])
    assert reply["counts"] == {"Cats": 1, "people": 0} and not reply["warnings"]
    with pytest.raises(Refused, match="'person' and 'people' both mean 'person'"):
        api.detect(CHELSEA, classes=["person", "people"])


def test_names_come_with_the_model_folder_and_only_new_words_need_the_text_tower(tmp_path, caplog):
    words = Words(Settings(cache_dir=tmp_path, backbone_dir=tmp_path))
    words.prepare()
    assert "holds no model.onnx" in caplog.text
    names = ClassNames(SHIPPED_DETECTOR, words)
    assert list(names.read(["Knives"]).prompts) == ["Knives"]
    with pytest.raises(InvalidRequest, match="text tower"):
        names.read(["lynx"])
    prompts, open_names, (warning,) = ClassNames(tmp_path, words).read(["cat"])
    assert not prompts and not open_names and "this detector knows no names" in warning


@pytest.mark.parametrize(
    "forms",
    [
        ["ride", "Riding", "rode", "RIDES"],
        ["lie on", "lying_on", "Lay  on"],
        ["feed", "feeding", "fed"],
        ["cut", "cutting"],
    ],
)
def test_forms_of_a_verb_agree(forms):
    assert len(set(map(root, forms))) == 1 and set(map(infinitive, forms)) == {forms[0]}


def test_the_two_rules_of_pair_suppression():
    a, b, c, d = ([x, 0, x + 1, 1] for x in (0, 2, 4, 6))
    boxes, falling = np.array([[a, b], [a, b], [c, d], [a, d]], float), np.array([4, 3, 2, 1])
    assert distinct_pairs(boxes, falling).tolist() == [1, 0, 1, 1]
    assert suppress_on_either_side(boxes, falling).tolist() == [4, -1, 2, -1]
    assert distinct_pairs(np.tile(boxes, (10_000, 1, 1)), np.arange(40_000)).sum() == 3


def test_a_pair_gives_way_to_a_clearly_better_one_with_its_person_or_its_object():
    a, b, c, d, e = ([x, 0, x + 1, 1] for x in (0, 2, 4, 6, 8))
    boxes = np.array([[a, b], [a, b], [c, b], [a, d], [e, b], [e, e]], float)
    scores = suppress_pairs(boxes[:5], np.array([0.8, 0.7, 0.8, 0.4, 0.2]))
    assert scores == pytest.approx([0.8, -1, 0.8, 0.2, 0.05])
    assert suppress_pairs(boxes[[0, 5]], np.array([0.8, 0])).tolist() == [0.8, 0]


def test_detection_leaves_a_sets_interactions_unencoded_after_an_upgrade(tower, tmp_path, cache_dir, monkeypatch):
    settings = {"data_dir": tmp_path, "cache_dir": cache_dir, "threads": 1}
    taught = {"verb": "cradle", "object": "helmet", "person_box": SHE, "object_box": HELMET}
    with Client(settings=settings) as client:
        image = {"image": ASTRONAUT, "examples": [{"label": "helmet", "box": HELMET}], "interactions": [taught]}
        client.put_prompt_set("both", [image])

    def offline(*_):
        raise ModelUnavailable("no tower")

    monkeypatch.setattr(recogniser, "VECTOR_FORMAT", recogniser.VECTOR_FORMAT + 1)
    monkeypatch.setattr(recogniser.Recogniser, "embed_to_store", offline)
    with Client(settings=settings) as client:
        assert client.detect(ASTRONAUT, prompt_set="both").counts == {"helmet": 1}
        with pytest.raises(ModelUnavailable, match="no tower"):
            client.interactions(ASTRONAUT, prompt_set="both")


def test_a_taught_interaction_keeps_a_threshold_of_its_own(tower, rest):
    taught = {"verb": "cradle", "object": "helmet", "person_box": SHE, "object_box": HELMET}
    image = {"image": ASTRONAUT, "examples": [{"label": "suit", "box": SHE}], "interactions": [taught]}
    rest.put_prompt_set("strict", [image])

    def found(*, absent=False, **fields):
        asked = [{"verb": "cradling", "object": "helmets", "absent": absent}]
        return rest.interactions(ASTRONAUT, prompt_set="strict", queries=asked, **fields).interactions

    best, *_ = found()
    assert not found(absent=True)
    rest.put_thresholds("strict", {"cradle helmet": (1 + best.score) / 2})
    assert not found() and len(found(absent=True)) == 1 and found(threshold=0.3)[0] == best
    assert rest.detect(ASTRONAUT, prompt_set="strict").thresholds == {}
    shown = [rest.interactions(ASTRONAUT, prompt_set="strict", threshold=each).thresholds for each in (None, 0.3)]
    assert shown == [{"cradle helmet": (1 + best.score) / 2}, {}]
    (example,) = rest.get_prompt_set("strict").interactions
    assert rest.delete_example("strict", example.id).thresholds == {}
    rest.delete_prompt_set("strict")
