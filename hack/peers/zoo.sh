#!/usr/bin/env bash
# Runs a Python that has the zoo extra, before the packages of the Python given: zoo.sh PYTHON ARGUMENT...
#
# It stands apart, since torchvision fits only its own build of PyTorch, which takes several GB.
set -euo pipefail
source "$(dirname "$0")/../common.sh"

PACKAGES=(torch==2.14.1 torchvision==0.29.1 timm==1.0.32 transformers==5.27.1)
ZOO=$CACHE/zoo-$(cksum <<<"${PACKAGES[*]}" | cut -d' ' -f1)
SITE='import site; print(site.getsitepackages()[0])'

if [ ! -e "$ZOO/complete" ]; then
  say "Installing ${PACKAGES[*]}"
  quietly "$1" -m venv --clear "$ZOO"
  quietly env -u PYTHONPATH "$ZOO/bin/python" -m pip install "${PACKAGES[@]}"
  touch "$ZOO/complete"
fi
echo "import site; site.addsitedir('$("$1" -c "$SITE")')" >"$("$ZOO/bin/python" -c "$SITE")/project.pth"
exec "$ZOO/bin/python" "${@:2}"
