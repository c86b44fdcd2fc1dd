"""Where the frozen towers' files come from. Imports no torch."""

import hashlib
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from lookalike.models.detr_vip.config import Dinov2Tower

WEIGHTS_FILE = "model.safetensors"

on_download = ContextVar[Callable[[int, int], None]]("on_download", default=lambda done, size: None)
"""Told of a file's bytes so far, and of its size."""


class TowerError(OSError):
    pass


class HubFile(NamedTuple):
    repository: str
    revision: str
    path: str
    sha256: str
    """A head is only meaningful on the tower that it was trained on."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


_MINILM = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
MINILM_GRAPH = HubFile(*_MINILM, "onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e")
MINILM_TOKENS = HubFile(*_MINILM, "tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0")

_SIGLIP = "google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
SIGLIP_WEIGHTS = HubFile(*_SIGLIP, WEIGHTS_FILE, "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8")
SIGLIP_TOKENS = HubFile(*_SIGLIP, "tokenizer.json", "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920")

_SAM = "facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5"
SAM_WEIGHTS = HubFile(*_SAM, WEIGHTS_FILE, "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7")

SIGLIP_FOLDER, SAM_FOLDER = "siglip", "sam"
"""Inside a user's folder of towers, since their files have the same names as the others'."""


def _weights_of(tower: Dinov2Tower) -> HubFile:
    return HubFile(tower.repository, tower.revision, WEIGHTS_FILE, tower.sha256)


SERVED_FILES = {
    **{file.name: file for file in (_weights_of(Dinov2Tower()), MINILM_GRAPH, MINILM_TOKENS)},
    **{f"{SIGLIP_FOLDER}/{file.name}": file for file in (SIGLIP_WEIGHTS, SIGLIP_TOKENS)},
    f"{SAM_FOLDER}/{SAM_WEIGHTS.name}": SAM_WEIGHTS,
}
"""All that the shipped models can need, by its place in a user's folder of towers."""


def tower_weights(tower: Dinov2Tower, folder: Path | None = None) -> Path:
    return hub_file(_weights_of(tower), folder)


def siglip_files(folder: Path | None = None) -> tuple[Path, Path]:
    """Its weights and its tokenizer."""
    own = folder and folder / SIGLIP_FOLDER
    return hub_file(SIGLIP_WEIGHTS, own), hub_file(SIGLIP_TOKENS, own)


def sam_weights(folder: Path | None = None) -> Path:
    return hub_file(SAM_WEIGHTS, folder and folder / SAM_FOLDER)


def hub_file(file: HubFile, folder: Path | None = None) -> Path:
    """The file of that name in `folder`, or else the hub's, which is downloaded once with a progress bar."""
    path = _download(file) if folder is None else folder / file.name
    if not path.is_file():
        raise TowerError(f"{folder} holds no {file.name}: copy that file of {file.repository} into it")
    if (digest := file_sha256(path)) != file.sha256:
        raise TowerError(
            f"{path} is not the {file.repository} that this model was trained on: "
            f"its SHA-256 is {digest}, not {file.sha256}"
        )
    return path


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download(file: HubFile) -> Path:
    from huggingface_hub import hf_hub_download  # slow to import, and only the first start needs it
    from huggingface_hub.utils.tqdm import tqdm

    report = on_download.get()  # the bar may be moved by another thread

    class Bar(tqdm):
        """Keeps its own count, since one that is not on a terminal keeps none."""

        def __init__(self, **options: Any) -> None:
            super().__init__(**options)
            self._done, self._size = options.get("initial", 0), options["total"]
            self._is_of_file = not options["name"].endswith(".transfer")  # Xet has a second, for compressed bytes

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            self._done += n
            if self._size and self._is_of_file:
                report(self._done, self._size)

    try:
        return Path(hf_hub_download(file.repository, file.path, revision=file.revision, tqdm_class=Bar))
    except Exception as error:  # a broken transfer raises what its transport does, which is no OSError
        raise TowerError(
            f"cannot download {file.repository} ({error}). Try again, or to work offline, run `lookalike download "
            "--output FOLDER` where there is a network, and name that folder with --backbone-dir"
        ) from error
