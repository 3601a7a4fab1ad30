"""Scaled edge experiments: how many people can this site serve?"""

__version__ = "0.1.0"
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

_MODULES = {
    **dict.fromkeys(("CloudletbenchError", "InputError", "RunError"), "cloudletbench.errors"),
    "ManifestError": "cloudletbench.manifests.documents",
    **dict.fromkeys(("Results", "load"), "cloudletbench_analysis.loading"),
    **dict.fromkeys(("ExperimentError", "run"), "cloudletbench_cli.api"),
}


def __getattr__(name: str) -> object:
    # By name and on first use, so that pods which never analyse stay free of pandas. Types are in the stub.
    if name in _MODULES:
        from importlib import import_module

        return getattr(import_module(_MODULES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
