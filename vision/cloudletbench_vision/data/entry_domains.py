"""Finds a catalogue entry's domains in a set's folders, however deep they lie and however they are spelt."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from cloudletbench.catalogue import Entry
from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import DataSet
from cloudletbench_vision.data.names import Spellings, choices, some_of
from cloudletbench_vision.data.samples import Listing, Sample


class EntryDomains:
    """Those that a data set asks for. With severities, each is named DOMAIN/SEVERITY."""

    def __init__(self, data_set: DataSet, entry: Entry) -> None:
        self._data_set, self._entry = data_set, entry
        self._name_of = cache(Spellings([*entry.domains, *entry.extra_domains]).name_of)
        self._classes = Spellings(entry.labels)
        self._severities = [str(number + 1) for number in range(entry.severities or 0)]
        asked = data_set.domains or [name for name, *_ in entry.domains]
        self._asked = {written: self._meant_by(written) for written in asked}
        self.wanted = list(dict.fromkeys(domain for meant in self._asked.values() for domain in meant))

    def _meant_by(self, written: str) -> list[str]:
        spelling, _, severity = written.partition("/")
        name = self._name_of(spelling)
        if name is None or (severity and severity not in self._severities):
            advice = choices(spelling, self._entry.domain_names)
            raise InputError(f"domains: {self._entry.name} has no domain {written}; {advice}")
        chosen = [severity] if severity else self._data_set.severities or self._severities
        return [f"{name}/{each}" for each in chosen] or [name]

    def passes_over(self, parts: Sequence[str]) -> bool:
        """Of a folder or an array, by its path within the set. ImageNet-C has millions of files."""
        above, own = self._name_of(parts[-2]) if len(parts) > 1 else None, parts[-1].removesuffix(".npy")
        if above and own in self._severities:
            return f"{above}/{own}" not in self.wanted
        # VisDA has both a domain and a class in folders named train.
        if (name := self._name_of(own)) is None or self._classes.name_of(own):
            return False
        is_outermost = not any(map(self._name_of, parts[:-1]))
        return is_outermost and all(domain.partition("/")[0] != name for domain in self.wanted)

    def chosen_from(self, listing: Listing, place: Path | None) -> Listing:
        """`place` may be one domain's own folder or file."""
        around: tuple[str, ...] = (*place.parts[-2:-1], place.name.removesuffix(".npy")) if place else ()
        around += tuple(listing.wrapper.split("/")[:-1])
        domain_in = cache(lambda parts: self._domain_in(parts) or self._domain_in((*around, *parts)))
        found = [domain_in(_parts_of(sample)) for sample in listing.samples]
        if not any(found) and not any(sample.domain for sample in listing.samples):
            return self._undivided(listing)
        if None in found:
            raise InputError(
                f"{listing.samples[found.index(None)].name} is in none of the domains of {self._entry.name} "
                f"({some_of(self._entry.domain_names, 20)}), which are laid out as {self._entry.layout}"
            )
        present, wanted = set(found), set(self.wanted)
        samples = [replace(s, domain=d) for s, d in zip(listing.samples, found, strict=True) if d in wanted]
        domains = [domain for domain in self.wanted if domain in present]
        notes = listing.notes + self._absent(domains)
        for domain, parts in _parts_by_domain(listing.samples, found).items():
            if len(parts) > 1 and domain in wanted:
                notes.append(f"{some_of(parts)} together are the domain {domain}.")
        return replace(listing, samples=samples, domains=domains, notes=notes)

    def _domain_in(self, parts: Sequence[str]) -> str | None:
        for part, following in zip(parts, (*parts[1:], ""), strict=False):
            if (name := self._name_of(part)) and not self._severities:
                return name
            if name and following in self._severities:
                return f"{name}/{following}"
        return None

    def _undivided(self, listing: Listing) -> Listing:
        if self._data_set.domains or self._data_set.severities:
            raise InputError(f"its files are not divided into domains; they should be {self._entry.layout}")
        return replace(listing, notes=[*listing.notes, "no folder tells its domain, so it counts as one."])

    def _absent(self, domains: Sequence[str]) -> list[str]:
        """A sample may lack domains, unless the manifest asks for them."""
        absent = [domain for domain in self.wanted if domain not in domains]
        if self._data_set.domains:
            lacking = [written for written, meant in self._asked.items() if set(meant) <= set(absent)]
            lacking = absent if self._data_set.severities else lacking
        else:
            lacking = [] if domains else absent
        if lacking:
            raise InputError(f"the files lack {some_of(lacking)}; they should be {self._entry.layout}")
        count = f"{len(absent)} of the {len(self.wanted)} domains"
        return [f"the files lack {count}, which are left out: {some_of(absent)}."] if absent else []


def _parts_by_domain(samples: Sequence[Sample], domains: Sequence[str | None]) -> dict[str | None, set[str]]:
    parts: dict[str | None, set[str]] = {}
    for domain, own in dict.fromkeys(zip(domains, (sample.domain for sample in samples), strict=True)):
        parts.setdefault(domain, set()).update(filter(None, [own]))
    return parts


def _parts_of(sample: Sample) -> tuple[str, ...]:
    """The folders above it but its class's, and then a domain that a list or a column gives."""
    folders = sample.name.split("/")[:-1]
    if folders and folders[-1] == sample.annotation and not folders[-1].isdecimal():
        folders.pop()
    return (*folders, *(sample.domain.split("/") if sample.domain else ()))
