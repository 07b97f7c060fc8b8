import pytest

from tests.support.programs import shared
from tests.support.traces import read_cases, replay


@pytest.mark.parametrize("pick", [0, -1])
@pytest.mark.parametrize("file", ["generated", "camunda-tests"])
def test_every_case_recorded_from_camunda_gives_the_same_states(file, pick):
    cases = read_cases(shared(f"traces/{file}.jsonl.gz"))
    failures = {}
    for case in cases:
        try:
            replay(case, pick)
        except AssertionError as difference:
            failures[case["name"]] = str(difference)
    assert len(cases) > 400
    assert failures == {}
