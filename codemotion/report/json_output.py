"""Runs as JSON. Within one version, keys may be added but never change or go."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from codemotion.optimize.coordinate_precision import count_half_float_lookups
from codemotion.optimize.host_tasks import HostTask
from codemotion.optimize.promise_gains import Offer, Prospects
from codemotion.optimize.result import Result, Rewrite, Step
from codemotion.project import Problem, ProjectPair
from codemotion.project.changes import Change
from codemotion.project.checking import CheckResult
from codemotion.project.outcomes import PairOutcome, PairOutcomes
from codemotion.report.native import native_fields
from codemotion.report.summary import VERDICTS, host_tasks, new_vertex_path, skip_reason
from codemotion.source import Diagnostic
from codemotion.targets import RESOURCES
from codemotion.verify import Evidence

FORMAT_VERSION = 1


def optimize_json(
    outcomes: PairOutcomes,
    changes: Sequence[Change],
    problems: Sequence[Problem],
    folder: Path | None,
    written: bool,
) -> str:
    every = list(outcomes.values())
    kinds = [each.evidence.kind for each in every if each.evidence]
    return document(
        pairs=[_pair(pair, outcome, folder) for pair, outcome in outcomes.items()],
        summary={
            **{name: sum(each.verdict == name for each in every) for name in VERDICTS},
            "skipped": sum(bool(each.skipped) for each in every),
            **{kind: kinds.count(kind) for kind in ("proved", "sampled")},
            "now_fit": sum(each.now_fits for each in every),
            "gain_from_motion": sum(each.gain_from_motion for each in every),
            "gain_from_cleanup": sum(each.gain_from_cleanup for each in every),
            "all": _totals(every),
            "changed": _totals([each for each in every if each.changed]),
        },
        files=[
            {"path": str(each.path), "changed": each.is_needed, "new": each.old is None}
            for each in changes
        ],
        written=written,
        problems=problem_fields(problems),
    )


def check_json(checked: Sequence[CheckResult], problems: Sequence[Problem]) -> str:
    shaders = [
        {
            "name": each.name,
            "target": each.target.name,
            "usage": asdict(each.usage),
            "limits": dict(each.target.limits),
            "exceeded": each.exceeded,
            "links": each.links,
            "skipped": _skipped(each.skipped),
            "native": each.native and native_fields(each.native),
        }
        for each in checked
    ]
    return document(shaders=shaders, problems=problem_fields(problems))


def explanation_fields(result: Rewrite, prospects: Prospects | None) -> dict[str, Any]:
    return _result(result) | {
        "limits": dict(result.target.limits),
        "todo": [task.text for task in result.todo],
        "steps": [_step(step) | {"text": step.text} for step in result.steps],
        "half_float_lookups": count_half_float_lookups(result)._asdict(),
        "offers": prospects and [_offer(result, offer) for offer in prospects.offers],
    }


def evidence_fields(evidence: Evidence | None) -> dict[str, Any] | None:
    return {"kind": evidence.kind, "reason": evidence.reason or None} if evidence else None


def document(**fields: Any) -> str:
    return json.dumps({"version": FORMAT_VERSION, **fields}, indent=2)


def problem_fields(problems: Iterable[Problem]) -> list[dict[str, Any]]:
    fields = ("severity", "message", "file", "line", "column")
    return [{name: getattr(problem, name) for name in fields} for problem in problems]


def _skipped(why: Diagnostic | None) -> dict[str, Any] | None:
    return {"reason": skip_reason(why.message), **why.location._asdict()} if why else None


def _pair(pair: ProjectPair, outcome: PairOutcome, folder: Path | None) -> dict[str, Any]:
    new_vertex = new_vertex_path(pair, outcome, folder)
    return {
        "vertex": pair.vertex_name,
        "fragment": pair.fragment.label,
        "new_vertex": new_vertex and str(new_vertex),
        "paired_by": pair.paired_by,
        **_result(outcome),
        "verdict": outcome.verdict,
        "gain_from_motion": outcome.gain_from_motion,
        "gain_from_cleanup": outcome.gain_from_cleanup,
        "now_fits": outcome.now_fits,
        "exceeded": outcome.target.exceeded(outcome.after),
        "todo": [_task(task) for task in host_tasks(pair, outcome, folder)],
        "steps": [_step(step) for step in outcome.steps],
    }


def _result(result: Result[str]) -> dict[str, Any]:
    return {
        "target": result.target.name,
        "changed": result.changed,
        "evidence": evidence_fields(result.evidence),
        "skipped": _skipped(result.skipped),
        "before": asdict(result.before),
        "after": asdict(result.after),
        "native": result.native
        and {when: native_fields(counts) for when, counts in result.native._asdict().items()},
        "promises": result.promises,
    }


def _offer(result: Result[str], offer: Offer) -> dict[str, Any]:
    return {
        "promises": offer.promises,
        "texture_size": offer.texture_size,
        "host": offer.host,
        "instructions_saved": result.after.instructions - offer.result.after.instructions,
        "after": asdict(offer.result.after),
    }


def _task(task: HostTask) -> dict[str, Any]:
    fields = ("promise", "text", "stage", "parameter", "inputs", "c", "from_profile")
    return {name: getattr(task, name) for name in fields}


def _step(step: Step) -> dict[str, Any]:
    return {
        "line": step.location.line,
        "column": step.location.column,
        "action": step.action,
        "carriers": step.carriers,
        "reason": step.reason,
        "coordinate_reason": step.coordinate_reason,
        "details": step.details,
    }


def _totals(outcomes: Sequence[PairOutcome]) -> dict[str, dict[str, int]]:
    return {
        "before": {name: sum(each.before[name] for each in outcomes) for name in RESOURCES},
        "after": {name: sum(each.after[name] for each in outcomes) for name in RESOURCES},
    }
