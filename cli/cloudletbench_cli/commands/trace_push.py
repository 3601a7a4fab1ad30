"""`cloudletbench trace push`."""

import re
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cloudletbench.errors import InputError
from cloudletbench_cli.commands.options import Context, Namespace
from cloudletbench_cli.commands.trace_common import Fps

if TYPE_CHECKING:
    from cloudletbench.manifests import Manifests
    from cloudletbench.resources.base import Resource
    from cloudletbench.resources.traceset import TraceSet
    from cloudletbench_cli.cluster.uploads import Uploads


def push(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="A recording in any form that `trace inspect` reads, or a manifest that names local files.",
        ),
    ],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The TraceSet's name. Default: the file's.")
    ] = None,
    fps: Fps = None,
    step_ends: Annotated[
        str | None,
        typer.Option(metavar="TIMES", help="For a video: when each step ends, such as 12s,31.5s,1m."),
    ] = None,
    namespace: Namespace = None,
    context: Context = None,
) -> None:
    """Upload a recording to a cluster, and print the TraceSet that names it by digest.

    Given a manifest, it uploads every recording, link trace and set of domains that has a path, and
    prints those resources with digests instead. It applies nothing.

    \b
    Examples:
      cloudletbench trace push traces/HeadTrace2 --name turtle -n lab | kubectl apply -n lab -f -
      cloudletbench trace push study.yaml -n lab
    """
    from cloudletbench.manifests import load_manifests
    from cloudletbench.manifests.files import MANIFEST_SUFFIXES, STANDARD_INPUT
    from cloudletbench.text.scalars import dump_yaml
    from cloudletbench_cli.cluster.kubectl import Kubectl
    from cloudletbench_cli.cluster.tunnel import open_store
    from cloudletbench_cli.cluster.uploads import Uploads, document_of
    from cloudletbench_cli.terminal import Terminal

    uploads, manifests = Uploads(), None
    if source == STANDARD_INPUT or source.suffix.lower() in MANIFEST_SUFFIXES:
        if (name, fps, step_ends) != (None, None, None):
            raise InputError("--name, --fps and --step-ends are for a recording; a manifest has its own")
        manifests = load_manifests([source])
        pinned = _pin_manifests(manifests, uploads)
        if not (uploads.traces or uploads.link_traces):
            raise InputError(
                f"{source} names no recording, data set or link trace by path, so apply it as it is"
            )
    else:
        pinned = [uploads.pin(_trace_set_of(source, name, fps, step_ends))]
    kubectl = Kubectl.choose(namespace, context, pinned)
    with open_store(kubectl) as store:
        uploads.send(store, kubectl.namespace, Terminal(stderr=True))
    typer.echo(dump_yaml(document_of(resource, manifests) for resource in pinned), nl=False)


def _pin_manifests(manifests: "Manifests", uploads: "Uploads") -> "list[Resource]":
    """The resources that pinning changed."""
    from cloudletbench.plan.checks import resource_problems
    from cloudletbench.resources.experiment import Experiment
    from cloudletbench.resources.population import UserPopulation
    from cloudletbench.resources.traceset import TraceSet
    from cloudletbench_cli.inputs import pin_links

    pinned: dict[tuple[type, str], Resource] = {}
    for resource in manifests.resources:
        if isinstance(resource, TraceSet):
            pinned[TraceSet, resource.name] = uploads.pin_if_local(resource)
        elif isinstance(resource, Experiment) and (setup := manifests.unchecked_setup(resource)):
            setup = pin_links(setup, manifests, uploads.link_traces)
            pinned |= {(type(r), r.name): r for r in setup.resources if not isinstance(r, TraceSet)}
    changed = []
    for resource in manifests.resources:
        after = pinned.get((type(resource), resource.name), resource)
        if isinstance(after, UserPopulation) and resource_problems(after, "cluster"):
            raise InputError(
                f"the link traces of UserPopulation {after.name} can be pushed only together with an "
                "Experiment that uses it, and its TraceSets; or use `cloudletbench run --cluster`"
            )
        if after != resource:
            changed.append(after)
    return changed


def _trace_set_of(source: Path, name: str | None, fps: float | None, step_ends: str | None) -> "TraceSet":
    from pydantic import ValidationError

    from cloudletbench.resources.base import API_VERSION
    from cloudletbench.resources.traceset import TraceSet
    from cloudletbench.traces.step_ends import read_step_ends

    ends = None if step_ends is None else read_step_ends(step_ends)
    recording = {"path": str(source), "fps": fps, "stepEnds": ends}
    written = {"metadata": {"name": name or _name_from(source)}, "spec": {"recording": recording}}
    try:
        return TraceSet.parse({"apiVersion": API_VERSION, "kind": "TraceSet", **written})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        if "metadata" in error["loc"]:
            raise InputError("--name: use lower-case letters, digits and hyphens") from None
        option = "--fps" if "fps" in error["loc"] else "--step-ends"
        raise InputError(f"{option}: {error['msg'].removeprefix('Value error, ')}") from None


def _name_from(source: Path) -> str:
    plain = unicodedata.normalize("NFKD", source.resolve().stem).encode("ascii", "ignore").decode()
    return re.sub("[^a-z0-9]+", "-", plain.lower())[:63].strip("-") or "trace"
