import pytest

from cloudletbench.plan.domain_clock import DomainClock
from cloudletbench.traces.trace import Trace
from cloudletbench_emulator.users.stream import DomainFrameOrder

TRACE = Trace([[b"x"] * 12, [b"y"] * 9], 1.0)
CLOCK = DomainClock(domains=2, period=3.0, lead=2.0)


def frame_order(user=0, *, seed=1, looped=False):
    return DomainFrameOrder(TRACE, CLOCK, user=user, users=3, seed=seed, looped=looped)


def test_the_domain_follows_the_runs_clock_whenever_a_user_started():
    early, late = frame_order(0), frame_order(1)
    assert [early(taken, taken + 0.5)[0] for taken in range(8)] == [0, 0, 0, 0, 0, 1, 1, 1]
    assert [late(taken, taken + 4.5)[0] for taken in range(4)] == [0, 1, 1, 1]
    assert early(8, 8.0) is late(4, 8.5) is None


def test_with_a_duration_the_first_domain_follows_the_last():
    assert frame_order(looped=True)(0, 8.5)[0] == 0


def test_users_show_every_image_once_before_any_comes_twice():
    shown = [show(taken, 5.0 + taken) for show in map(frame_order, range(3)) for taken in range(3)]
    assert sorted(shown) == [(1, image) for image in range(9)]


def test_the_seed_chooses_the_images():
    assert frame_order(seed=1)(0, 0) == frame_order(seed=1)(0, 0)
    assert len({frame_order(seed=seed)(0, 0) for seed in range(10)}) > 3


def test_each_seed_shuffles_a_shuffled_stream_anew_and_keeps_any_other():
    def shown(order, seed):
        shows = [
            DomainFrameOrder(TRACE, CLOCK, user=user, users=3, seed=seed, looped=False, orders=[order] * 2)
            for user in range(3)
        ]
        images = [show(taken, 0)[1] for show in shows for taken in range(4)]
        return images[images.index(0) :] + images[: images.index(0)]

    assert shown("shuffled", 1) == shown("shuffled", 1) != shown("shuffled", 2)
    assert sorted(shown("shuffled", 1)) == shown("stored", 1) == shown("byClass", 2) == list(range(12))


def domains_shown(times, *, looped=False, **transition):
    show = DomainFrameOrder(TRACE, CLOCK, user=0, users=1, seed=1, looped=looped, **transition)
    return [[show(0, seconds) for _ in range(400)] for seconds in times]


def share_of_second(frames):
    return sum(domain for domain, _ in frames) / len(frames)


def test_a_gradual_transition_is_half_done_when_the_period_ends():
    shown = domains_shown([0, 4.2, 4.625, 5, 5.375, 5.8, 7.9], transition="gradual", overlap=0.5)
    assert list(map(share_of_second, shown)) == pytest.approx([0, 0, 0.25, 0.5, 0.75, 1, 1], abs=0.06)
    (round_again,) = domains_shown([8], looped=True, transition="gradual", overlap=0.5)
    assert share_of_second(round_again) == pytest.approx(0.5, abs=0.06)


def test_mixed_domains_are_all_shown_all_the_time_and_each_is_walked_through():
    for frames in domains_shown([0, 7], transition="mixed"):
        assert share_of_second(frames) == pytest.approx(0.5, abs=0.06)
        assert sorted([image for domain, image in frames if domain == 1][:9]) == list(range(9))
