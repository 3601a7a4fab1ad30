"""Pods that somebody else made, and the API server's way of selecting them."""


def their_pod(name, *, namespace="lab", labels=None, ready=True, phase="Running", restarts=0, **spec):
    return {
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": labels or {"app": "detector"}},
        "spec": {"nodeName": "node1", "containers": [{"name": "app"}], **spec},
        "status": {
            "phase": phase,
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [{"name": "app", "restartCount": restarts}],
        },
    }


def selected(resources, namespace, selector):
    def holds(term, labels):
        key, _, value = term.partition("=")
        return key[1:] not in labels if key.startswith("!") else labels.get(key) == value

    return [
        resource
        for resource in resources
        if namespace in (None, resource["metadata"]["namespace"])
        and all(holds(term, resource["metadata"]["labels"]) for term in selector.split(",") if term)
    ]
