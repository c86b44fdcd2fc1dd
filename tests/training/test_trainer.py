"""The loop: learning, resuming and what it writes."""

import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lookalike.cli.main import main
from lookalike.models.detr_vip.storage import load_detector
from lookalike.training.config import Optimiser
from lookalike.training.data.corpus import Corpus
from lookalike.training.evaluation.paper import Evaluator
from lookalike.training.optimisers import learning_rate_factor
from lookalike.training.trainer import Trainer, train


def logged_losses(folder):
    events = EventAccumulator(str(folder / "tensorboard"))
    events.Reload()
    return {event.step: event.value for event in events.Scalars("loss/total")}


def test_a_new_head_learns_to_find_held_out_objects(tiny_config, fruit):
    config = tiny_config("small", steps=120, optimiser={"learning_rate": 4e-3}, tower_cache_gb=0.1)
    corpus = Corpus.read([config.data[0].model_copy(update={"holdout": 0.25})])
    support, test = Corpus.read(config.data).sets[0].hold_out(0.25)
    trainer = Trainer(config, corpus)
    for _ in trainer.steps():
        pass
    scores = Evaluator(trainer.objective.model, "float32").run(support, test, [16]).precision
    assert scores["Visual-G, 16-shot"]["AP50"] > 60
    assert scores["Visual-I"]["AP50"] > 60


def test_a_killed_run_resumes_to_the_same_weights_and_log(tiny_config, tmp_path):
    settings = {"prompting": {"text_share": 0.5}, "network": {"width": 64}, "augmentation": {"views": 1}}
    config = tiny_config("small", steps=16, save_every_steps=3, tower_cache_gb=0.1, **settings)
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    train(config, whole)

    command = [sys.executable, "-m", "lookalike", "train", whole / "config.yaml", "--output", killed]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not (killed / "checkpoint.safetensors").exists():
            time.sleep(0.01)
        process.kill()
    assert 0 < torch.load(killed / "state.pt", weights_only=True)["step"] < 16
    time.sleep(1)  # TensorBoard orders its files by the second in which they were started
    train(config.model_copy(update={"workers": 1}), killed, resume=True)

    expected, found = (load_file(folder / "checkpoint.safetensors") for folder in (whole, killed))
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert logged_losses(killed) == logged_losses(whole)
    assert list(logged_losses(whole)) == list(range(1, 17))


def test_results_are_never_overwritten_and_only_the_same_run_resumes(tiny_config, tmp_path):
    config = tiny_config("swin-t", steps=1)
    assert load_detector(train(config, tmp_path)).config == config.network_config()
    with pytest.raises(FileExistsError, match="pass --resume"):
        train(config, tmp_path)
    with pytest.raises(ValueError, match="different seed, labels"):
        train(tiny_config("swin-t", steps=1, seed=1, data=[{**dict(config.data[0]), "holdout": 0.5}]), tmp_path, True)
    (tmp_path / "state.pt").write_bytes((tmp_path / "state.pt").read_bytes()[:1000])
    with pytest.raises(ValueError, match=r"state\.pt is damaged"):
        train(config, tmp_path, resume=True)
    (tmp_path / "state.pt").unlink()
    with pytest.raises(FileExistsError, match="has a checkpoint but no state"):
        train(config, tmp_path, resume=True)


@pytest.mark.parametrize("name", ["fine-tune", "mine.yaml"])
def test_a_run_resumes_with_its_own_settings_though_the_shipped_ones_have_changed(
    tiny_config, tmp_path, monkeypatch, name
):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text("extends: fine-tune")
    config = tiny_config("small", steps=1, losses={"alignment": 0, "distillation": 0})
    run = train(config.model_copy(update={"shipped_configuration": "fine-tune"}), Path("run")).parent
    settings = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(settings.replace("  window_pixels: null\n", ""))  # as release 0.5.0 wrote it
    main(["train", name, "--output", "run", "--resume"])
    assert "window_pixels: null" in settings and (run / "config.yaml").read_text() == settings
    with pytest.raises(SystemExit, match="different steps"):
        main(["train", name, "--output", "run", "--resume", "--steps", "2"])
    with pytest.raises(SystemExit, match="different shipped_configuration"):
        main(["train", "swin-t", "--output", "run", "--resume"])


def test_divergence_stops_the_run(tiny_config, tmp_path):
    with pytest.raises(ValueError, match="diverged at step"):
        train(tiny_config("small", optimiser={"learning_rate": 1e30}), tmp_path)
    assert not (tmp_path / "checkpoint.safetensors").exists()


def test_swin_starts_from_a_classifier_and_learns_ten_times_slower(tiny_config, tmp_path):
    from transformers import SwinConfig, SwinForImageClassification

    classifier = SwinForImageClassification(
        SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1, 1, 2, 2], window_size=4)
    )
    classifier.save_pretrained(tmp_path)
    config = tiny_config("swin-t", pretrained_swin=True, backbone_dir=tmp_path)
    trainer = Trainer(config, Corpus.read(config.data))
    tower = trainer.objective.model.trunk.tower
    loaded = {key.removeprefix("swin."): value for key, value in tower.state_dict().items()}
    for key, value in classifier.swin.encoder.named_parameters("encoder"):
        assert torch.equal(loaded[key], value), key

    next(trainer.steps())
    rest, of_tower = trainer.optimisers.each[0].param_groups
    assert len(of_tower["params"]) == len(list(tower.parameters()))
    assert of_tower["lr"] == pytest.approx(rest["lr"] / 10)


@pytest.mark.parametrize(("step", "factor"), [(0, 0.1), (500, 0.55), (1000, 1), (10_999, 1), (11_000, 0.1)])
def test_the_papers_schedule(step, factor):
    assert learning_rate_factor(step, 12_000, Optimiser()) == pytest.approx(factor)
