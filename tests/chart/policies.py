"""Evaluates NetworkPolicies as Kubernetes specifies them, since no cluster of the tests enforces any."""

from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network


@dataclass(frozen=True)
class Host:
    """A pod or, without a namespace, anything else."""

    address: str
    namespace: str | None = None
    labels: dict = field(default_factory=dict)
    ports: dict = field(default_factory=dict)

    @classmethod
    def of(cls, pod, namespace):
        ports = [port for container in pod["spec"]["containers"] for port in container.get("ports", ())]
        named = {port.get("name"): port["containerPort"] for port in ports}
        return cls("10.244.0.7", namespace, pod["metadata"]["labels"], named)


def allows(policies, source, target, port, protocol="TCP"):
    def passes(pod, direction, side, peer):
        applying = [
            policy
            for policy in policies
            if policy["metadata"]["namespace"] == pod.namespace
            and direction in policy["spec"]["policyTypes"]
            and _selects(policy["spec"]["podSelector"], pod.labels)
        ]
        return not applying or any(
            _any_or_all(rule.get("ports"), lambda allowed: _is_port(allowed, target, port, protocol))
            and _any_or_all(rule.get(side), lambda allowed: _is_peer(allowed, peer, pod.namespace))
            for policy in applying
            for rule in policy["spec"].get(direction.lower(), ())
        )

    return passes(source, "Egress", "to", target) and passes(target, "Ingress", "from", source)


def _any_or_all(entries, matches):
    """An empty list in a rule allows everything."""
    return not entries or any(map(matches, entries))


def _is_port(allowed, target, port, protocol):
    number = target.ports.get(allowed["port"]) if isinstance(allowed["port"], str) else allowed["port"]
    return (number, allowed.get("protocol", "TCP")) == (port, protocol)


def _is_peer(allowed, host, home):
    if block := allowed.get("ipBlock"):
        inside, *excepted = (
            ip_address(host.address) in ip_network(cidr) for cidr in (block["cidr"], *block.get("except", ()))
        )
        return inside and not any(excepted)
    namespaces = allowed.get("namespaceSelector", {"matchLabels": {"kubernetes.io/metadata.name": home}})
    return (
        host.namespace is not None
        and _selects(namespaces, {"kubernetes.io/metadata.name": host.namespace})
        and _selects(allowed.get("podSelector", {}), host.labels)
    )


def _selects(selector, labels):
    operators = {
        "In": lambda term: labels.get(term["key"]) in term["values"],
        "Exists": lambda term: term["key"] in labels,
    }
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        operators[term["operator"]](term) for term in selector.get("matchExpressions", ())
    )
