"""Interactions in the PPDM layout of HICO-DET, which `training/interactions/labels.py` reads."""

import json

from lookalike.datasets.predictions import Entry, Files, Predictions, json_list
from lookalike.models.inp_cc.config import PERSON

MAIN_FILE = "interactions.json"


def files(predictions: Predictions) -> Files:
    """The layout has no place for an action or an absence, which have no object's box."""
    pairs = {(x.verb, x.object) for entry in predictions.entries() for x in entry.interactions if x.object_box}
    verbs = sorted({verb for verb, _ in pairs})
    objects = [PERSON, *sorted({str(thing) for _, thing in pairs} - {PERSON})]
    verb_ids, object_ids = ({name: id for id, name in enumerate(names, 1)} for names in (verbs, objects))
    for path, part in ((MAIN_FILE, predictions), *predictions.splits("interactions-{}.json")):
        yield path, json_list(_record(entry, verb_ids, object_ids) for entry in part.entries())
    names = {"verbs": verb_ids, "objects": object_ids}
    table = {kind: [{"id": id, "name": name} for name, id in ids.items()] for kind, ids in names.items()}
    yield "labels.json", [json.dumps(table), "\n"]


def _record(entry: Entry, verb_ids: dict[str, int], object_ids: dict[str, int]) -> object:
    boxes, links = dict[tuple[str, tuple[float, ...]], int](), []
    for each in entry.interactions:
        if each.object and each.object_box:
            person = boxes.setdefault((PERSON, tuple(each.person_box)), len(boxes))
            thing = boxes.setdefault((each.object, tuple(each.object_box)), len(boxes))
            ids = {"subject_id": person, "object_id": thing, "category_id": verb_ids[each.verb]}
            links.append(ids | {"score": round(each.score, 4)})
    return {
        "file_name": entry.name,
        "width": entry.result.width,
        "height": entry.result.height,
        "annotations": [{"bbox": box, "category_id": object_ids[name]} for name, box in boxes],
        "hoi_annotation": links,
    }
