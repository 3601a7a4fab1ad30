#!/usr/bin/env bash
# Runs NVIDIA's AIPerf 0.13, with its own arguments.
#
#   hack/peers/aiperf.sh profile --model NAME --url ADDRESS --endpoint-type chat --streaming
set -euo pipefail
source "$(dirname "$0")/../common.sh"

AIPERF_VERSION=0.13.0
AIPERF=$CACHE/aiperf-$AIPERF_VERSION
unset PYTHONPATH

if [ ! -e "$AIPERF/complete" ]; then
  say "Installing AIPerf"
  quietly python3 -m venv --clear "$AIPERF"
  quietly "$AIPERF/bin/pip" install "aiperf==$AIPERF_VERSION"
  touch "$AIPERF/complete"
fi

exec "$AIPERF/bin/aiperf" "$@"
