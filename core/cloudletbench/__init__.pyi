from cloudletbench.errors import CloudletbenchError, InputError, RunError
from cloudletbench.manifests.documents import ManifestError
from cloudletbench_analysis.loading import Results, load
from cloudletbench_cli.api import ExperimentError, run

__version__: str
__all__ = [
    "CloudletbenchError",
    "ExperimentError",
    "InputError",
    "ManifestError",
    "Results",
    "RunError",
    "load",
    "run",
]
