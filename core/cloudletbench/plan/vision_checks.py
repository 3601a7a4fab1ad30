"""Whether a vision Experiment can run: its method, its weights, and its users or the lack of them."""

from collections.abc import Mapping
from pathlib import Path

from cloudletbench.plan.points import application_points
from cloudletbench.plan.setup import Findings, Setup
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.base import FieldPath, Spec
from cloudletbench.resources.experiment import FORMER_USERS_PER_SHARD, Emulator, ExperimentSpec
from cloudletbench.resources.methods import METHODS, SHIFTS_WITH_UNKNOWNS, MethodFacts
from cloudletbench.resources.models import ModelSettings
from cloudletbench.resources.vision import Vision
from cloudletbench.results.runs import Point


def vision_findings(
    vision: Vision, *, task: str, shift: str, served: bool, has_source: bool = True
) -> Findings:
    """Each mistake, with its field under `vision`."""
    if not has_source:
        yield from _source_free_findings(vision, shift)
    if vision.reject_below is not None and shift not in SHIFTS_WITH_UNKNOWNS:
        yield ("rejectBelow",), f"under shift: {shift} no class is unknown; leave rejectBelow out"
    online = served or vision.protocol == "online"
    if served and vision.protocol == "heldOut":
        yield ("protocol",), "a backend adapts on the images that it serves, so the protocol is online"
    if vision.batching and not served:
        message = "it gathers users' frames, so it needs a population; on the device, set batchSize"
        yield ("batching",), message
    if served and vision.state == "reset":
        message = "a backend is not told when the domain changes, so it cannot reset; try periodicReset"
        yield ("state",), message
    if online and vision.method.resolved_parameters()["epochs"] > 1 and _can_run_online(vision):
        yield ("method", "parameters", "epochs"), "online, each image is seen once; leave epochs out"
    if online and any(dimension.name == "epochs" for dimension in vision.search_space()):
        yield ("search", "space"), "online, each image is seen once; leave epochs out of the space"
    if vision.quantisation:
        yield from _quantisation_findings(vision)
    if (name := vision.method.name) is None:
        return
    if name == "roid" and not online and (vision.method.parameters or {}).get("priorCorrection"):
        message = "held out, no image's prediction depends on the others; leave priorCorrection out"
        yield ("method", "parameters", "priorCorrection"), message
    reasons = {each: _unfit(facts, vision, task, shift, served=served) for each, facts in METHODS.items()}
    if reasons[name]:
        fitting = (
            each for each in METHODS if not reasons[each] and (has_source or not METHODS[each].needs_source)
        )
        yield ("method", "name"), f"{name} {reasons[name]}; use one of {', '.join(fitting)}"


def _unfit(facts: MethodFacts, vision: Vision, task: str, shift: str, *, served: bool) -> str | None:
    online = served or vision.protocol == "online"
    if task not in facts.tasks:
        return f"is for {' and '.join(facts.tasks)}, not {task}"
    if shift not in facts.shifts:
        return f"is for the {' and '.join(facts.shifts)} shifts, not {shift}"
    if online and not facts.online:
        return f"needs a whole domain at once, so it cannot {'serve users' if served else 'run online'}"
    if facts.only_predicts and not online:
        return "changes only the predictions of a batch and never the model, so it needs protocol: online"
    if facts.only_predicts and vision.batching and vision.batching.max_size == 1:
        return "changes only the predictions of a batch, so it needs a batching.maxSize of 2 or more"
    if vision.batch_size == 1 and (facts.compares_images or not facts.online):
        return "works on several images at once, so it needs a batchSize of 2 or more"
    if vision.quantisation and facts.changes == "weights":
        return f"needs gradients, {_NO_GRADIENTS}"
    return None


_NO_GRADIENTS = "and under compression.quantisation ONNX Runtime runs the model, which gives none"


def _quantisation_findings(vision: Vision) -> Findings:
    if vision.device != "cpu":
        yield ("device",), f"a quantised model runs on ONNX Runtime's CPU kernels, not on {vision.device}"
    if vision.method.import_ and vision.method.changes == "weights":
        message = f"{vision.method.label} may need gradients, {_NO_GRADIENTS}"
        yield ("method", "import"), f"{message}; if it needs none, say so with method.gradients: false"
    if vision.model_family == "transformers":
        yield ("compression", "quantisation"), "DETR cannot be quantised; take another detector"


def stream_findings(vision: Vision, orders: Mapping[str, str], transition: str | None) -> Findings:
    """On the device: of what a TraceSet asks of its streams, and would be lost. `orders` are by target."""
    if vision.protocol != "online":
        asked = [f"stream: {order} of {name}" for name, order in orders.items() if order != "shuffled"]
        if asked := [f"transition: {transition}"] * bool(transition) + asked:
            remedy = "set protocol: online, or leave it out of the TraceSet"
            yield ("protocol",), f"held out there is no stream, so {asked[0]} would do nothing; {remedy}"
    elif transition and vision.state == "reset":
        yield ("state",), f"under transition: {transition} no moment parts the domains, so it cannot reset"


_NO_SOURCE = "and the TraceSet has no sources"


