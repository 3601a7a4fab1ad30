#!/usr/bin/env bash
# Runs uvicorn, with its own arguments, in an environment that has FastAPI and Pillow.
#
#   hack/peers/fastapi.sh service:app --port 8000
set -euo pipefail
source "$(dirname "$0")/../common.sh"

FASTAPI_VERSION=0.170.9
FASTAPI=$CACHE/fastapi-$FASTAPI_VERSION
unset PYTHONPATH

if [ ! -e "$FASTAPI/complete" ]; then
  say "Installing FastAPI and uvicorn"
  quietly python3 -m venv --clear "$FASTAPI"
  quietly "$FASTAPI/bin/pip" install "fastapi==$FASTAPI_VERSION" uvicorn==0.58.0 websockets==17.4 pillow
  touch "$FASTAPI/complete"
fi

exec "$FASTAPI/bin/uvicorn" "$@"
