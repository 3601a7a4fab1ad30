"""Scaled edge experiments: how many people can this site serve?"""

__version__ = "0.1.0"
__all__ = ["Results", "load"]


def __getattr__(name: str) -> object:
    # By name and on first use, so that pods which never analyse stay free of pandas. Types are in the stub.
    if name in __all__:
        from importlib import import_module

        return getattr(import_module("cloudletbench_analysis.loading"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
