"""The experiments that a report or a comparison is about."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.results import layout
from cloudletbench.results.accuracy import accuracy_name
from cloudletbench.results.attempt import Provenance
from cloudletbench.results.files import read_record
from cloudletbench.results.summary import Summary
from cloudletbench_analysis.summary.summarise import Source, read_provenance, summarise


def check_folder(folder: Path) -> Provenance:
    """Raises InputError unless it holds results that this release can read."""
    try:
        if not folder.is_dir():
            problem = "is not a folder" if folder.exists() else "does not exist"
            raise InputError(f"{folder} {problem}; give a folder that `cloudletbench run` wrote")
        if not (folder / layout.PROVENANCE).exists():
            inside = next(iter(sorted(folder.glob(f"*/{layout.PROVENANCE}"))), None)
            hint = f"; did you mean {inside.parent}?" if inside else ""
            raise InputError(f"{folder} is not a results folder: it has no {layout.PROVENANCE}{hint}")
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
    for name in (layout.PROVENANCE, layout.SUMMARY):
        if (version := _format_version(folder / name)) > layout.FORMAT_VERSION:
            raise InputError(
                f"{folder} has results of format version {version}, and this release reads up to "
                f"{layout.FORMAT_VERSION}; upgrade cloudletbench"
            )
    return read_provenance(folder)


def _format_version(path: Path) -> int:
    """Read apart from the rest, which a later format may have changed beyond recognition."""
    try:
        return int(json.loads(path.read_bytes())["formatVersion"])
    except (OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return 0


def read_source(folder: Path) -> Source:
    """Summarised from the samples. A folder that was kept without them stands on its summary.json."""
    provenance = check_folder(folder)
    summary = None if (folder / "runs").exists() else read_record(Summary, folder / layout.SUMMARY)
    if summary is None:
        return summarise(folder)
    if any(point.device and point.trace_set not in provenance.traces for point in summary.points):
        raise InputError(
            f"{folder}: its {layout.SUMMARY} and {layout.PROVENANCE} are of different experiments"
        )
    return Source(folder, summary, provenance)


def read_sources(folders: Sequence[Path | Source]) -> list[Source]:
    sources = [given if isinstance(given, Source) else read_source(given) for given in folders]
    if not sources:
        raise InputError("give at least one results folder")
    places = [source.folder.resolve() for source in sources]
    if twice := next((place for place in places if places.count(place) > 1), None):
        raise InputError(f"{twice} is given twice")
    namings = (
        [source.summary.experiment for source in sources],
        [place.name for place in places],
        [f"{place.parent.name}/{place.name}" for place in places],
        list(map(str, places)),
    )
    names = next(names for names in namings if len(set(names)) == len(names))
    return [replace(source, name=name) for source, name in zip(sources, names, strict=True)]


def by_application(sources: Sequence[Source]) -> dict[str, list[Source]]:
    """Those whose figures may stand side by side, by a title. Those that are not mixed have none."""
    found = {"": [source for source in sources if not source.summary.is_mixed]}
    for source in sources:
        seen: Counter[str] = Counter()
        for name, summary in source.summary.by_application():
            seen[name] += 1
            title = name if seen[name] == 1 else f"{name}, objective {seen[name]}"
            found.setdefault(title, []).append(replace(source, summary=summary, application=name))
    return {title: own for title, own in found.items() if own}


def describe_objective(summary: Summary) -> str:
    if summary.is_mixed:
        return "; ".join(f"for {name}, {describe_objective(own)}" for name, own in summary.by_application())
    bounds = summary.objective
    percentile = f"p{bounds.percentile:g}"
    sent = "turns" if bounds.has_conversations else "frames"
    times, shares = [], [f"at most {bounds.max_lost * 100:g}% of {sent} lost"]
    if bounds.has_tasks:
        times.append(
            f"{percentile} of feedback-rich round trips and of waits within {bounds.flawless_ms:,g} ms "
            f"(unusable beyond {bounds.unusable_ms:,g} ms)"
        )
        shares.append(f"{bounds.max_rewound * 100:g}% of steps rewound, {bounds.max_wrong * 100:g}% wrong")
    if deadlines := " or ".join(f"{deadline:,g}" for deadline in bounds.deadlines_ms):
        times.append(
            f"{percentile} of the planned frames of streams answered within {deadlines} ms of capture"
        )
    of_replies = {
        "first tokens and of readers' stalls": bounds.first_token_ms,
        "replies' mean token gaps": bounds.between_tokens_ms,
        "whole replies": bounds.whole_reply_ms,
    }
    times += [f"{percentile} of {what} within {ms:,g} ms" for what, ms in of_replies.items() if ms]
    if bounds.min_accuracy is not None:
        times.append(describe_min_accuracy(summary))
    shares.append(f"{bounds.max_gave_up * 100:g}% of users giving up")
    return f"{', '.join([*times, *shares])} and {bounds.max_unserved * 100:g}% unserved"


def describe_min_accuracy(summary: Summary) -> str:
    share = summary.objective.min_accuracy or 0
    return f"timely {accuracy_name(summary.scoring)} of at least {share * 100:g}%"
