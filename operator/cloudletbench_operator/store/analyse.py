"""The store's child process, so that analysis never holds up the store's loop or keeps its memory.

    python -m cloudletbench_operator.store.analyse FOLDER RUN ATTEMPT    writes that attempt's verdict
    python -m cloudletbench_operator.store.analyse FOLDER                writes the summary and the report

The last line of standard output is the summary's headline, and that of standard error the cause of a failure.
"""

import sys
from pathlib import Path

from cloudletbench.errors import CloudletbenchError
from cloudletbench.results.layout import AttemptPaths


def main(folder: str, *attempt: str) -> None:
    if attempt:
        from cloudletbench_analysis.judge import judge_attempt

        judge_attempt(Path(folder), AttemptPaths(*map(int, attempt)))
    else:
        from cloudletbench_analysis.outputs import write_outputs

        print(write_outputs(Path(folder)).headline().model_dump_json())


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except CloudletbenchError as error:
        sys.exit(" ".join(str(error).split()))
