from cloudletbench.traces.stored import write_trace
from cloudletbench.traces.trace import Trace

OTHER_LIMITS = ("maxLost", "maxRewound", "maxGaveUp")


def test_a_search_finds_the_capacity_that_queueing_arithmetic_gives(lab, tmp_path):
    # Each user always has one frame at a single server, so with n users a round trip takes n services:
    # 400 ms with two, and 600 ms with three. Every frame is rich and little confidence is asked,
    # so that four short runs are enough.
    # Users' starts are spread over the task, so a trace of one second keeps the runs short.
    write_trace(Trace([[b"\xff\xd8\xff\xff\xd9"] * 30], 30.0), tmp_path / "short.trace")
    lab.write(
        trace={"recording": {"path": "short.trace"}},
        backend=["--service=0.2", "--step-every=1"],
        objective={"flawless": "500ms", "percentile": 60, **dict.fromkeys(OTHER_LIMITS, "100%")},
        capacity={"minUsers": 2, "maxUsers": 3, "confidence": "50%"},
        duration="1s",
    )
    result = lab.run()
    expected = {"users": 2, "failsAt": 3, "supported": True, "limitedBy": "backend"}
    assert {key: result.summary["capacity"][key] for key in expected} == expected
    assert result.status == 0
    for point in result.summary["points"]:
        services = point["feedbackRich"]["rttMs"]["p50"] / 200
        assert abs(services - point["populationUsers"]) < 0.5


def test_a_run_that_is_plainly_lost_is_stopped_in_every_shard_and_still_counts(lab):
    lab.write(
        population={"model": {"stream": {}}, "tokens": 1},
        backend=["--service=0.2"],
        objective={"flawless": "100ms", "percentile": 99},
        capacity={"minUsers": 2, "maxUsers": 2, "maxRuns": 1},
        emulator={"usersPerShard": 1},
        duration="60s",
    )
    summary = lab.run().summary
    (point,) = summary["points"]
    assert (summary["capacity"]["failsAt"], point["valid"], point["objectiveMet"]) == (2, True, False)
    assert point["runs"][0]["stoppedEarly"] and 3 <= point["window"]["seconds"] < 30
    assert lab.table("tasks")["ended"].max() < 30
    frames = point["frames"]
    assert frames["sent"] == frames["answered"] > 0  # Those in flight were waited for.
