"""What shapes an Experiment's links. It is decided once, so that all of its runs can be compared."""

from cloudletbench.errors import RunError
from cloudletbench.plan.points import each_point
from cloudletbench.plan.setup import Setup
from cloudletbench.results.attempt import Shaping


def needs_shaping(setup: Setup) -> bool:
    """Whether some point has a link, and the Experiment does not ask for the real network."""
    if setup.population is None or setup.spec.shaping == "none":
        return False
    return any(group.link for point in each_point(setup) for group in point.population.resolved_groups())


def choose_shaping(setup: Setup, obstacle: str | None) -> tuple[Shaping, str]:
    """The mode and the reason for it. `obstacle` says why netem cannot work, if it cannot."""
    asked = setup.spec.shaping
    if setup.population is None:
        return "none", "the Experiment runs on the device"
    if asked == "none":
        return "none", "the Experiment asks for the real network"
    if not needs_shaping(setup):
        return "none", "no user has a link"
    if asked == "model":
        return "model", "the Experiment asks for the modelled link"
    if obstacle is None:
        return "netem", "the Experiment asks for netem" if asked == "netem" else "netem works here"
    if asked == "netem":
        raise RunError(
            f"shaping: netem cannot work: {obstacle}. "
            "Remove that obstacle, or set shaping: model, which needs no privilege"
        )
    return "model", f"netem cannot work: {obstacle}"
