import pytest

from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.tracking.messages import StreamFrame

GATE = {"name": "gate", "points": [[5, 5], [5, 5]]}


@pytest.mark.parametrize(
    ("track", "ending"),
    [
        ({"lines": [GATE]}, "track.lines[0]: the two ends of 'gate' are the same point"),
        ({"dwell_s": -1}, "(got -1)"),
        ({"lines": {"name": "gate"}}, "valid list (got {'name': 'gate'})"),
    ],
)
def test_an_error_quotes_the_value_at_fault_and_never_the_record_round_it(track, ending):
    with pytest.raises(InvalidRequest) as refusal:
        StreamFrame.parse({"track": track})
    assert str(refusal.value).endswith(ending)
