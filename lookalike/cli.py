"""The `lookalike` command. Each subcommand imports what it needs only when it runs, so that --help is instant."""

import logging
import sys
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_settings import BaseSettings, CliApp, CliPositionalArg, CliSubCommand, SettingsConfigDict

from lookalike.service.errors import ServiceError, describe
from lookalike.service.settings import Options, Settings
from lookalike.training.commands import Eval, Train

INTERRUPTED = 130


class Serve(Options):
    """Serve REST and gRPC. Each option is also a variable, such as LOOKALIKE_DATA_DIR for --data-dir."""

    def cli_cmd(self) -> None:
        settings = Settings(**self.model_dump(exclude_unset=True))
        from lookalike.service.server import serve

        serve(settings)


class Export(BaseModel):
    """Turn a checkpoint into a folder of ONNX graphs for `lookalike serve --model`, checked against PyTorch."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    checkpoint: CliPositionalArg[Path]
    """A checkpoint file, or the folder of a training run."""
    folder: CliPositionalArg[Path]
    """A new or empty folder."""
    image: list[Path] = []
    """Photos to check the graphs on, in place of two that come with scikit-image."""
    backbone_dir: Path | None = None
    """A folder with the backbone's model.safetensors, in place of the model hub."""
    weights: bool = True
    """Whether the graphs hold their weights. Without them, only Lookalike can run the graphs."""

    def cli_cmd(self) -> None:
        from lookalike.export.folder import export_folder

        export_folder(self.checkpoint, self.folder, self.image, self.backbone_dir, embed_weights=self.weights)


class Lookalike(BaseSettings):
    """Detection by example: draw a box round one thing and get all the others."""

    model_config = SettingsConfigDict(
        env_prefix="LOOKALIKE_COMMAND_",  # so that no variable selects a subcommand by accident
        cli_prog_name="lookalike",
        cli_kebab_case=True,
        cli_implicit_flags=True,
        cli_hide_none_type=True,
        cli_avoid_json=True,
    )

    serve: CliSubCommand[Serve]
    export: CliSubCommand[Export]
    train: CliSubCommand[Train]
    eval: CliSubCommand[Eval]

    def cli_cmd(self) -> None:
        CliApp.run_subcommand(self)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("lookalike").setLevel(logging.INFO)
    try:
        CliApp.run(Lookalike, cli_args=sys.argv[1:] or ["--help"])
    except ValidationError as error:
        sys.exit(f"lookalike: {describe(error)}")
    except (OSError, ValueError, ServiceError) as error:
        sys.exit(f"lookalike: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"lookalike: {error}. In the checkout, install this command's extra: pip install '.[training]'")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
