"""Runs the operator in its pod. The chart passes the settings, as JSON, in CLOUDLETBENCH_SETTINGS."""

import asyncio
import logging
import os
import sys
from pathlib import Path

from kubernetes.aio import client, config

from cloudletbench.exposition import serve_metrics
from cloudletbench_operator.controller import Controller
from cloudletbench_operator.kube import Kube
from cloudletbench_operator.metrics import Metrics
from cloudletbench_operator.pods.common import METRICS_PORT, TOKEN_FILE
from cloudletbench_operator.reconciler import Reconciler
from cloudletbench_operator.settings import Settings
from cloudletbench_operator.store_api import StoreApi
from cloudletbench_operator.watches import watch


async def operate(settings: Settings) -> None:
    config.load_incluster_config()
    metrics = Metrics()
    serve_metrics(METRICS_PORT, metrics.registry)
    store = StoreApi(settings.store_url, Path(TOKEN_FILE))
    try:
        # If either half ends, the process does, and Kubernetes starts it again.
        async with client.ApiClient() as api, asyncio.TaskGroup() as tasks:
            kube = Kube(api)
            reconciler = Reconciler(kube=kube, store=store, settings=settings, metrics=metrics)
            controller = Controller(kube, reconciler, metrics)
            await controller.wait_for_crds()
            reconciling = tasks.create_task(controller.run())
            await watch(controller)
            reconciling.cancel()
    finally:
        await store.close()


def main() -> None:
    written = os.environ.get("CLOUDLETBENCH_SETTINGS")
    if written is None:
        sys.exit("error: CLOUDLETBENCH_SETTINGS is not set; install the operator with its Helm chart")
    settings = Settings.model_validate_json(written)
    logging.basicConfig(level=settings.log_level.upper(), format="%(asctime)s %(levelname)s %(message)s")
    if settings.log_level != "debug":
        for chatty in ("kopf.objects", "kopf.activities", "aiohttp.access"):
            logging.getLogger(chatty).setLevel(logging.WARNING)
    # The API server admits objects 10,000 levels deep. To be refused, they must be read and written back.
    sys.setrecursionlimit(25_000)
    asyncio.run(operate(settings))


if __name__ == "__main__":
    main()
