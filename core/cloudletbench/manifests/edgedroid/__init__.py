"""EdgeDroid 1.0's configurations, as manifests."""

import os
from pathlib import Path

CONFIG_NAMES = ("experiment_config.toml", "experiment_config.json")
"""Its early releases read JSON."""


def config_in(folder: Path) -> Path | None:
    return next(filter(os.path.exists, (folder / name for name in CONFIG_NAMES)), None)
