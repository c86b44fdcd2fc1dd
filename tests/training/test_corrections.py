"""The recipe of the corrections' weights, and the shipped graph of crops."""

import json
import pickle
import sys

import numpy as np
import torch
from discs import discs
from harness import picture
from PIL import Image
from safetensors.torch import load_file

from lookalike.datasets.labels import LabelledImage, LabelledSet
from lookalike.export.crops import CropStage
from lookalike.export.stages import CROP_PIXELS
from lookalike.models.corrections.rule import NAMES, Corrector
from lookalike.models.detr_vip.config import Dinov2Tower
from lookalike.models.towers.source import tower_weights
from lookalike.service.backends.crops import CropEngine
from lookalike.service.detection.detector import Detector
from lookalike.service.settings import Settings
from lookalike.training.corrections.__main__ import main
from lookalike.training.corrections.episodes import named_episodes
from lookalike.training.corrections.fit import Recipe, by_hand, first_guess, fit
from lookalike.training.corrections.simulation import Task, answer, figures


def test_the_command_fits_weights_and_fits_the_same_from_kept_episodes(tmp_path, cache_dir, monkeypatch):
    coco = {"categories": [{"id": 1, "name": "apple"}], "images": [], "annotations": []}
    (tmp_path / "images").mkdir()
    for seed in range(3):
        scene, boxes = discs("plain", "ringed", "small", seed=seed, columns=4, rows=3)
        scene.save(tmp_path / "images" / f"{seed}.png")
        coco["images"].append({"id": seed, "file_name": f"{seed}.png", "width": scene.width, "height": scene.height})
        for x1, y1, x2, y2 in [*boxes["plain"][:3], [0, 0, 26, 26]]:  # so that any detector has mistakes of both kinds
            box = {"image_id": seed, "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            coco["annotations"].append({"id": len(coco["annotations"]), **box})
    (labels := tmp_path / "annotations.json").write_text(json.dumps(coco))

    monkeypatch.setenv("LOOKALIKE_CACHE_DIR", str(cache_dir))
    for name in ("first.json", "second.json"):
        flags = ["--episodes", str(tmp_path / "kept"), "--output", str(tmp_path / name), "--updates", "8"]
        monkeypatch.setattr(sys, "argv", ["corrections", f"{labels}:2", *flags])
        main()
        labels.unlink(missing_ok=True)
    assert (tmp_path / "first.json").read_text() == (tmp_path / "second.json").read_text()
    fitted, guessed = (
        each.weights["negative"]["distance"] for each in (Corrector.load(tmp_path / name), first_guess())
    )
    assert np.isfinite(fitted).all() and np.abs(fitted - guessed).max() > 0.002

    kept = [each for file in (tmp_path / "kept").iterdir() for each in pickle.loads(file.read_bytes())]
    tasks = [Task(each) for each in kept if not each.named]
    rash = Corrector.load()
    for weights in rash.weights.values():
        weights["distance"][NAMES["distance"].index("bias")] -= 5
    refitted = fit([tasks], rash, Recipe(rounds=1, updates=30, learning_rate=0.4))
    then, now = figures(tasks, rash.shifts), figures(tasks, refitted.shifts)
    assert now.after + now.harmful + now.stored_after < then.after + then.harmful + then.stored_after


def test_an_episode_can_start_from_a_name(tmp_path, cache_dir):
    Image.fromarray(np.tile(np.array(picture("astronaut").resize((160, 160))), (1, 3, 1))).save(tmp_path / "three.png")
    boxes = np.array([[x + 6, 4, x + 115, 160] for x in (0, 160, 320)], float)
    labelled = LabelledSet(
        tmp_path, [LabelledImage(tmp_path / "three.png", 480, 160, boxes, ("person",) * 3)], ["person"]
    )
    (episode,) = named_episodes(Detector(Settings(cache_dir=cache_dir, threads=1)), labelled, 1)
    assert episode.named and len(answer(Task(episode), by_hand).missed) < 3


def test_the_shipped_crop_graph_gives_what_pytorch_gives(cache_dir):
    stage, rgb = CropStage(), np.array(picture("chelsea").resize((CROP_PIXELS, CROP_PIXELS)))
    assert not stage.tower.load_state_dict(load_file(tower_weights(Dinov2Tower())), strict=False).missing_keys
    served = CropEngine(Settings(cache_dir=cache_dir, threads=1)).describe(rgb)
    assert served @ stage(torch.from_numpy(rgb)[None])[0].numpy() > 0.98
