"""`cloudletbench validate`."""

from pathlib import Path
from typing import Annotated

import typer


def validate(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Manifests, folders of them, or - for standard input."),
    ],
    cluster: Annotated[
        bool,
        typer.Option("--cluster", help="Judge them as `kubectl apply` would send them. Needs no cluster."),
    ] = False,
) -> None:
    """Report every mistake in manifests, with its file, line and field.

    It checks each point of a sweep, and opens local recordings, data sets and link traces. It downloads
    nothing.
    Exit status: 2 if there is a mistake.

    \b
    Examples:
      cloudletbench validate study.yaml
      cloudletbench validate --cluster manifests/
      kubectl get cloudletbench -o yaml | cloudletbench validate --cluster -
    """
    from cloudletbench.cache import default_cache
    from cloudletbench.manifests import Manifests
    from cloudletbench.manifests.documents import ManifestError
    from cloudletbench.manifests.review import review_anywhere, review_for_cluster
    from cloudletbench.text.display import printable
    from cloudletbench_cli.inputs import check_domains

    manifests = Manifests(files, read_footprints=not cluster)
    review = (
        review_for_cluster(manifests)
        if cluster
        else review_anywhere(manifests, cache=default_cache(), check_domains=check_domains)
    )
    for note in dict.fromkeys([*manifests.notes, *review.notes]):
        if note not in review.mistakes:
            typer.echo(printable(f"note: {note}"), err=True)
    if review.mistakes:
        raise ManifestError(review.mistakes)
    for resource in manifests.resources:
        typer.echo(f"{type(resource).__name__} {resource.name} is valid")
