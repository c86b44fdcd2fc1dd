"""Both designs learn through `lookalike train`. Scored on the pictures they trained on, which shows only that."""

import json

import numpy as np
import pytest
import torch
from harness import picture
from interaction_models import TINY_CLIP
from safetensors.numpy import load_file

from lookalike.cli.main import main
from lookalike.models.checkpoint import read_interaction_header
from lookalike.training.config import load_fields
from lookalike.training.interactions.config import InteractionConfig
from lookalike.training.interactions.trainer import InteractionTrainer

PAIRS = {"astronaut": ([20, 15, 365, 512], [278, 343, 505, 512]), "camera": ([0, 62, 335, 512], [228, 130, 330, 200])}


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder, records = tmp_path_factory.mktemp("people"), []
    for index, (name, (person, thing)) in enumerate(PAIRS.items()):
        picture(name).save(folder / f"{name}.png")
        boxes = [{"bbox": person, "category_id": 0}, {"bbox": thing, "category_id": 1 + index}]
        links = [{"subject_id": 0, "object_id": 1, "category_id": index}]
        records.append(
            {"file_name": f"{name}.png", "width": 512, "height": 512, "annotations": boxes, "hoi_annotation": links}
        )
    names = {"verbs": {0: "hold", 1: "look_through"}, "objects": {0: "person", 1: "helmet", 2: "camera"}}
    (folder / "labels.json").write_text(json.dumps(names))
    (folder / "train.json").write_text(json.dumps(records))
    return folder / "train.json"


def test_small_learns_on_the_detectors_pairs(labels, cache_dir, monkeypatch, tmp_path):
    monkeypatch.setenv("LOOKALIKE_CACHE_DIR", str(cache_dir))
    changes = {"data": [{"labels": labels}], "steps": 60, "batch_size": 2, "calibration": {"negatives": "random"}}
    trainer = InteractionTrainer(InteractionConfig.model_validate(load_fields("inp-cc-small", changes)))
    first, *_, last = trainer.steps()
    assert last["loss/classes"] < first["loss/classes"] / 2 and last["loss/confidence"] < first["loss/confidence"]
    trainer.save_checkpoint(tmp_path / "checkpoint.safetensors", "mine")
    vocabulary = read_interaction_header(tmp_path / "checkpoint.safetensors").config.vocabulary
    assert vocabulary.objects == ("person", "camera", "helmet") and vocabulary.synonyms["grab"] == "hold"
    assert vocabulary.classes == (("hold", "helmet"), ("look through", "camera"))


def test_the_papers_design_trains_its_prompts_through_frozen_towers_with_written_descriptions(labels, tmp_path):
    sizes = TINY_CLIP | {"queries": 3, "layers": 1, "box_layers": 1, "description_width": 512}
    models = {"writer": "google/flan-t5-small", "encoder": "google/flan-t5-small", "clusters": 1}
    fields = {"extends": "inp-cc-swig", "clip_weights": None, "batch_size": 2, "workers": 0, "precision": "float32"}
    fields |= {"network": {"design": sizes, "prompts": {"pool": 4, "start_std": 1}}, "calibration": models}
    (tmp_path / "run.yaml").write_text(json.dumps(fields | {"optimiser": {"learning_rate": 1e-3}}))
    command = ["train", tmp_path / "run.yaml", "--data", labels, "--steps", 3, "--output", tmp_path / "run", "--resume"]
    for _ in ("trains", "finds nothing left to do"):
        main(list(map(str, command)))

    written = json.loads((tmp_path / "run" / "descriptions.json").read_text())
    assert written["model_written_by"] == models["writer"] and written["descriptions"]["hold helmet"][0]
    trained = load_file(tmp_path / "run" / "checkpoint.safetensors")
    assert np.linalg.norm(trained["class_texts"], axis=1) == pytest.approx(1 / 0.07, 1e-3)

    given = {"descriptions": tmp_path / "run" / "descriptions.json"}
    changes = {"data": [{"labels": labels}], "steps": 25, "calibration": given}
    trainer = InteractionTrainer(InteractionConfig.model_validate(load_fields(tmp_path / "run.yaml", changes)))
    for name, start in trainer.objective.model.named_parameters():
        if not name.endswith("bias"):  # a softmax cancels those of keys
            assert torch.equal(start, torch.from_numpy(trained[name])) == name.startswith("tower."), name
    losses = [figures["loss/total"] for figures in trainer.steps()]
    assert np.mean(losses[-3:]) < 0.7 * np.mean(losses[:3])
