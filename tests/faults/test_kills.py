"""The short version of benchmarks/kills.py."""

import pytest
from support.kill_jobs import JOBS, Run
from support.kills import kill_and_resume


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_a_killed_job_resumes_to_the_undisturbed_result(job, tmp_path):
    tally = kill_and_resume(job, tmp_path, seed=1, mid_work=2)
    assert tally.faults == []
    assert tally.saved > 0


def test_the_harness_notices_a_job_that_forgets_its_replies(tmp_path):
    class Forgetful(Run):
        def command(self, folder):
            (folder / "out/ledger.jsonl").unlink(missing_ok=True)
            return super().command(folder)

    faults = kill_and_resume(Forgetful(), tmp_path, seed=1, mid_work=2).faults
    assert "saved replies were asked for again" in faults[0]
