#!/usr/bin/env bash
# Runs Triton 2.51 on 127.0.0.1, in the foreground, with KServe v2 over HTTP and, with --allow-grpc true, gRPC.
# It takes tritonserver's options.
#
#   hack/peers/triton.sh --model-repository FOLDER --http-port PORT
#
# The server comes from NVIDIA's PyTriton wheel, and runs Python models, which may use Pillow. It needs Linux on amd64
# and a python3 with a shared libpython, but no GPU.
set -euo pipefail
source "$(dirname "$0")/../common.sh"

PYTRITON_VERSION=0.7.0
# The wheel needs NumPy 1, so it cannot share the project's environment.
TRITON=$CACHE/pytriton-$PYTRITON_VERSION
unset PYTHONPATH

ask() { "$TRITON/bin/python" -c "import sysconfig; print(sysconfig.$1)"; }

if [ ! -e "$TRITON/complete" ]; then
  say "Installing Triton"
  quietly python3 -m venv --clear "$TRITON"
  quietly "$TRITON/bin/python" -m pip install "nvidia-pytriton==$PYTRITON_VERSION" 'numpy<2' pillow
fi
server=$(ask 'get_path("purelib")')/pytriton/tritonserver
if [ ! -e "$TRITON/complete" ]; then
  # The wheel has a stub for each Python, and none in the place where the server looks.
  install "$server/python_backend_stubs/$(ask 'get_python_version()')/triton_python_backend_stub" "$server/backends/python/"
  touch "$TRITON/complete"
fi

LD_LIBRARY_PATH=$(ask 'get_config_var("LIBDIR")')
# The stub finds its packages by the python3 on PATH.
export LD_LIBRARY_PATH PATH=$TRITON/bin:$PATH
exec "$server/bin/tritonserver" --backend-directory "$server/backends" --http-address 127.0.0.1 \
  --grpc-address 127.0.0.1 --allow-grpc false --allow-metrics false "$@"
