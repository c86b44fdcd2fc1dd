"""The paper's design against its authors' network: imported, exported and served."""

import json
import os
import pickle

import numpy as np
import pytest
import torch
from harness import picture, saved
from interaction_models import AUTHORS, CLASSES, authors_files, tiny_clip_checkpoint

from lookalike.cli.main import main
from lookalike.datasets.problems import FileError
from lookalike.export.interactions import export_interactions
from lookalike.models.checkpoint import CheckpointError, read_header
from lookalike.models.inp_cc.clip_inputs import cropped, squashed
from lookalike.models.inp_cc.storage import load_interactions
from lookalike.service.detection.classes import NO_CLASSES
from lookalike.service.detection.detector import Detector
from lookalike.service.interactions.recogniser import Recogniser
from lookalike.service.interactions.taught import NOTHING_TAUGHT
from lookalike.service.schema.messages import InteractionRequest, Query
from lookalike.service.settings import Settings
from lookalike.training.interactions.array_files import read_named_vectors
from lookalike.training.interactions.clip_objective import set_losses
from lookalike.training.interactions.config import Losses

THEIRS = json.loads(AUTHORS.read_text())


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return tiny_clip_checkpoint(tmp_path_factory.mktemp("imported") / "tiny.safetensors")


@pytest.fixture(scope="module")
def exported(checkpoint):
    export_interactions(checkpoint, checkpoint.with_name("model"))
    return checkpoint.with_name("model")


@pytest.fixture(scope="module")
def recogniser(exported, cache_dir):
    settings = Settings(interaction_model=exported, cache_dir=cache_dir, threads=1)
    return Recogniser(settings, Detector(settings))


@torch.no_grad()
def test_the_imported_network_gives_the_authors_outputs_and_losses(checkpoint):
    model = load_interactions(checkpoint)
    queries = model(*(torch.from_numpy(view(picture("chelsea"), model.design))[None] for view in (squashed, cropped)))
    logits = queries.embeddings_BPE @ (model.class_texts + model.class_descriptions).T
    np.testing.assert_allclose(logits[0], THEIRS["logits"], atol=1e-3)
    np.testing.assert_allclose(queries.boxes_BP24[0].flatten(1), THEIRS["boxes"], atol=1e-4)
    np.testing.assert_allclose(queries.confidence_BP[0], THEIRS["confidence"], atol=1e-4)

    person, first, second = [0.3, 0.4, 0.2, 0.3], [0.6, 0.5, 0.3, 0.2], [0.5, 0.7, 0.1, 0.2]
    pairs = torch.tensor([[[person, first], [person, second]]])
    losses = set_losses(queries, logits, pairs, torch.tensor([[0, 1]]), Losses())
    assert {name: value.item() for name, value in losses.items()} == pytest.approx(THEIRS["losses"], abs=1e-3)
    with pytest.raises(CheckpointError, match="interactions, not a detector"):
        read_header(checkpoint)


def test_served_it_gives_the_authors_results_whatever_else_is_asked(recogniser):
    def ask(**fields):
        request = InteractionRequest(image=saved(picture("chelsea")), threshold=1e-4, **fields)
        return recogniser.recognise(request, NO_CLASSES, NOTHING_TAUGHT)

    found, names = ask().interactions, [name.replace("_", " ") for name in CLASSES]
    rows = [[names.index(f"{x.verb} {x.object}"), x.score, *x.person_box, *x.object_box] for x in found]
    assert np.shape(rows) == np.shape(THEIRS["results"])
    assert (np.abs(np.subtract(rows, THEIRS["results"])) <= [0, 1e-4, *[0.02] * 8]).all()

    best = found[0]
    queries = [{"verb": best.verb.upper(), "object": best.object}, {"verb": "hold", "object": "telescope"}]
    mixed = ask(queries=queries, person_boxes=[best.person_box])
    assert (mixed.interactions[0].verb, mixed.interactions[0].score) == (best.verb.upper(), pytest.approx(best.score))
    assert all(each.person_box == best.person_box for each in mixed.interactions)
    assert "does not know the object 'telescope'" in mixed.warnings[0]


def test_a_query_that_can_give_no_result_is_named(recogniser):
    def skipped(*queries, **fields):
        request = InteractionRequest(image=saved(picture("chelsea")), queries=list(queries), **fields)
        return [query.object for query in recogniser.recognise(request, NO_CLASSES, NOTHING_TAUGHT).skipped_queries]

    asked = [Query(verb=verb, object=thing) for verb, thing in [("ride", "horse"), ("ride", "anvil"), ("hug", "cat")]]
    assert skipped(*asked) == ["anvil", "cat"]
    assert skipped(*asked, threshold=0.1) == [], "a guess may reach a low threshold"
    assert skipped(Query(verb="ride", object="anvil", absent=True), threshold=0.1) == ["anvil"]


def test_what_was_not_looked_for_is_not_counted_as_0(exported, cache_dir, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, value in {"INTERACTION_MODEL": exported, "CACHE_DIR": cache_dir, "DATA_DIR": tmp_path}.items():
        monkeypatch.setenv(f"LOOKALIKE_{name}", str(value))
    picture("chelsea").resize((64, 64)).save("a.gif")
    main(["watch", "a.gif", "--query", "hold=zorblax", "--query", "ride=horse"])
    assert json.loads(capsys.readouterr().out)["counts"].keys() == {"ride horse"}
    for command in ("watch", "interactions"):
        with pytest.raises(SystemExit, match=r"nothing to look for.*zorblax"):
            main([command, "a.gif", "--query", "hold=zorblax"])
        assert not capsys.readouterr().out


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_neither_file_can_run_code(tmp_path):
    checkpoint, descriptions, _ = authors_files(tmp_path, {"gate_weight": []})
    torch.save({"model": Trap(tmp_path / "ran")}, checkpoint)
    with pytest.raises(SystemExit, match="not a PyTorch file of weights alone"):
        main(["import", "inp-cc", str(checkpoint)])
    descriptions.write_bytes(pickle.dumps({"ride horse": Trap(tmp_path / "ran")}))
    with pytest.raises(FileError, match="expected a pickled dictionary"):
        read_named_vectors(descriptions)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("protocol", [3, 4, 5])
@pytest.mark.parametrize("kind", [np.float32, np.float64, list])
def test_vectors_are_read_from_a_pickle_without_loading_it(tmp_path, protocol, kind):
    table = np.arange(12.0).reshape(3, 4)
    vectors = dict(
        zip(["ride horse", "eat crêpe", "sit_on bed"], table.tolist() if kind is list else kind(table), strict=True)
    )
    (tmp_path / "vectors.pkl").write_bytes(pickle.dumps(vectors, protocol))
    read = read_named_vectors(tmp_path / "vectors.pkl")
    assert list(read) == list(vectors) and np.array_equal(list(read.values()), table)
