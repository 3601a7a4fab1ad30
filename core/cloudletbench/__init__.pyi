from cloudletbench_analysis.loading import Results, load

__version__: str
__all__ = ["Results", "load"]