def untrained_model_findings(settings: ModelSettings) -> Findings:
    """Of a model that there are no source images for."""
    if not settings.knows_its_classes:
        remedy = "name a pretrained model, such as resnet18, or give weights with their classes"
        yield ("model",), f"{settings.model} would have to be trained, {_NO_SOURCE}; {remedy}"
    if settings.training and settings.asks_for_training:
        yield ("training",), f"training needs source images, {_NO_SOURCE}; leave training out"
    if (pruning := settings.pruning) and not (pruning.fine_tune and pruning.fine_tune.epochs == 0):
        message = f"a pruned model is fine-tuned, {_NO_SOURCE}; give some, or fineTune: {{epochs: 0}}"
        yield ("compression", "pruning"), message
    if settings.quantisation and settings.quantisation.asks_for_calibration:
        message = f"static ranges are calibrated on source images, {_NO_SOURCE}; give some, or mode: dynamic"
        yield ("compression", "quantisation"), message


def _source_free_findings(vision: Vision, shift: str) -> Findings:
    """Of what asks for source images, where there are none."""
    yield from untrained_model_findings(vision)
    if (name := vision.method.name) and METHODS[name].needs_source:
        yield ("method", "name"), f"{name} learns from source images too, {_NO_SOURCE}"
    if vision.search_space():
        yield ("search",), f"a search runs on corrupted source images, {_NO_SOURCE}"
    if shift in SHIFTS_WITH_UNKNOWNS and vision.reject_below is None:
        message = f"the threshold for unknown classes is chosen on source images, {_NO_SOURCE}"
        yield ("rejectBelow",), f"{message}; give rejectBelow"


def _can_run_online(vision: Vision) -> bool:
    return vision.method.name is None or METHODS[vision.method.name].online


WEIGHTS_PATH: FieldPath = ("backend", "vision", "weights", "path")


def cluster_weights_findings(vision: Vision | None) -> Findings:
    if vision and vision.weights and (path := vision.weights.path) and not path.startswith("/"):
        advice = "give a url, a hub file, or an absolute path in vision.image"
        yield WEIGHTS_PATH, f"a cluster cannot read weights on your machine; {advice}"


def missing_weights(setup: Setup, folder: Path) -> dict[str, bool]:
    """What to say of each file that is not here, and whether an image could hold it."""
    has_domains = any(trace_set.spec.domains for trace_set in setup.trace_sets.values())
    points = application_points(setup) if has_domains else ()
    chosen = (point.backend.vision and point.backend.vision.weights for point in points)
    paths = [weights.path for weights in chosen if weights and weights.path]
    return {
        f"there is no file {file}": path.startswith("/")
        for path in paths
        if not (file := folder / Path(path).expanduser()).is_file()
    }


def served_findings(point: Point, task: str) -> Findings:
    """For a point whose TraceSet has domains."""
    population = point.require_population()
    for group in population.resolved_groups():
        if not group.model.stream:
            message = f"domains are no task to work through, so group {group.name} needs model: stream"
            yield ("population",), message
        if task == "action" and group.camera and group.camera.resolution:
            message = "a clip travels as one tall image, which has no resolution; set the domains' imageSize"
            yield ("population",), message
    if (poisson := population.arrival.poisson) and poisson.session is None:
        message = "users who came after the last domain would send nothing; give the arrivals a session"
        yield ("population",), message
    if point.backend.app == "vision" and point.backend.restart == "onChange":
        yield ("backend", "restart"), "what the model learnt in one run would carry over; leave restart out"


_REMEDY = "leave it out, or give a population"


def device_findings(spec: ExperimentSpec) -> Findings:
    if spec.population is not None:
        return
    if spec.backend.app != "vision":
        yield ("population",), "name a UserPopulation; only app: vision runs without one, on the device"
        return
    emulator = [] if spec.emulator == Emulator(users_per_shard=FORMER_USERS_PER_SHARD) else ["emulator"]
    for name in _changed(spec, "duration", "objective", "capacity", *emulator):
        yield (name,), f"{name} is about users, and on the device there are none; {_REMEDY}"
    if spec.shaping not in ("auto", "none"):
        yield ("shaping",), f"on the device there is no link to shape; {_REMEDY}"
    yield from device_backend_findings(spec.backend)


def device_backend_findings(backend: Backend) -> Findings:
    """Of a backend that has no users."""
    if backend.app != "vision":
        yield ("backend",), "only app: vision runs without a population"
        return
    for name in _changed(backend, "instances", "warmup", "restart"):
        yield ("backend", name), f"{name} is about serving users, and on the device there are none; {_REMEDY}"
    pools = backend.resolved_pools()
    if backend.has_own_applications:
        yield ("backend", "pools"), f"a pool's own application is for serving users; {_REMEDY}"
    elif len(pools) > 1:
        message = "a run uses one device, so give one pool; to compare devices, sweep backend.nodeSelector"
        yield ("backend", "pools"), message
    where: FieldPath = ("backend", "pools", 0) if backend.pools else ("backend",)
    if (pools[0].replicas or 1) > 1:
        yield (*where, "replicas"), "a run uses one device; for more runs, set repetitions"
    if pools[0].competing_load and pools[0].competing_load.workers:
        yield (*where, "competingLoad"), f"competingLoad runs only beside a served backend; {_REMEDY}"


def _changed(spec: Spec, *names: str) -> list[str]:
    """A results folder's manifests spell the defaults out, and can be run again."""
    return [name for name in names if getattr(spec, name) != type(spec).model_fields[name].default]
