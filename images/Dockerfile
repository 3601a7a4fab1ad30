# One target for each image: operator, emulator, backend and vision. `make images` builds them all.
# The project is each image's last layer, so that a change to the source rebuilds nothing else.
# The mounts are those of hack/pip-settings.sh. A build without them takes pip's defaults.
ARG BASE=python:3.11-slim

FROM scratch AS wheels

FROM ${BASE} AS environment
# kopf needs a passwd entry for its user, or USER where the cluster assigns its own user id.
RUN groupadd --gid 65532 cloudletbench \
 && useradd --uid 65532 --gid 65532 --no-log-init --home-dir /tmp --shell /usr/sbin/nologin cloudletbench \
 && { python3 -c 'import ensurepip' || { apt-get update && apt-get install -y --no-install-recommends python3-venv; }; } \
 && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH USER=cloudletbench PYTHONUNBUFFERED=1 PIP_DISABLE_PIP_VERSION_CHECK=1

FROM environment AS project
# For the link model. The official images have Python's headers, and Debian's own Python does not.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends gcc libc6-dev \
      $(python -c 'import os, sysconfig as s; os.path.exists(s.get_path("include") + "/Python.h") or print(f"libpython{s.get_python_version()}-dev")')
COPY constraints.txt images/pip-install.sh /build/
RUN --mount=type=secret,id=pip.conf --mount=type=secret,id=pip.crt --mount=type=bind,from=wheels,target=/run/wheels \
    sh /build/pip-install.sh hatchling mypy setuptools
# Shards on a cluster are sized for the compiled model, so here a failure to compile fails the build.
COPY hatch_build.py /source/
COPY emulator/cloudletbench_emulator/links/model /source/emulator/cloudletbench_emulator/links/model
RUN python /source/hatch_build.py
COPY . /source
RUN pip install --no-cache-dir --no-deps --no-build-isolation --no-compile --no-warn-script-location \
      --root /installed /source \
 && python -m compileall -q --invalidation-mode unchecked-hash -s /installed -p / /installed

FROM environment AS common
COPY constraints.txt images/pip-install.sh images/install-requirements.sh images/requirements/common.txt /build/
RUN --mount=type=secret,id=pip.conf --mount=type=secret,id=pip.crt --mount=type=bind,from=wheels,target=/run/wheels \
    sh /build/install-requirements.sh common

FROM common AS operator
COPY images/requirements/operator.txt /build/
RUN --mount=type=secret,id=pip.conf --mount=type=secret,id=pip.crt --mount=type=bind,from=wheels,target=/run/wheels \
    sh /build/install-requirements.sh operator
ENV MPLCONFIGDIR=/tmp/matplotlib
USER 65532:65532
CMD ["python", "-m", "cloudletbench_operator"]
COPY --from=project /installed/opt/venv/lib /opt/venv/lib

FROM common AS emulator
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends iproute2 \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
COPY images/requirements/emulator.txt /build/
RUN --mount=type=secret,id=pip.conf --mount=type=secret,id=pip.crt --mount=type=bind,from=wheels,target=/run/wheels \
    sh /build/install-requirements.sh emulator
USER 65532:65532
CMD ["python", "-m", "cloudletbench_emulator"]
COPY --from=project /installed/opt/venv/lib /opt/venv/lib

FROM common AS serving
COPY images/requirements/backend.txt /build/
RUN --mount=type=secret,id=pip.conf --mount=type=secret,id=pip.crt --mount=type=bind,from=wheels,target=/run/wheels \
    sh /build/install-requirements.sh backend

FROM serving AS backend
USER 65532:65532
CMD ["python", "-m", "cloudletbench_backends"]
COPY --from=project /installed/opt/venv/lib /opt/venv/lib

FROM serving AS vision
# The index's URL may hold a password, so it comes as a secret. Its checksum tells the cache when it changes.
ARG TORCH_INDEX_CHECKSUM=
ARG ZOO=false
COPY images/install-torch.sh images/requirements/vision.txt /build/
RUN --mount=type=secret,id=pip.conf --mount=type=secret,id=pip.crt --mount=type=bind,from=wheels,target=/run/wheels \
    --mount=type=secret,id=torch-index \
    TORCH_INDEX=$(cat /run/secrets/torch-index 2>/dev/null || true) sh /build/install-torch.sh \
 && sh /build/install-requirements.sh vision
# GKE mounts the GPU driver's libraries here, and does not tell the loader.
ENV LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+${LD_LIBRARY_PATH}:}/usr/local/nvidia/lib64
# Whichever user id the cluster assigns, caches go where it can write.
ENV HOME=/tmp
USER 65532:65532
CMD ["python", "-m", "cloudletbench_vision"]
COPY --from=project /installed/opt/venv/lib /opt/venv/lib
