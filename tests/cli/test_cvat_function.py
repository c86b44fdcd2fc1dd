"""Through cvat-sdk's own driver, with a stand-in for the task that it would download."""

import logging
from types import SimpleNamespace
from unittest.mock import Mock

from cvat_sdk import models
from cvat_sdk.auto_annotation import annotate_task, driver
from harness import picture
from most_coins import are_the_coins

from lookalike.integrations import cvat


def test_the_sdks_driver_accepts_the_function_and_uploads_its_boxes(server, coin_set, monkeypatch):
    media = SimpleNamespace(load_image=lambda: picture("coins"))
    task = SimpleNamespace(
        labels=[models.Label(id=41, name="coin", type="any", attributes=[], sublabels=[])],
        samples=[SimpleNamespace(frame_index=3, frame_name="a.png", media=media)],
    )
    monkeypatch.setattr(driver, "TaskDataset", lambda *_, **__: task)
    function = cvat.create(prompt_set=coin_set, server=str(server.http.base_url))

    def uploaded(**options):
        client = Mock(logger=logging.getLogger("cvat"))
        annotate_task(client, 1, function, clear_existing=True, **options)
        return client.tasks.api.update_annotations.call_args.kwargs["labeled_data_request"].shapes

    shapes = uploaded()
    assert {(each.label_id, each.frame, each.type.value) for each in shapes} == {(41, 3, "rectangle")}
    assert are_the_coins([each.points for each in shapes])
    assert len(uploaded(conf_threshold=1.0)) <= 2, "only the set's own examples can be certain"
