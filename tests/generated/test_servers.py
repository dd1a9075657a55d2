import pytest

from tests.generated.oracle import disagreements
from tests.generated.servers import SERVED_SOURCES
from tests.generated.trials import run_trials
from tests.generated.verdicts import wrong_verdicts

pytestmark = pytest.mark.real_server


@pytest.mark.parametrize("source", SERVED_SOURCES)
def test_generated_apps_are_reported_as_they_ran_with_their_bugs_and_no_others(source, tmp_path):
    trials = run_trials(source, range(6), tmp_path)
    faults = {trial.seed: [*disagreements(trial), *wrong_verdicts(trial)] for trial in trials}
    assert faults == {seed: [] for seed in range(6)}
