import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudletbench.resources.domains import Pairs
from cloudletbench_vision.data.shifts import ImpossibleShift, arrival_order, draw_pairs, plan_classes

SHIFTS = {  # Whether a target misses classes, and whether it has unknown ones.
    "closeSet": (False, False),
    "partial": (True, False),
    "openSet": (False, True),
    "universal": (True, True),
}
classes = st.frozensets(st.sampled_from("abcdef"), min_size=2)
targets = st.lists(classes, min_size=1, max_size=3).map(lambda sets: {f"t{i}": s for i, s in enumerate(sets)})


@pytest.mark.parametrize(
    ("shift", "known", "missing", "unknown"),
    [
        ("closeSet", "bc", "", ""),
        ("partial", "abc", "a", ""),
        ("openSet", "bc", "", "d"),
        ("universal", "abc", "a", "d"),
    ],
)
def test_the_four_shifts_from_abc_to_bcd(shift, known, missing, unknown):
    plan = plan_classes(shift, set("abc"), {"t": set("bcd")})
    target = plan.targets["t"]
    assert (plan.known, target.shared) == (set(known), set("bc"))
    assert (target.missing, target.unknown) == (set(missing), set(unknown))


@pytest.mark.parametrize("shift", SHIFTS)
@given(source=classes, targets=targets)
def test_a_plan_is_the_shift_that_was_asked_for_or_there_is_none(shift, source, targets):
    misses, adds = SHIFTS[shift]
    possible = all(
        source & target and (not misses or source - target) and (not adds or target - source)
        for target in targets.values()
    ) and (misses or any(all(name in target for target in targets.values()) for name in source))
    if not possible:
        with pytest.raises(ImpossibleShift):
            plan_classes(shift, source, targets)
        return
    plan = plan_classes(shift, source, targets)
    assert plan.known <= source
    assert plan == plan_classes(shift, source, dict(reversed(targets.items())))
    for name, target in plan.targets.items():
        assert (bool(target.missing), bool(target.unknown)) == (misses, adds)
        assert target.shared and target.shared | target.missing == plan.known
        assert target.shared | target.unknown <= targets[name]
        assert target.missing.isdisjoint(targets[name]) and target.unknown.isdisjoint(source)
    for dropped in source - plan.known:
        assert not misses and any(dropped not in target for target in targets.values())


@pytest.mark.parametrize(
    ("shift", "targets", "reason"),
    [
        ("closeSet", ["xy"], r"t0 \(x, y\) .* no class in common .* \(a, b, c\)"),
        ("partial", ["ab", "abcd"], "t1 has them all"),
        ("openSet", ["ab"], "the source has all of t0's"),
        ("universal", ["abc"], "t0 has them all"),
        ("closeSet", ["ab", "bc"], r"in common \(b\), .* at least 2"),
    ],
)
def test_a_refusal_gives_the_reason(shift, targets, reason):
    with pytest.raises(ImpossibleShift, match=reason):
        plan_classes(shift, set("abc"), {f"t{i}": set(t) for i, t in enumerate(targets)}, least_known=2)


@given(st.integers(1, 6), st.integers(1, 30), st.integers(0, 99))
def test_random_arrival_is_fair_repeatable_and_always_a_change(count, length, seed):
    order = arrival_order(count, length, shuffled=True, seed=seed)
    visits = [order.count(target) for target in range(count)]
    assert sum(visits) == length and max(visits) - min(visits) <= 1
    assert count == 1 or all(order[i] != order[i - 1] for i in range(1, length))
    assert order == arrival_order(count, length + 3, shuffled=True, seed=seed)[:length]


def test_listed_arrival_goes_round_and_random_arrival_follows_its_seed():
    assert arrival_order(3, 5, shuffled=False, seed=1) == [0, 1, 2, 0, 1]
    assert len({tuple(arrival_order(3, 3, shuffled=True, seed=seed)) for seed in range(60)}) == 6


def draw(pool, shift="closeSet", seed=0, never_sources=(), **fields):
    pairs = Pairs.parse({"among": [{"name": "x", "path": "x"}], **fields})
    return draw_pairs(pairs, pool, shift, never_sources=never_sources, least_known=1, seed=seed)


@given(st.lists(classes, min_size=2, max_size=4), st.sampled_from(list(SHIFTS)), st.integers(0, 99))
def test_drawn_pairs_overlap_and_make_the_shift_together(sets, shift, seed):
    pool = {str(index): entry for index, entry in enumerate([*sets, set("abc"), set("bcd"), set("bce")])}
    drawn = draw(pool, shift, seed, never_sources=["0"], count=2)
    sources, ends = {source for source, _ in drawn}, {target for _, target in drawn}
    assert len(ends) == 2 and sources.isdisjoint({"0", *ends})
    assert all(len(pool[source] & pool[target]) >= 2 for source, target in drawn)
    plan_classes(shift, set().union(*map(pool.get, sources)), {name: pool[name] for name in ends})


def test_pairs_that_cannot_be_drawn_are_refused_with_the_reason():
    with pytest.raises(ImpossibleShift, match=r"no two .* 2 classes in common"):
        draw({"x": set("ab"), "y": set("bc")})
    with pytest.raises(ImpossibleShift, match=r"asks for 1, but at most 0 .* has them all"):
        draw({"x": set("ab"), "y": set("ab")}, "partial")
