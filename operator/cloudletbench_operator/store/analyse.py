"""The store's child process, so that analysis never holds up the store's loop or keeps its memory.

    python -m cloudletbench_operator.store.analyse FOLDER RUN ATTEMPT    writes that attempt's verdict
    python -m cloudletbench_operator.store.analyse FOLDER                writes the summary and the report

After a verdict it may print READY, and then takes more such arguments from standard input, as a JSON list on
a line. Loading pandas for each verdict would add seconds to every run.

The last line of standard output is the summary's headline, and that of standard error the cause of a failure.
"""

import json
import sys
from pathlib import Path

import psutil

from cloudletbench.errors import CloudletbenchError
from cloudletbench.results.layout import AttemptPaths

READY = "cloudletbench: ready for more"
_MOST_KEPT_BYTES = 400 << 20


def main(folder: str, *attempt: str) -> None:
    if attempt:
        from cloudletbench_analysis.judge import judge_attempt

        judge_attempt(Path(folder), AttemptPaths(*map(int, attempt)))
    else:
        from cloudletbench_analysis.outputs import write_outputs

        print(write_outputs(Path(folder)).headline().model_dump_json())


def _serve(folder: str, *attempt: str) -> list[str] | None:
    """Gives the next arguments."""
    main(folder, *attempt)
    if not attempt or psutil.Process().memory_info().rss > _MOST_KEPT_BYTES:
        return None
    print(READY, flush=True)
    return list(json.loads(line)) if (line := sys.stdin.readline()) else None


if __name__ == "__main__":
    try:
        arguments: list[str] | None = sys.argv[1:]
        while arguments:
            arguments = _serve(*arguments)
    except CloudletbenchError as error:
        sys.exit(" ".join(str(error).split()))
