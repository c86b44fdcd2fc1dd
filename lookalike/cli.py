"""The `lookalike` command. Each subcommand imports what it needs only when it runs, so that --help is instant."""

import logging
import sys

from pydantic import ValidationError
from pydantic_settings import BaseSettings, CliApp, CliSubCommand, SettingsConfigDict

from lookalike.export.commands import Export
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
