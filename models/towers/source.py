"""Where a frozen tower's weights come from. Imports no torch."""

import hashlib
from pathlib import Path

from lookalike.models.detr_vip.config import Dinov2Tower

WEIGHTS_FILE = "model.safetensors"


class TowerError(OSError):
    pass


def tower_weights(tower: Dinov2Tower, folder: Path | None = None) -> Path:
    """The tower's weights file in `folder`, or else the hub's, which is downloaded once with a progress bar."""
    path = _download(tower) if folder is None else folder / WEIGHTS_FILE
    if not path.is_file():
        raise TowerError(f"{folder} holds no {WEIGHTS_FILE}: copy that file of {tower.repository} into it")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest != tower.sha256:
        raise TowerError(
            f"{path} is not the {tower.repository} that this model was trained on: "
            f"its SHA-256 is {digest}, not {tower.sha256}"
        )
    return path


def _download(tower: Dinov2Tower) -> Path:
    from huggingface_hub import hf_hub_download  # slow to import, and only the first start needs it

    try:
        return Path(hf_hub_download(tower.repository, WEIGHTS_FILE, revision=tower.revision))
    except OSError as error:
        raise TowerError(
            f"cannot download {tower.repository} ({error}). To work offline, put its {WEIGHTS_FILE} in a folder "
            "and name that folder with --backbone-dir"
        ) from error
