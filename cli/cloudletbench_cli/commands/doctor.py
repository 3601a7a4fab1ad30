"""`cloudletbench doctor`."""

import json
from typing import Annotated

import typer

from cloudletbench.errors import InputError
from cloudletbench_cli.cluster.options import Context, Namespace


def doctor(
    cluster: Annotated[bool, typer.Option("--cluster", help="Check a cluster, through kubectl.")] = False,
    namespace: Namespace = None,
    context: Context = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Say what this machine or a cluster can do, and how to mend the rest.

    On a cluster it creates a UserPopulation and, where Pod Security allows, one small pod. It removes both.

    Exit status: 1 if something that every Experiment needs is missing, or could not be checked.

    \b
    Examples:
      cloudletbench doctor
      cloudletbench doctor --cluster -n lab --json
    """
    from cloudletbench_cli.doctor.findings import conclusion, findings_table
    from cloudletbench_cli.interrupts import unwinding_on_signals
    from cloudletbench_cli.terminal import Terminal

    if not cluster and (namespace or context):
        raise InputError("--namespace and --context need --cluster")
    with unwinding_on_signals(), Terminal(stderr=True).status("Checking"):
        if cluster:
            from cloudletbench_cli.doctor.cluster import examine_cluster

            findings = examine_cluster(namespace, context)
        else:
            from cloudletbench_cli.doctor.machine import examine_machine

            findings = examine_machine()
    if as_json:
        typer.echo(json.dumps({"checks": [finding.as_json() for finding in findings]}, indent=2))
    else:
        Terminal().print(findings_table(findings), "", conclusion(findings), sep="\n")
    raise typer.Exit(0 if all(finding.answer.ok for finding in findings if finding.required) else 1)
