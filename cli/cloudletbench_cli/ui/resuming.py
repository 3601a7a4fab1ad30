"""Going on with a local Experiment that stopped, whether or not this server started it."""

from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.manifests import Manifests
from cloudletbench.records import Record
from cloudletbench.results import layout
from cloudletbench.results.attempt import Provenance
from cloudletbench_cli.inputs import with_link_traces
from cloudletbench_cli.ui.draft import Draft, as_file, confined_manifest
from cloudletbench_cli.ui.scenarios import open_manifest
from cloudletbench_cli.ui.workspace import Workspace


class Resume(Record):
    folder: str
    draft: Draft | None = None
    """The page's, if it stands for that Experiment. Unlike the results, it has the credentials."""


def can_resume(provenance: Provenance) -> bool:
    is_complete = provenance.ending and provenance.ending.phase == "Complete"
    return provenance.runner == "local" and not is_complete


def confined_provenance(folder: str, workspace: Workspace) -> Provenance:
    """Raises InputError if going on would read or run something outside the workspace."""
    from cloudletbench_cli.local.resuming import local_provenance

    results = workspace.wholly_inside(folder)
    provenance = local_provenance(results)
    stored = open_manifest(str(results / layout.MANIFESTS), workspace)
    for start in filter(None, (stored.folder, provenance.manifest_folder)):
        confined_manifest(stored.model_copy(update={"folder": start}), workspace)
    return provenance


def edits_since(results: Path, draft: Draft, workspace: Workspace) -> list[str]:
    """What the draft says otherwise than the Experiment did when it began."""
    from cloudletbench_analysis.summary.summarise import read_setup
    from cloudletbench_cli.local.resuming import setup_differences

    then = read_setup(results)
    try:
        with as_file(confined_manifest(draft, workspace), workspace.inside(draft.folder)) as path:
            manifests = Manifests([path])
        if manifests.mistakes or (now := manifests.unchecked_setup(manifests.experiment())) is None:
            return ["The settings now have a mistake."]
        now, _ = with_link_traces(now, manifests)
    except InputError as error:
        return [f"The settings now have a mistake: {error}"]
    return setup_differences(then, now)
