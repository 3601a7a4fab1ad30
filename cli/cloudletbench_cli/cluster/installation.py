"""Finds out where the chart is installed and with what, also for a user who has only one namespace."""

from cloudletbench.errors import RunError
from cloudletbench.resources.base import GROUP
from cloudletbench_cli.cluster.kubectl import Kubectl, ignoring
from cloudletbench_cli.interrupts import polling
from cloudletbench_operator import names
from cloudletbench_operator.settings import Settings

LOCATOR = "cloudletbench-store-locator"
"""A ClusterRole of the chart that grants nothing, and has the settings. No tenant can forge it."""
OPERATOR_SECONDS = 30.0


def find_settings(kubectl: Kubectl) -> Settings | None:
    """None if the chart is not installed."""
    with ignoring("Forbidden"):
        if (locator := kubectl.get("clusterrole", LOCATOR)) is None:
            return None
        if written := locator["metadata"].get("annotations", {}).get(f"{GROUP}/settings"):
            return Settings.from_json(written)
        raise RunError("the cluster's chart is older than this command; upgrade the Helm release")
    return _ask_operator(kubectl) if kubectl.serves(GROUP) else None


def _ask_operator(kubectl: Kubectl) -> Settings:
    """The ConfigMap stays, so that later commands need no operator."""
    metadata = {"name": names.INSTALLATION, "labels": {names.NAME: "cloudletbench"}}
    for _ in polling(OPERATOR_SECONDS, interval=0.2):
        if (found := kubectl.get("configmap", names.INSTALLATION)) is None:
            with ignoring("AlreadyExists"):
                kubectl.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
        elif written := found.get("data", {}).get(names.SETTINGS_KEY):
            return Settings.from_json(written)
    raise RunError(
        f"no operator filled in the ConfigMap {names.INSTALLATION} within {OPERATOR_SECONDS:g} s; "
        "ask an administrator whether cloudletbench is installed, and its operator runs"
    )
