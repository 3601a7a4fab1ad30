#!/usr/bin/env bash
# Builds the operator, emulator, backend and vision images, and sends them where a cluster can get them.
# Each is also tagged by its content, as TAG-HASH, and the chart of this checkout runs it by that tag.
#
#   hack/images.sh build | push | load
#
#   REGISTRY, TAG   name them REGISTRY/cloudletbench-NAME:TAG (default: localhost, the project's version)
#   PLATFORMS       for example linux/amd64,linux/arm64 (default: this machine's)
#   BASE            the Debian-based Python image to build on (default: see images/Dockerfile)
#   IMAGES          those to build, such as "vision" (default: all)
#   TORCH_INDEX     the package index of the vision image's PyTorch build (default: wherever pip looks)
#   ZOO             true adds torchvision, timm and transformers to the vision image
#   BUILDER         docker, podman or buildah (default: the first of these that works)
#   KIND_CLUSTER    the kind cluster that `load` fills (default: kind)
set -euo pipefail
source "$(dirname "$0")/common.sh"
source "$ROOT/hack/pip-settings.sh"

choose_builder() {
  if docker_runs; then echo docker
  elif have podman; then echo podman
  elif have buildah; then echo buildah
  else die "building images needs a running Docker engine, podman or buildah"
  fi
}

# The functions below work on $image, whose name is $name. A build leaves what identifies it in $scratch/id.

build_with_docker() {
  # An attestation holds the time, which would give the same image a new id at each build.
  BUILDX_NO_DEFAULT_ATTESTATIONS=1 docker buildx build "${options[@]}" --iidfile "$scratch/id" \
    --target "$image" --tag "$1" "$2" "$ROOT"
}

build_with_buildah() {
  # An earlier build's manifest list would be added to, or would hide the new image.
  "$BUILDER" manifest rm "$name" >/dev/null 2>&1 || true
  if [ -n "${PLATFORMS:-}" ]; then
    "$BUILDER" rmi "$name" >/dev/null 2>&1 || true
    "$BUILDER" build "${options[@]}" --target "$image" --manifest "$name" "$ROOT"
    "$BUILDER" manifest inspect "$name" | grep '"digest"' | sort >"$scratch/id"
  else
    "$BUILDER" build "${options[@]}" --iidfile "$scratch/id" --target "$image" --tag "$name" "$ROOT"
  fi
}

# Nodes keep what they have under a tag, so each different build needs a tag of its own.
name_by_content() {
  local hash=(shasum -a 256)
  ! have sha256sum || hash=(sha256sum)
  [ -s "$scratch/id" ] || die "$BUILDER did not say which image it built"
  content_name=$name-$("${hash[@]}" <"$scratch/id" | cut -c 1-12)
}

record() {
  mkdir -p "$(dirname "$(build_record "$image")")"
  echo "$content_name" >"$(build_record "$image")"
  say "The chart now runs $content_name"
}

build_here() {
  if [ "$BUILDER" = docker ]; then build_with_docker "$name" --load; else build_with_buildah; fi
  name_by_content
  "$BUILDER" tag "$name" "$content_name"
}

build() {
  build_here
  # A registry has not got this content tag. The chart then pulls TAG, which may be pushed by hand.
  if [[ $name = localhost/* ]]; then record; else rm -f "$(build_record "$image")"; fi
}

push() {
  local each
  if [ "$BUILDER" = docker ]; then
    build_with_docker "$name" --push
    name_by_content
    # All from the cache. An image for several platforms is not kept here, so it cannot just be tagged.
    build_with_docker "$content_name" --push
  else
    build_with_buildah
    name_by_content
    for each in "$name" "$content_name"; do
      if [ -n "${PLATFORMS:-}" ]; then "$BUILDER" manifest push --all "$name" "docker://$each"
      else "$BUILDER" push "$name" "docker://$each"
      fi
    done
  fi
  record
}

load_archive() {
  kind load image-archive --name "${KIND_CLUSTER:-kind}" "$scratch/image.tar"
  rm "$scratch/image.tar"
}

load() {
  local each
  build_here
  if [ "$BUILDER" = buildah ]; then
    for each in "$name" "$content_name"; do
      buildah push "$name" "docker-archive:$scratch/image.tar:$each"
      load_archive
    done
  else
    "$BUILDER" save --output "$scratch/image.tar" "$name" "$content_name"
    load_archive
  fi
  record
}

case ${1:-} in
  build) ;;
  push) [ "$REGISTRY" != localhost ] || die "say where to push: make push-images REGISTRY=registry.example.com/team" ;;
  load) have kind || die "kind is not on PATH; for any other cluster, use make push-images" ;;
  *) die "usage: $0 build | push | load" ;;
esac

for image in "${IMAGES[@]}"; do
  [[ $image =~ ^(operator|emulator|backend|vision)$ ]] ||
    die "IMAGES may name operator, emulator, backend and vision, not $image"
done

BUILDER=${BUILDER:-$(choose_builder)}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

options=(--file "$ROOT/images/Dockerfile")
[ -z "${BASE:-}" ] || options+=(--build-arg "BASE=$BASE")
[ -z "${ZOO:-}" ] || options+=(--build-arg "ZOO=$ZOO")
[ -z "${PLATFORMS:-}" ] || options+=(--platform "$PLATFORMS")
if [ -n "${TORCH_INDEX:-}" ]; then
  echo "$TORCH_INDEX" >"$scratch/torch-index"
  options+=(--secret "id=torch-index,src=$scratch/torch-index")
  options+=(--build-arg "TORCH_INDEX_CHECKSUM=$(cksum <"$scratch/torch-index" | cut -d' ' -f1)")
fi
lend_pip_settings "$scratch"
case $BUILDER in
  docker)
    # Only for a mirror on this machine, since some of Docker's builders refuse it.
    if grep -qE '[/@ ](localhost|127\.[0-9.]+|\[::1\])[:/]' "$scratch/pip.conf" - <<<"${TORCH_INDEX:-}"; then
      options+=(--network host)
    fi ;;
  podman | buildah)
    options+=(--layers --network host)
    # buildah is the choice where no container can start, and chroot needs none.
    [ "$BUILDER" = podman ] || options+=(--isolation chroot) ;;
  *) die "BUILDER must be docker, podman or buildah, not $BUILDER" ;;
esac

for image in "${IMAGES[@]}"; do
  name=$(image_name "$image")
  say "Building $name"
  "$1"
done

for image in operator emulator backend vision; do
  [[ " ${IMAGES[*]} " != *" $image "* ]] || continue
  if [ -e "$(build_record "$image")" ]; then
    say "Left out $image: the chart keeps its earlier build. To renew it, run this again with IMAGES=$image"
  elif [ "$image" = vision ]; then
    say "Left out vision: before an Experiment with app: vision, run this again with IMAGES=vision"
  fi
done
