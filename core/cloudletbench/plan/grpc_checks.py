"""What can be checked of protocol.grpc without its server."""

from cloudletbench.plan.setup import Findings
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.protocol import Protocol


def grpc_findings(protocol: Protocol, accuracy: Accuracy | None) -> Findings:
    if (grpc := protocol.grpc) is None or not (grpc.kserve or grpc.descriptor_set):
        return
    place = ("backend", "protocol", "grpc")
    if grpc.descriptor_set and grpc.descriptor_set.path:
        message = (
            "only the command line reads this path, and not in a sweep; give the file in Base64 as inline"
        )
        yield (*place, "descriptorSet", "path"), message
        return
    # Late, since few Experiments need protobuf.
    from cloudletbench.wire.grpc import described_method
    from cloudletbench.wire.kserve import KServeMethod, stated_input
    from cloudletbench.wire.protobuf import SchemaError

    try:
        if grpc.kserve:
            KServeMethod(protocol, accuracy, stated_input(grpc.kserve))
        else:
            described_method(protocol, accuracy)
    except SchemaError as error:
        setting, _, message = str(error).partition(": ")
        is_named = setting.startswith("protocol.") and " " not in setting
        yield (("backend", *setting.split(".")), message) if is_named else (place, str(error))
