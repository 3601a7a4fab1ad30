"""Small Experiments, written as a user would write them."""

from cloudletbench.plan.setup import Setup
from cloudletbench.resources.base import API_VERSION
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.traceset import TraceSet


def make_setup(*, population=None, trace_sets=("turtle",), trace_spec=None, **experiment):
    spec = {"traceSet": "turtle", "population": "visitors", "backend": {"app": "lego"}, **experiment}
    people = {"users": 2, "arrival": {"window": "1s"}, **(population or {})}
    return Setup(
        _resource(Experiment, "test", spec),
        _resource(UserPopulation, "visitors", people),
        {
            name: _resource(TraceSet, name, trace_spec or {"rendered": {"task": "turtle"}})
            for name in trace_sets
        },
    )


def _resource(kind, name, spec):
    return kind.parse(
        {"apiVersion": API_VERSION, "kind": kind.__name__, "metadata": {"name": name}, "spec": spec}
    )
