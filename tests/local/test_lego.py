"""The main job, with the real backend."""

import json


def test_two_users_finish_the_papers_trace(lab, real_data):
    # The papers played it at 15 frames a second, which takes 67 s.
    trace = {"recording": {"path": str(real_data / "lego" / "HeadTrace2"), "fps": 45}}
    population = {"users": 2, "arrival": {"window": "1s"}}
    result = lab.write(trace=trace, population=population, backend={"app": "lego"}).run()

    assert result.status == 0
    assert result.summary == json.loads((lab.out / "summary.json").read_text())
    point = result.point
    assert (result.summary["phase"], point["valid"], point["experience"]) == ("Complete", True, "flawless")
    assert point["users"].items() >= {"started": 2, "finished": 2, "gaveUp": 0}.items()
    assert point["frames"]["sent"] == point["frames"]["answered"]
    rich = point["feedbackRich"]
    parts = sum(rich[part]["mean"] for part in ("uplinkMs", "processingMs", "downlinkMs"))
    assert abs(parts - rich["rttMs"]["mean"]) < 0.05

    frames = lab.table("frames")
    # How many of them are skipped depends on the machine's speed.
    assert len(frames) > 1300
    advances = frames[frames.feedback == "positive"]
    assert advances.groupby("user").step.agg(list).tolist() == [[1, 2, 3, 4, 5, 6, 7]] * 2
    assert advances.replyBytes.min() > 20 * frames.replyBytes.median()
    use = lab.table("resources").groupby("measure").value
    assert use.max()["cpuSeconds"] - use.min()["cpuSeconds"] > 1 and use.min()["memoryBytes"] > 20e6
    assert {"manifests.yaml", "provenance.json"} <= {path.name for path in lab.out.iterdir()}


def test_a_rendered_task_with_an_instance_for_each_user_runs_again_from_its_results(lab):
    trace = {"rendered": {"task": "tower", "stepDuration": "1s"}}
    lab.write(trace=trace, backend={"app": "lego", "instances": "perUser", "warmup": "100ms"})
    assert lab.run().point["users"]["finished"] == 2
    assert set(lab.table("resources").instance) == {"default-0", "default-1"}
    first_starts = sorted(lab.table("frames").groupby("user").captured.min().round(6))

    lab.out = lab.folder / "again"
    assert lab.run(manifest="out/manifests.yaml").point["users"]["finished"] == 2
    assert sorted(lab.table("frames").groupby("user").captured.min().round(6)) == first_starts
