"""Makes a footprint of the original LEGO application, and has the stand-in play it to one user.

Each frame that the stand-in answered is set against the original's CPU time on that very frame.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks._commands import summary_of, write_manifests
from benchmarks._original_lego import (
    add_data_option,
    load_trace,
    original_footprint,
    recording,
    verdicts,
)
from cloudletbench.footprint.files import footprint_json
from cloudletbench_analysis.footprint.messages import KIND_HEADINGS, describe_fit, kind_rows
from cloudletbench_analysis.samples.attempts import completed_attempts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--out", type=Path, help="where to keep the footprint")
    options = parser.parse_args()
    footprint = original_footprint(options.data, load_trace(options.data))
    for row in (("Kind", *KIND_HEADINGS), *kind_rows(footprint)):
        print("".join(f"{cell:>14}" for cell in row))
    print(describe_fit(footprint))
    if options.out:
        options.out.write_bytes(footprint_json(footprint))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        manifests = write_manifests(
            folder / "original.yaml",
            trace={"recording": {"path": str(recording(options.data))}},
            population={"users": 1, "arrival": {"window": "0s"}},
            backend={"app": "footprint", "footprint": {"inline": footprint.resolved()}},
        )
        summary = summary_of("run", manifests, out=folder / "out")
        frames = next(completed_attempts(folder / "out")).frames()
    frames = frames[frames["outcome"] == "answered"]
    frames = frames.merge(verdicts(options.data), left_on=["step", "traceFrame"], right_on=["step", "frame"])
    print(f"\n{summary['answer']}\n")
    print(f"{'The original saw':<18}{'frames':>8}{'its CPU ms':>12}{'stand-in':>10}{'ratio':>8}")
    for verdict, rows in (*frames.groupby("verdict"), ("all", frames)):
        original, stand_in = rows["cpu_ms"].mean(), 1000 * rows["backendCpu"].mean()
        print(f"{verdict!s:<18}{len(rows):>8}{original:>12.1f}{stand_in:>10.1f}{stand_in / original:>8.2f}")
    print(f"Positive feedback: {(frames['feedback'] == 'positive').sum()} of {len(footprint.steps)} steps.")


if __name__ == "__main__":
    main()
