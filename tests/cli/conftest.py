import logging
from typing import NamedTuple

import pytest
from harness import COIN, picture

from lookalike.cli.main import main


class Outcome(NamedTuple):
    code: int
    out: str
    log: str


@pytest.fixture(scope="session")
def client(rest):
    return rest


@pytest.fixture(scope="module")
def coin_set(client):
    examples = [COIN, {"label": "coin", "box": [315, 156, 380, 218]}]
    yield client.put_prompt_set("commands", [{"image": picture("coins"), "examples": examples}]).name
    client.delete_prompt_set("commands")


@pytest.fixture
def lookalike(server, tmp_path, monkeypatch, capsys, caplog):
    """Runs a command in this process, in `tmp_path`, against the shared server."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOOKALIKE_SERVER", str(server.http.base_url))
    caplog.set_level(logging.INFO, "lookalike")

    def run(*arguments, code=0):
        caplog.clear()
        try:
            main(list(map(str, arguments)))
            exit = 0
        except SystemExit as error:
            exit = error.code
        out, err = capsys.readouterr()
        message = exit if isinstance(exit, str) else ""
        outcome = Outcome(1 if message else exit, out, "\n".join([*caplog.messages, err, message]))
        assert outcome.code == code, outcome
        return outcome

    return run
