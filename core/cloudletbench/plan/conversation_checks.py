"""Whether a point's users, trace, protocol and objective agree on holding conversations."""

from cloudletbench.errors import InputError
from cloudletbench.plan.setup import Findings
from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.results.runs import Point

_PROTOCOL = ("backend", "protocol")


def conversation_findings(spec: ExperimentSpec, point: Point, trace_set: TraceSetSpec) -> Findings:
    """What the manifests alone show, each with the Experiment's field."""
    protocol, name = point.backend.effective_protocol, point.trace_set
    asks = bool(protocol.http and protocol.http.template and protocol.http.template.asks)
    if trace_set.conversations is None:
        remedy = f"TraceSet {name} has no conversations; their `camera` takes a recording"
        if protocol.openai or asks:
            yield (
                _PROTOCOL,
                f"{'openai' if protocol.openai else 'this template'} carries questions, but {remedy}",
            )
        elif group := next((group for group in point.groups if group.model.conversation), None):
            yield ("population",), f"the users of group {group.name} hold conversations, but {remedy}"
        elif not protocol.generates:
            yield from _unused_bounds(spec)
        return
    if not (protocol.openai or protocol.http) or point.backend.app or point.on_device:
        needs = "a population, and a backend with protocol.openai or protocol.http"
        yield ("backend",), f"the conversations of TraceSet {name} need {needs}"
    elif protocol.http and protocol.http.template and not asks:
        yield _PROTOCOL, "for conversations, the template has $(MESSAGES) or $(QUESTION), and no image"
    if protocol.feedback:
        yield (*_PROTOCOL, "feedback"), "a conversation has no steps to give feedback on; leave it out"
    if point.backend.tap:
        yield ("backend", "tap"), "a tap stamps frames, and cannot stamp questions; leave it out"
    for group in point.groups:
        if not group.model.conversation:
            message = f"TraceSet {name} has conversations, so group {group.name} needs model.conversation"
            yield ("population",), message
    accuracy = spec.accuracy
    if accuracy and accuracy.boxes:
        yield ("accuracy",), "the replies in a conversation are scored as text, a label or a number"
    elif accuracy and accuracy.needs_reference and trace_set.conversations.camera:
        message = "each question carries another frame, so no reference holds; use against: labels"
        yield ("accuracy",), message


def _unused_bounds(spec: ExperimentSpec) -> Findings:
    for name in sorted(spec.effective_objective.written().keys() & {"firstToken", "betweenTokens"}):
        remedy = "set protocol.openai or protocol.http.stream, or bound whole replies with flawless"
        yield ("objective", name), f"it reaches nobody, since no reply comes in parts; {remedy}"


def check_conversations(point: Point, trace: TraceInfo) -> None:
    """What only the trace itself shows. Raises InputError."""
    if (info := trace.conversations) is None:
        return
    protocol, name = point.backend.effective_protocol, f"TraceSet {point.trace_set}"
    transcribes = protocol.transcribes(only_speech=info.only_speech)
    if transcribes and not info.only_speech:
        raise InputError(f"api: transcriptions takes one audio file a turn, but {name} has other turns")
    if transcribes and info.camera_frames:
        raise InputError(f"a transcription cannot carry the camera's frames of {name}; set openai.api: chat")
    if (http := protocol.http) and not transcribes:
        if http.stream is None:
            raise InputError(
                f"{name} has conversations, so protocol.http.stream must say where a reply's text is"
            )
        if http.multipart:
            raise InputError(f"multipart takes one audio file a turn, but {name} has other turns")
        has_media = info.speech_turns or info.image_turns or info.camera_frames
        if has_media and http.template and "$(MESSAGES)" not in http.template.body:
            raise InputError(f"$(QUESTION) would leave out the images and speech of {name}; use $(MESSAGES)")
    for group in point.groups:
        if group.model.conversation and group.model.conversation.speech_chunk and not info.speech_turns:
            raise InputError(f"speechChunk of group {group.name} reaches nobody, since {name} has no speech")
        if group.camera and group.camera.resolved() and not info.camera_frames:
            raise InputError(f"camera of group {group.name} reaches nobody, since {name} has no camera")
