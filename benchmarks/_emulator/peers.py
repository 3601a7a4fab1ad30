"""Installs Locust and k6 on first use, apart from the project's environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

LOCUST_VERSION = "2.48.0"
K6_VERSION = "1.2.3"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cloudletbench"


def locust():
    # Not beside pytest, where its plug-in would patch every test with gevent.
    folder = CACHE / f"locust-{LOCUST_VERSION}"
    if not (folder / "bin/locust").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", f"locust=={LOCUST_VERSION}"], check=True)
    return folder / "bin/locust"


def k6():
    folder = CACHE / f"k6-{K6_VERSION}"
    if not (folder / "bin/k6").exists():
        if not shutil.which("micromamba"):
            sys.exit("micromamba is needed to install k6 from conda-forge")
        install = ["micromamba", "create", "--yes", "--quiet", "--prefix", folder, f"k6={K6_VERSION}"]
        subprocess.run([*install, "--override-channels", "-c", "conda-forge"], check=True, stdout=sys.stderr)
    return folder / "bin/k6"
