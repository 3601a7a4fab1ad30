"""Judges one committed attempt, for the plan."""

from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.results.attempt import AttemptManifest
from cloudletbench.results.files import ResultsFolder, read_record
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Verdict


def judge_attempt(folder: Path, paths: AttemptPaths) -> Verdict:
    """Also writes the attempt's verdict.json."""
    manifest = read_record(AttemptManifest, folder / paths.manifest)
    if manifest is None:
        raise InputError(f"{folder / paths.folder} has no manifest, so it cannot be judged yet")
    which = manifest.identity
    # Imported late: the store starts a process for each verdict, and a retry should not wait for pandas.
    if manifest.outcome == "completed" and manifest.run.point.on_device:
        from cloudletbench_analysis.verdict.device import read_and_check

        verdict = Verdict(**which, problems=read_and_check(folder, manifest.run)[1])
    elif manifest.outcome == "completed" and not manifest.run.takes_reference:
        from cloudletbench_analysis.verdict.run import analyse_run

        verdict = analyse_run(folder, paths).facts.verdict
    else:
        verdict = Verdict(**which, reason=manifest.reason, message=manifest.message)
    ResultsFolder(folder).put(paths.verdict, verdict.to_json())
    return verdict
