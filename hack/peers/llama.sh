#!/usr/bin/env bash
# Runs llama.cpp with SmolLM2-135M-Instruct, in 8 bits, on 127.0.0.1, in the foreground. It takes llama-server's options.
#
#   hack/peers/llama.sh --port PORT
#
# It needs micromamba and the model hub. It has two slots, and one thread, which leaves a core to the client.
set -euo pipefail
source "$(dirname "$0")/../common.sh"

LLAMA=$CACHE/llama.cpp
unset PYTHONPATH

if [ ! -e "$LLAMA/smollm2.gguf" ]; then
  say "Installing llama.cpp"
  have micromamba || die "llama.cpp comes from conda-forge; install micromamba"
  rm -rf "$LLAMA"
  quietly micromamba create --yes --prefix "$LLAMA/conda" --override-channels --channel conda-forge llama.cpp
  # That package cannot convert the hub's models.
  quietly python3 -m venv "$LLAMA/converter"
  quietly "$LLAMA/converter/bin/pip" install gguf huggingface-hub safetensors
  quietly "$LLAMA/converter/bin/python" "$ROOT/hack/peers/to_gguf.py" HuggingFaceTB/SmolLM2-135M-Instruct "$LLAMA/f16"
  quietly "$LLAMA/conda/bin/llama-quantize" "$LLAMA/f16" "$LLAMA/partial" Q8_0
  rm "$LLAMA/f16"
  mv "$LLAMA/partial" "$LLAMA/smollm2.gguf"
fi

exec "$LLAMA/conda/bin/llama-server" --model "$LLAMA/smollm2.gguf" --alias smollm2 --host 127.0.0.1 \
  --ctx-size 4096 --parallel 2 --threads 1 --metrics "$@"
