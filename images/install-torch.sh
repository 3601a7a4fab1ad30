#!/bin/sh
# Gives the vision image its PyTorch: the base image's own, else the pinned release from TORCH_INDEX or
# wherever pip looks. With ZOO=true, also the torchvision that goes with it, timm and transformers.
set -eu
here=$(dirname "$0")
environment=$(python -c 'import sys; print(sys.prefix)')/pyvenv.cfg
packages=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')

install() { sh "$here/pip-install.sh" "$@"; }

install_build() {
  if [ -n "${TORCH_INDEX:-}" ]; then
    # Another build could win from pip's other sources. A space empties such a setting; nothing would not.
    PIP_FIND_LINKS=' ' PIP_EXTRA_INDEX_URL=' ' sh "$here/pip-install.sh" --index-url "$TORCH_INDEX" "$@"
  else
    install "$@"
  fi
}

sed -i 's/^\(include-system-site-packages\).*/\1 = true/' "$environment"
of_base=$(pip show torch 2>/dev/null | sed -n 's/^Version: //p')
if [ -n "$of_base" ]; then
  # It was built for the base's drivers, as on a Jetson, so neither a pin nor a library may replace it.
  sed -i "/^torchvision==/d; s/^torch==.*/torch==$of_base/" "$here/constraints.txt"
else
  sed -i 's/^\(include-system-site-packages\).*/\1 = false/' "$environment"
  # Only the build comes from TORCH_INDEX, which lacks most pinned releases of what it depends on.
  install_build --no-deps torch
  install torch
  # Tests and C++ headers, a quarter of the CPU build.
  rm -rf "$packages"/torch/test "$packages"/torch/include "$packages"/torch/bin/*test* \
    "$packages"/sympy/*/tests "$packages"/sympy/*/*/tests "$packages"/networkx/*/tests "$packages"/networkx/*/*/tests
fi

[ "${ZOO:-}" = true ] || exit 0
# With its other dependencies in place, pip has only to find the torchvision that asks for this torch.
install numpy pillow
install_build torchvision
install timm transformers
# The versions can match where the builds do not. A base's PyTorch may need a driver even to be imported.
[ -n "$of_base" ] || python -c 'import torchvision' || {
  echo "error: this torchvision was not built for this torch; set TORCH_INDEX to take both from one index" >&2
  exit 1
}
