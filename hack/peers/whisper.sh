#!/usr/bin/env bash
# Runs examples/whisper.py on 127.0.0.1:$PORT, in the foreground. Arguments go to its Python instead.
#
# The first time, it installs transformers into an environment of its own and downloads openai/whisper-tiny.
set -euo pipefail
source "$(dirname "$0")/../common.sh"

TRANSFORMERS_VERSION=5.27.1
WHISPER=$CACHE/transformers-$TRANSFORMERS_VERSION
unset PYTHONPATH

if [ ! -e "$WHISPER/complete" ]; then
  say "Installing transformers and whisper-tiny"
  quietly python3 -m venv --clear "$WHISPER"
  quietly "$WHISPER/bin/python" -m pip install --constraint "$ROOT/constraints.txt" \
    torch av aiohttp "transformers==$TRANSFORMERS_VERSION"
  quietly "$WHISPER/bin/python" -c 'import transformers; transformers.pipeline(model="openai/whisper-tiny", task="automatic-speech-recognition")'
  touch "$WHISPER/complete"
fi
exec "$WHISPER/bin/python" "${@:-$ROOT/examples/whisper.py}"
