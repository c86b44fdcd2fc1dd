"""Where a published tower that is fetched on demand is kept, once it is tuned for this machine."""

from collections.abc import Mapping
from pathlib import Path

from lookalike import export
from lookalike.service.backends.cpu import safe_weight_bits
from lookalike.service.runtime.model_cache import digest, tuned_folder
from lookalike.service.settings import Settings


def tower_folder(name: str, graphs: Mapping[str, Path], settings: Settings) -> Path:
    """Its name changes with the graphs, and with the code that tunes them."""
    code = [Path(export.__file__).with_name(file) for file in ("cpu.py", f"{name}_tuning.py")]
    return tuned_folder(settings.cache_dir, f"{name}-{digest(*graphs.values(), f'{safe_weight_bits()}', *code)}")
