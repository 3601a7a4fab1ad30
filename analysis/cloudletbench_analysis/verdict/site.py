"""One verdict from those of the applications that ran together, with what their groups share."""

from collections.abc import Mapping

from cloudletbench.results.runs import Problem, Shared, Utilization, Verdict
from cloudletbench_analysis.metrics.shared_cores import SharedCores
from cloudletbench_analysis.samples.attempts import StoredAttempt


def site_verdict(site: StoredAttempt, cores: SharedCores, verdicts: Mapping[str, Verdict]) -> Verdict:
    """`verdicts` are by application. One that is not valid spoils all, since it was their load too."""
    used = _with_neighbours(site, cores, verdicts)
    if not site.point.is_mixed:
        return verdicts[""].model_copy(update={"utilization": used[""]})
    problems: dict[str, Problem] = {}
    for name, verdict in verdicts.items():
        for problem in verdict.problems:
            named = problem.model_copy(update={"message": f"Application {name}: {problem.message}"})
            problems.setdefault(problem.reason, named)
    shortest = min(verdicts.values(), key=lambda verdict: verdict.coverage)
    common = {"problems": list(problems.values()), "length": shortest.length, "coverage": shortest.coverage}
    own = {
        name: verdict.model_copy(
            update=common | {"utilization": used[name], "objective": site.applications[name].objective}
        )
        for name, verdict in verdicts.items()
    }
    drifts = (verdict.drift for verdict in verdicts.values() if verdict.drift)
    return Verdict(
        **site.manifest.identity | common,
        applications=own,
        drift=max(drifts, key=lambda drift: (drift.nears_bound, drift.kind == "rising"), default=None),
        has_tasks=False,
        backend_failed=any(verdict.backend_failed for verdict in verdicts.values()),
        utilization=[group for groups in used.values() for group in groups],
    )


def _with_neighbours(
    site: StoredAttempt, cores: SharedCores, verdicts: Mapping[str, Verdict]
) -> dict[str, list[Utilization]]:
    """A pool and a bottleneck are as busy as all of their groups make them."""
    instances = {instance.name: instance for instance in site.assignment.instances}
    instance_of = {seat.group: instances[seat.instance] for seat in reversed(site.assignment.seats)}
    bottleneck = {group: link.bottleneck_name for group, link in site.links.items()}
    groups = [(name, group) for name, verdict in verdicts.items() for group in verdict.utilization]

    def completed(application: str, group: Utilization) -> Utilization:
        pool, link = instance_of[group.group].pool, bottleneck.get(group.group)
        near = {pool, *cores.neighbours(pool)}
        sharing: dict[Shared, list[tuple[str, Utilization]]] = {
            "pool": [each for each in groups if instance_of[each[1].group].pool == pool],
            "cpu": [each for each in groups if instance_of[each[1].group].pool in near],
            "link": [each for each in groups if link and bottleneck.get(each[1].group) == link],
        }
        others = {kind: sorted({name for name, _ in each} - {application}) for kind, each in sharing.items()}
        changes: dict[str, object] = {"shared_with": {kind: names for kind, names in others.items() if names}}
        if group.instance_fps is not None:  # Each application has counted all of its own groups.
            changes["instance_fps"] = sum({n: each.instance_fps or 0 for n, each in sharing["pool"]}.values())
        for way in ("uplink_share", "downlink_share") if link else ():
            shares = [getattr(each, way) for _, each in sharing["link"]]
            changes[way] = None if None in shares else sum(shares)
        return group.model_copy(update=changes)

    return {name: [completed(name, group) for group in each.utilization] for name, each in verdicts.items()}
