"""The examples in the manual's pages, in order, on the files that they name."""

import csv
import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from harness import COIN_CENTRES, picture
from most_coins import MOST_COINS, are_the_coins
from PIL import Image, ImageOps
from videos import BLANK, COINS, record

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def follow(lookalike, server, client, cache_dir, monkeypatch, capsys):
    """Gives what each command or block of Python on a page printed. Commands run in this process, which is quicker."""
    Path("photos").mkdir()
    for name in ("tray.png", "photos/first.png"):
        picture("coins").save(name)
    ImageOps.mirror(picture("coins")).save("photos/second.png")
    picture("astronaut").save("person.jpg", "JPEG")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("LOOKALIKE_CACHE_DIR", str(cache_dir))
    monkeypatch.setenv("LOOKALIKE_DATA_DIR", "data")

    def run(page):
        printed, names = [], {}
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
            code = code.replace("localhost:8000", server.http.base_url.netloc.decode())
            if language == "python":
                exec(code.replace("localhost:50051", server.grpc_address), names)
                printed.append(capsys.readouterr().out)
            else:
                printed += [lookalike(*shlex.split(line.removeprefix("lookalike"))).out for line in code.splitlines()]
        return printed

    yield run
    for each in client.list_prompt_sets():
        if each.name.startswith("change"):
            client.delete_prompt_set(each.name)


def coin_counts(table):
    return [int(row["count of coin"]) for row in csv.DictReader(table.splitlines())]


def test_pre_labelling(follow):
    follow("pre-label.md")
    assert len(list(Path("trial/drawn").iterdir())) == 2
    assert coin_counts(Path("labelled/counts.csv").read_text()) == [MOST_COINS] * 2
    for name in re.findall(r"`([\w-]+\.(?:xml|json))`", (DOCS / "pre-label.md").read_text("utf-8")):
        assert Path("labelled", name).exists()


def test_counting(follow):
    whole, top_row, *_ = follow("count.md")
    assert coin_counts(whole) == [MOST_COINS] and coin_counts(top_row) == [6]
    assert Image.open("counted.jpg").size == (384, 303)
    assert coin_counts(Path("stock/counts.csv").read_text()) == [MOST_COINS] * 2


def test_watching(follow):
    record("belt.mp4", [COINS, BLANK])
    _, lines, tracked, alerts = follow("watch.md")
    assert "totals" in json.loads(tracked.splitlines()[-1]) and Path("tracked.mp4").exists()
    assert [json.loads(line)["counts"]["coin"] for line in lines.splitlines()] == [MOST_COINS, 0]
    assert alerts == "The belt is empty at frame 1\n"


def test_the_command_line(follow, client):
    Path("my-labels").mkdir()
    picture("coins").save("my-labels/a.png")
    Path("my-labels/a.txt").write_text("".join(f"0 {x / 384} {y / 303} 0.125 0.152\n" for x, y in COIN_CENTRES))
    Path("my-labels/classes.txt").write_text("coin")
    coins, people, interactions, _, sets, *_ = follow("command-line.md")
    assert are_the_coins(json.loads(coins)["detections"]) and ",person," in people
    assert json.loads(interactions)["width"] == 512
    assert f"change\t{client.get_prompt_set('change').version}\t24\t0" in sets.splitlines()
    assert coin_counts(Path("labelled/counts.csv").read_text()) == [24, MOST_COINS]
    assert len(Path("labelled/labels/second.txt").read_text().splitlines()) == MOST_COINS


def test_python(follow):
    served, local, people, by_set, converted, streamed, error = follow("python.md")
    for printed in (served, local, by_set, streamed.splitlines()[-1]):
        assert int(re.match(r"{'coin': (\d+)}", printed)[1]) == MOST_COINS
    assert json.loads(people)[0] >= 1 and converted.endswith(", 4) coin\n") and "no prompt set named" in error


def test_interactions(follow):
    *_, taught = follow("interactions.md")
    assert json.loads(taught)["interactions"][0]["verb"] == "cradle"
