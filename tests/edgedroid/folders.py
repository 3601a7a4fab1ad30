"""Folders laid out as EdgeDroid writes them, whose right answers are known."""

import json

CONFIG = """\
[experiment]
    name = "LEGO Head_2"
    docker_img = "molguin/gabriel-lego"
    clients = 2
    runs = 3

[experiment.trace]
    steps = 3
    dir = "trace"
    fps = 12
    rewind_seconds = 4
    max_replays = 2

[experiment.ntp]
    servers = ["ntp.example"]

[experiment.performance]
    cpu_cores = [3, 1]
    artificial_load = true
    artificial_load_percent = 40

[[experiment.ports]]
    video = 8999
    results = 8988
    control = 33333
"""
JSON_CONFIG = {
    "experiment_id": "LEGO Head_2",
    "clients": 2,
    "runs": 3,
    "steps": 3,
    "trace_dir": "trace",
    "ntp_server": "ntp.example",
    "num_cpus": 4,
    "ports": [{"video": 8999, "result": 8988, "control": 33333}],
}
EPOCH, SERVER_OFFSET = 1_539_000_000_000.25, 750.5
STEPS, STEP_FRAMES = 3, 10
UPLINK, RICH, POOR, DOWNLINK = 4.0, 300.0, 30.0, 8.0


def frames_of(start, *, slower=1.0):
    """A greeting, then steps that end in feedback. The fifth frame of the second step is a user's error."""
    frames, sent = [], start
    for index in range(STEPS * STEP_FRAMES + 1):
        feedback = index % STEP_FRAMES == 0 or index == STEP_FRAMES + 5
        processing = (RICH if feedback and index else POOR) * slower
        frames.append(
            {
                "frame_id": index + 1,
                "sent": sent,
                "recv": sent + UPLINK + processing + DOWNLINK,
                "feedback": feedback,
                "server_recv": (sent + UPLINK - SERVER_OFFSET) / 1000,
                "server_sent": (sent + UPLINK + processing - SERVER_OFFSET) / 1000,
                "state_index": index // STEP_FRAMES if index % STEP_FRAMES == 0 else -1,
            }
        )
        sent = frames[-1]["recv"] + 20
    return frames


def write_results(folder, *, clients=2, runs=3, slower=1.0, early=False, failed=()):
    """`early` is as in the paper's scaling runs: the server's times are only in the aggregated table."""
    frame_rows = [",client_id,client_recv,client_send,feedback,frame_id,server_recv,server_send,run_id"]
    run_rows = [",client_id,end,run_id,start,success"]
    for run in range(runs):
        place = folder / f"run_{run + 1}"
        place.mkdir(parents=True)
        (place / "server_stats.json").write_text(json.dumps({"server_offset": SERVER_OFFSET}))
        for client in range(clients):
            start = EPOCH + 100_000 * run
            frames, success = frames_of(start, slower=slower), (run, client) not in failed
            end = frames[-1]["recv"]
            run_rows.append(f"{len(run_rows) - 1},{client},{end},{run},{start},{success}")
            for frame in frames:
                server = [frame[key] * 1000 + SERVER_OFFSET for key in ("server_recv", "server_sent")]
                cells = [client, frame["recv"], frame["sent"], frame["feedback"], frame["frame_id"], *server]
                frame_rows.append(",".join(map(str, [len(frame_rows) - 1, *cells, run])))
                if early:
                    del frame["server_recv"], frame["server_sent"], frame["state_index"]
            results = {
                "init": start,
                "end": end,
                "success": success,
                "timestamp_error": 0.5,
                "frames": frames,
            }
            stats = {"client_id": client, "experiment_id": "LEGOHead2", "run_results": results}
            (place / f"{client:02}_stats.json").write_text(json.dumps(stats))
    (folder / "total_frame_stats.csv").write_text("\n".join(frame_rows) + "\n")
    (folder / "total_run_stats.csv").write_text("\n".join(run_rows) + "\n")
    return folder
