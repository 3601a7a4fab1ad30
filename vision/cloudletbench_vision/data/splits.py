"""Gives each image one role in the whole scenario, so that nothing is scored that was learnt from."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal

from cloudletbench.seeds import derive_seed
from cloudletbench_vision.data.samples import Sample

Role = Literal["train", "validation", "adapt", "test"]

VALIDATION_SHARE = 0.1
TEST_SHARE = 0.5
"""Of a target that has no splits."""
SHARE_BESIDE_A_SOURCE = 0.2
"""What adapting and testing each take of images that a source has too."""


class Roles:
    """Targets choose first. A role, once given, holds for every data set that has the same image."""

    def __init__(
        self,
        sources: Sequence[Sequence[Sample]],
        targets: Sequence[Sequence[Sample]],
        *,
        identity: Callable[[Sample], Hashable],
        seed: int,
    ) -> None:
        self._identity = identity
        self._seed = seed
        self._roles: dict[Hashable, Role] = {}
        offered = [offered_by_source(samples) for samples in sources]
        self._of_sources = {identity(sample) for samples in offered for sample in samples}
        for samples in targets:
            self._give("test", _own_test(samples))
        for samples in targets:
            self._divide_target(samples)
        for samples in offered:
            self._divide_source(samples)

    def having(self, role: Role, samples: Sequence[Sample]) -> list[Sample]:
        if role == "test":  # A test image's twin in the training split is not scored a second time.
            samples = _own_test(samples) or samples
        return [sample for sample in samples if self._roles.get(self._identity(sample)) == role]

    def _divide_target(self, samples: Sequence[Sample]) -> None:
        own_test = _own_test(samples)
        rest = [sample for sample in samples if not own_test or sample.split != own_test[0].split]
        alone = [sample for sample in rest if self._identity(sample) not in self._of_sources]
        beside = [sample for sample in rest if self._identity(sample) in self._of_sources]
        if own_test:
            beside = [sample for sample in beside if sample.split != "validation"]
        else:
            self._take("test", TEST_SHARE, alone)
            self._take("test", SHARE_BESIDE_A_SOURCE, beside)
        self._give("adapt", alone)
        self._take("adapt", SHARE_BESIDE_A_SOURCE, beside)

    def _divide_source(self, samples: Sequence[Sample]) -> None:
        if _splits(samples) >= {"train", "validation"}:
            self._give("validation", [sample for sample in samples if sample.split == "validation"])
        if not self.having("validation", samples):
            free = [sample for sample in samples if self._identity(sample) not in self._roles]
            self._take("validation", VALIDATION_SHARE, free)
        self._give("train", samples)

    def _give(self, role: Role, samples: Iterable[Sample]) -> None:
        for sample in samples:
            self._roles.setdefault(self._identity(sample), role)

    def _take(self, role: Role, share: float, samples: Sequence[Sample]) -> None:
        """A share of each class's groups, counting those that have the role already."""
        for groups in _strata(samples, self._seed):
            roles = [{self._roles.get(self._identity(sample)) for sample in group} for group in groups]
            free = [group for group, given in zip(groups, roles, strict=True) if given == {None}]
            wanted = max(1, round(share * len(groups))) - sum(role in given for given in roles)
            for group in free[: max(0, min(wanted, len(free) - 1))]:  # One stays for the last role.
                self._give(role, group)


def offered_by_source(samples: Sequence[Sample]) -> Sequence[Sample]:
    """A test split is never trained on, unless it is all there is."""
    return [sample for sample in samples if sample.split != "test"] or samples


def _splits(samples: Sequence[Sample]) -> set[str | None]:
    return {sample.split for sample in samples}


def _own_test(samples: Sequence[Sample]) -> list[Sample]:
    splits = _splits(samples)
    held_out = next((split for split in ("test", "validation") if split in splits), None)
    return [sample for sample in samples if sample.split == held_out] if held_out and len(splits) > 1 else []


def _strata(samples: Sequence[Sample], seed: int) -> list[list[list[Sample]]]:
    groups: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        groups[sample.group or sample.name].append(sample)
    strata: dict[str | None, list[list[Sample]]] = defaultdict(list)

    def rank(name: str) -> int:
        # Domains may be versions of the same pictures, as in ImageNet-C. They are then divided alike.
        return derive_seed(seed, "split", name.rpartition("/")[2] if groups[name][0].domain else name)

    for name in sorted(groups, key=rank):
        annotation = groups[name][0].annotation
        strata[annotation if isinstance(annotation, str) else None].append(groups[name])
    return list(strata.values())
