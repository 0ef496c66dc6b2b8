"""Every view of a rewrite says whether it is proved, or only sampled and why."""

import json
from dataclasses import replace

import pytest

from codemotion.optimize.steps import optimize_pairs
from codemotion.project import Settings, load_project
from codemotion.project.outcomes import PairOutcome
from codemotion.report.explanation import explanation
from codemotion.report.html import page
from codemotion.report.json_output import explanation_fields, optimize_json
from codemotion.report.summary import summary
from codemotion.verify import Evidence
from tests.support.small_project import BOTH


@pytest.mark.parametrize(
    ("evidence", "counts", "fields"),
    [
        (Evidence(True), "proved: 1   sampled: 0", {"kind": "proved", "reason": None}),
        (
            Evidence(False, "taps were merged"),
            "proved: 0   sampled: 1",
            {"kind": "sampled", "reason": "taps were merged"},
        ),
    ],
)
def test_every_view(tmp_path, evidence, counts, fields):
    (tmp_path / "a.vfp").write_text(BOTH)
    (job,) = load_project([tmp_path], Settings()).jobs
    result = replace(optimize_pairs(job.programs, job.options)[0], evidence=evidence)
    outcomes = {job.pairs[0]: PairOutcome.of(result)}
    lines = summary(outcomes, None, False)
    assert counts in lines
    assert any(line.endswith("a.vfp: taps were merged") for line in lines) != evidence.proved
    document = json.loads(optimize_json(outcomes, [], [], None, False))
    assert (
        document["pairs"][0]["evidence"] == explanation_fields(result, None)["evidence"] == fields
    )
    assert document["summary"][evidence.kind] == 1
    assert f"  The rewrite is {evidence}" in explanation("a", result, lambda: None)
    assert f"<p>The rewrite is {evidence}</p>" in page([result])
