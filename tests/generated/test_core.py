import pytest

from tests.generated.oracle import disagreements
from tests.generated.trials import run_trials
from tests.generated.verdicts import wrong_verdicts


@pytest.mark.parametrize("seed", range(12))
def test_a_generated_team_is_reported_as_it_ran_with_its_bug_and_no_other(seed, tmp_path):
    (trial,) = run_trials("core", [seed], tmp_path)
    assert disagreements(trial) == []
    assert wrong_verdicts(trial) == []
