"""What the operator and the store both need to know of the pods that `backend.observe` selects."""

from contextlib import suppress

from cloudletbench.resources.quantities import parse_quantity
from cloudletbench_operator import names
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.settings import Object


def without_our_pods(selector: str) -> str:
    """A selector may well match the emulators, or a backend that was started from a template."""
    return f"{selector},!{names.OWNER_UID}"


class SelectedPod(Pod):
    """Somebody else's, so it is judged as a whole."""

    @property
    def phase(self) -> str:
        return str(self.status.get("phase", "Pending"))

    @property
    def runs(self) -> bool:
        """Also while it is being deleted, since it then still serves the connections that it has."""
        return self.phase == "Running" and bool(self.node)

    @property
    def is_ready(self) -> bool:
        """Whether a Service sends it new connections."""
        return self.runs and self.condition("Ready").get("status") == "True" and self.gone_by is None

    @property
    def restarts(self) -> int:
        return sum(self.container_status(c["name"]).get("restartCount", 0) for c in self._containers)

    @property
    def cpu_limit(self) -> float | None:
        """Of the whole pod, as its CPU time is. None if any of its containers may take the whole node."""
        if own := _cpu_limit(self.raw["spec"]):
            return own
        # While a pod is resized in place, the limit that holds is in its status.
        limits = [_cpu_limit(self.container_status(c["name"])) or _cpu_limit(c) for c in self._containers]
        return sum(filter(None, limits)) if all(limits) else None

    @property
    def has_gpu(self) -> bool:
        return any(name.startswith("nvidia.com/") for c in self._containers for name in _limits(c))

    @property
    def has_own_network(self) -> bool:
        return not self.raw["spec"].get("hostNetwork")

    @property
    def _containers(self) -> list[Object]:
        """With the sidecars, but without the init containers that have ended."""
        spec = self.raw["spec"]
        return [*(c for c in spec.get("initContainers", ()) if c.get("restartPolicy")), *spec["containers"]]


def _limits(holder: Object) -> Object:
    return (holder.get("resources") or {}).get("limits") or {}


def _cpu_limit(holder: Object) -> float | None:
    with suppress(KeyError, ValueError):
        return parse_quantity(_limits(holder)["cpu"]) or None
    return None
