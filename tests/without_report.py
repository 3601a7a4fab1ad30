"""The command line in a process of its own, without the seconds that Matplotlib takes for the report."""

import runpy
import sys
from types import SimpleNamespace

sys.modules["cloudletbench_analysis.report.html"] = SimpleNamespace(write_report=lambda *_: None)
runpy.run_module("cloudletbench_cli", run_name="__main__")
