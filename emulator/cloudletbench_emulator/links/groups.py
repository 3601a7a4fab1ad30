"""Who sits behind which link."""

import functools
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from cloudletbench.errors import RunError
from cloudletbench.links.trace_files import TraceFile
from cloudletbench.resources.link import Link
from cloudletbench.resources.link_conditions import Traces
from cloudletbench.results import layout
from cloudletbench.results.attempt import Assignment
from cloudletbench.results.files import ResultFiles


class LinkedUsers(NamedTuple):
    """Each has a link of their own with these settings, and they share its bottleneck."""

    link: Link
    users: Sequence[int]


def linked_users(assignment: Assignment, shards: Collection[int]) -> list[LinkedUsers]:
    seats = [seat for seat in assignment.seats if seat.shard in shards]
    return [
        LinkedUsers(group.link, users)
        for group in assignment.run.point.population.resolved_groups()
        if group.link and (users := [seat.user for seat in seats if seat.group == group.name])
    ]


def load_traces(groups: Iterable[LinkedUsers], files: ResultFiles) -> Traces:
    @functools.cache
    def stored(digest: str) -> TraceFile:
        content = files.get(layout.link_trace(digest)) if digest.startswith("sha256:") else None
        if content is None:
            raise RunError(f"the link trace {digest} is not among the results; give its file's path")
        return TraceFile(content, f"the link trace {digest}")

    sources = {source for group in groups for source in group.link.traces()}
    return {source: stored(source.file).read(source) for source in sources}
