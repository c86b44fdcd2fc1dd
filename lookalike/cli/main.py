"""The `lookalike` command. Each subcommand imports what it needs only when it runs, so that --help is instant."""

import io
import json
import logging
import os
import re
import shlex
import sys
from argparse import Action, ArgumentParser
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, CliApp, CliSettingsSource, CliSubCommand, SettingsConfigDict

from lookalike.cli.download import Download
from lookalike.cli.evaluation import Eval
from lookalike.cli.export import Export
from lookalike.cli.label import Label
from lookalike.cli.one_image import Detect, Interactions
from lookalike.cli.prompts import Prompts
from lookalike.cli.training import Import, Train
from lookalike.cli.watch import Watch
from lookalike.extras import missing_extra
from lookalike.quoting import describe
from lookalike.service.schema.errors import ServiceError
from lookalike.service.settings import Options, Settings

INTERRUPTED, READER_LEFT = 130, 141
"""The exit codes that shells give for SIGINT and SIGPIPE."""
METAVARS = {"str": "TEXT", "SecretStr": "TEXT", "int": "N", "float": "NUMBER", "Path": "PATH"}
WHOLE_VALUES = ("detect.", "interactions.", "prompts.", "label.", "watch.")
"""The commands whose repeated options hold commas and users' text, which pydantic-settings would split and unquote."""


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
        cli_enforce_required=True,
        cli_use_class_docs_for_groups=True,
    )

    serve: CliSubCommand[Serve]
    detect: CliSubCommand[Detect]
    interactions: CliSubCommand[Interactions]
    prompts: CliSubCommand[Prompts]
    label: CliSubCommand[Label]
    watch: CliSubCommand[Watch]
    download: CliSubCommand[Download]
    export: CliSubCommand[Export]
    train: CliSubCommand[Train]
    eval: CliSubCommand[Eval]
    import_: CliSubCommand[Import] = Field(alias="import")

    def cli_cmd(self) -> None:
        CliApp.run_subcommand(self)


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None and sys.getfilesystemencoding() == "ascii":
        # Such a locale can spell no accented argument or file name, and Python takes its encoding only as it starts.
        os.execve(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("lookalike").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows writes a pipe in its code page, which lacks most letters
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _run(list(sys.argv[1:] if arguments is None else arguments) or ["--help"])
        sys.stdout.flush()
    except ValidationError as error:
        sys.exit(f"lookalike: {describe(error)}")
    except BrokenPipeError:  # as in `lookalike watch ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would fail again
        sys.exit(READER_LEFT)
    except (OSError, ValueError, ServiceError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        sys.exit("\n".join([f"lookalike: {cause}", *getattr(error, "__notes__", [])]))
    except ModuleNotFoundError as error:
        sys.exit(f"lookalike: {missing_extra(error, otherwise='training')}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _add_argument(parser: ArgumentParser, *names: str, **spec: Any) -> Action:
    """With help in a user's terms, not Python's."""
    if text := spec.get("help"):
        spec["help"] = re.sub(r"\s*\(default: (None|False|\[\])\)$", "", text)
    if kind := spec.get("metavar"):
        kind = re.sub(r"^list\[(.*)\]$", r"\1", kind)
        spec["metavar"] = METAVARS.get(kind, kind)
    return ArgumentParser.add_argument(parser, *names, **spec)


def _run(arguments: list[str]) -> None:
    source = CliSettingsSource[ArgumentParser](Lookalike, add_argument_method=_add_argument)
    source.root_parser.add_argument("--version", action="version", version=f"lookalike {version('lookalike')}")
    given, unknown = source.root_parser.parse_known_args(arguments)
    if unknown:  # argparse would show the usage of `lookalike` itself, which has none of the command's options
        chosen = [value for name, value in vars(given).items() if value and name.endswith(":subcommand")]
        command = " ".join(["lookalike", *chosen])
        source.root_parser.exit(2, f"{command}: unrecognized arguments: {shlex.join(unknown)}. See {command} --help\n")
    parsed = {
        name: json.dumps(value) if isinstance(value, list) and name.startswith(WHOLE_VALUES) else value
        for name, value in vars(given).items()
    }
    CliApp.run(Lookalike, cli_args=parsed, cli_settings_source=source)
