"""Shards and their merge, from the Action's entry point."""

import json
import shutil

import pytest

from tests.checkouts import job_for_pull_request
from tests.repos import write

TEST = "import shop\n\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n"
SHOP = {"shop.py": "def total(prices):\n    return sum(prices)\n", "test_shop.py": TEST}
TAX = SHOP["shop.py"] + "\n\ndef tax(price):\n    rate = 19 + price % 2\n    return price * rate // 100\n"
WEAK = {"shop.py": TAX, "test_tax.py": "import shop\n\n\ndef test_tax():\n    assert shop.tax(1000) > 0\n"}
EXACT = {"shop.py": TAX, "test_tax.py": "import shop\n\n\ndef test_tax():\n    assert shop.tax(1001) == 200\n"}


def sharded(folder, head):
    """Run two shards, and put their reports where actions/download-artifact would."""
    job = job_for_pull_request(folder, SHOP, head)
    for number in (1, 2):
        step = job.run(host=True, shard=f"{number}/2")
        assert (step.status, step.commands, step.summary) == (0, [], ""), step.log
        assert (step.outputs, job.report()["shard"]) == ({"report": "soma-report.json"}, [number, 2])
        write(folder, {f"shards/soma-shard-{number}/soma-report.json": json.dumps(job.report())})
    return job


@pytest.fixture(scope="module")
def passing(tmp_path_factory):
    return sharded(tmp_path_factory.mktemp("passing"), EXACT)


def merged(job, folder, changes=None, **inputs):
    shutil.copytree(job.folder / "shards", folder / "shards")
    write(folder / "shards", changes or {})
    return job.run(step="merge", reports=str(folder / "shards"), **inputs)


def test_merged_shards_leave_what_a_single_run_does(tmp_path):
    job = sharded(tmp_path, WEAK)
    whole, findings = job.run(host=True), job.report()["findings"]
    shutil.rmtree(job.workspace)
    job.workspace.mkdir()  # the merge job checks nothing out
    step = job.run(step="merge", reports=str(tmp_path / "shards"))
    assert (step.status, step.outputs["verdict"], job.report()["findings"]) == (1, "REVISE", findings)
    assert (step.commands, step.outputs) == (whole.commands, whole.outputs)
    assert "Soma: REVISE" in step.summary


def test_all_shards_together_can_pass(passing, tmp_path):
    step = merged(passing, tmp_path)
    assert (step.status, step.outputs["verdict"], passing.report().get("shard")) == (0, "PASS", None)


@pytest.mark.parametrize(("fail_on", "status"), [("revise", 1), ("never", 0)])
def test_a_missing_shard_is_no_pass(passing, tmp_path, fail_on, status):
    step = merged(passing, tmp_path, {"soma-shard-2/soma-report.json": None}, fail_on=fail_on)
    assert (step.status, step.outputs["verdict"] in ("REVISE", "BLOCK")) == (status, True)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (None, "no shard's report"),
        ({"verdict": "\n::error::forged"}, "soma-shard-2/soma-report.json: The report is not valid"),
        ({"head": "0" * 40}, "another commit"),
        ({"shard": None}, "not a shard's report"),
    ],
)
def test_reports_that_cannot_be_merged_are_one_error_and_leave_no_report(passing, tmp_path, fields, words):
    first, second = (f"soma-shard-{number}/soma-report.json" for number in (1, 2))
    report = json.loads((passing.folder / "shards" / second).read_text())
    changes = {second: json.dumps(report | fields)} if fields else {first: None, second: None}
    step = merged(passing, tmp_path, changes, fail_on="never")
    assert (step.status, step.outputs, [words in error for error in step.errors]) == (2, {}, [True]), step.log
    assert not (passing.workspace / "soma-report.json").exists()
