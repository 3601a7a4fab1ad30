"""The manifests of examples/, which the wheel carries too."""

from pathlib import Path


def example_files() -> dict[str, Path]:
    """By name, such as `demo`."""
    package = Path(__file__).parent
    shipped = package / "example_files"
    folder = shipped if shipped.is_dir() else package.parents[1] / "examples"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}
