"""Two ranks give the gradients of one. Run as a script, this file is the program of each rank."""

import subprocess
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from lookalike.training.config import TrainingConfig
from lookalike.training.data.corpus import Corpus
from lookalike.training.ranks import joined_ranks, rank
from lookalike.training.trainer import Trainer


def gradients(config):
    trainer = Trainer(config, Corpus.read(config.data))
    for module in trainer.objective.modules():
        if isinstance(module, torch.nn.Dropout):
            module.eval()  # the one random choice that is made for a rank rather than for an image
    trainer.backpropagate(0, trainer.batches[0])
    return {name: value.grad for name, value in trainer.objective.named_parameters() if value.grad is not None}


def test_two_gloo_ranks_give_the_gradients_of_one(tiny_config, tmp_path):
    configs = {
        "visual": tiny_config("swin-t", prompting={"text_share": 1e-9}, losses={"contrastive": 1}),
        "text": tiny_config("swin-t", prompting={"text_share": 1}),
        "compact": tiny_config("small", prompting={"images_per_class": 2, "same_image_share": 0.2}),
    }
    alone = {name: gradients(config) for name, config in configs.items()}
    for name, config in configs.items():
        (tmp_path / f"{name}.json").write_text(config.model_copy(update={"batch_size": 2}).model_dump_json())
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, "--nproc-per-node=2", __file__, tmp_path], check=True, timeout=300)

    for name, expected in alone.items():
        assert any("prompt_encoder" in key and value.abs().max() > 1e-3 for key, value in expected.items())
        for index in range(2):
            found = load_file(tmp_path / f"{name}-{index}.safetensors")
            assert found.keys() == expected.keys()
            for key, value in expected.items():
                assert (found[key] - value).norm() <= 1e-3 * value.norm() + 1e-5, (name, key)


if __name__ == "__main__":
    with joined_ranks(torch.device("cpu")):
        for path in sorted(Path(sys.argv[1]).glob("*.json")):
            found = gradients(TrainingConfig.model_validate_json(path.read_text()))
            tensors = {key: value.contiguous() for key, value in found.items()}
            save_file(tensors, path.with_name(f"{path.stem}-{rank()}.safetensors"))
