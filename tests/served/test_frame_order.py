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
