"""A checkpoint -> a model folder that the service can run."""

import logging
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnx
import skimage.data
from PIL import Image

from lookalike.export.bind import with_weights
from lookalike.export.half import in_half
from lookalike.export.plugin_graph import with_plugin
from lookalike.export.stages import STAGES, graph_path
from lookalike.export.trace import trace_stages
from lookalike.export.verify import verify
from lookalike.models.checkpoint import CHECKPOINT_FILE, COMPANION_FILES, SHIPPED_DETECTOR, read_header
from lookalike.models.detr_vip.storage import load_detector
from lookalike.models.images.decoding import decode_image

log = logging.getLogger(__name__)


def sample_photos() -> list[Image.Image]:
    return [Image.fromarray(photo).convert("RGB") for photo in (skimage.data.astronaut(), skimage.data.coins())]


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `folder` if nothing is raised."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} already holds something; name a new or empty folder")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch) / "model"
        partial.mkdir()
        yield partial
        partial.replace(folder)


def export_folder(
    checkpoint: Path,
    folder: Path,
    photo_files: Sequence[Path] = (),
    backbone_dir: Path | None = None,
    *,
    embed_weights: bool = True,
) -> None:
    """`folder` appears whole, and only if the graphs agree with PyTorch."""
    with new_folder(folder) as partial:
        photos = [decode_image(file.read_bytes()) for file in photo_files] or sample_photos()
        model = load_detector(checkpoint, backbone_dir)

        weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
        if embed_weights and model.config == read_header(SHIPPED_DETECTOR / CHECKPOINT_FILE).config:
            # The shipped graphs hold no weights, so they serve any fine-tuned head.
            bare = {stage: onnx.load(graph_path(SHIPPED_DETECTOR, stage)) for stage in STAGES}
        else:
            log.info("Tracing the graphs, which takes a minute or more")
            bare = trace_stages(model)
        whole = {stage: with_weights(graph, weights) for stage, graph in bare.items()}
        log.info("The graphs agree with PyTorch within %.1g", verify(model, whole, photos))

        shutil.copyfile(checkpoint, partial / CHECKPOINT_FILE)
        for name in COMPANION_FILES if checkpoint.name == CHECKPOINT_FILE else ():
            if checkpoint.with_name(name).exists():
                shutil.copyfile(checkpoint.with_name(name), partial / name)
        for stage, graph in (whole if embed_weights else bare).items():
            onnx.save(graph, graph_path(partial, stage))
    log.info("Wrote %s. Run it with `lookalike serve --model`", folder)


def add_plugin_graphs(folder: Path, graphs: Mapping[str, onnx.ModelProto]) -> None:
    """Write what TensorRT builds its engines from, for those who run it themselves. The service derives its own."""
    with new_folder(folder / "tensorrt") as partial:
        for stage, graph in graphs.items():
            onnx.save(in_half(with_plugin(graph)), graph_path(partial, stage))
