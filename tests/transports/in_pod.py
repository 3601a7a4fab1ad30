"""Inside the guest's pod: times every protocol through netem, and prints what it sees as JSON."""

import asyncio
import contextlib
import json

import uvloop

from cloudletbench.resources.link import Link
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.exchange import Exchange, HandshakeProber
from cloudletbench_emulator.links.base import LinkedUsers, NetemLinks
from cloudletbench_emulator.links.netem.kernel import Netem
from cloudletbench_emulator.timers import RealTimers
from tests.transports import rig

# Unlike each other, so that a user who took another's link would show.
LINKS = {"uplink": {"delay": "30ms"}, "downlink": {"delay": "50ms"}}, {"delay": "1ms"}


async def use(wire, ports):
    spec, timers = rig.backend(wire), RealTimers(print)
    groups = [LinkedUsers(Link.parse(link), [user]) for user, link in zip((1, 0), LINKS, strict=True)]
    protocol = spec.effective_protocol
    netem = Netem(groups, {}, [("127.0.0.1", port) for port in ports], protocol.connections)
    netem.install()
    url, links = protocol.url("127.0.0.1", *ports), NetemLinks(netem.plan.source_ports)
    dialer, times = Dialer(urls={1: url}, backend=spec, links=links, timers=timers), []
    for _ in range(2):
        with contextlib.closing(await Exchange.open(dialer, timers, 1, shaped=True, timeout=30)) as exchange:
            # The second task's connections go round the user's ports.
            frames = [exchange.send_frame(b"frame", timeout=30) for _ in range(20 if wire == "http" else 2)]
            times += [trip.answered - trip.sent for trip in await asyncio.gather(*frames)]
        await asyncio.sleep(0.15)
    handshake = await HandshakeProber(dialer, timers, 1, shaped=True).probe(timeout=30)
    packets = {f"{queue.user} {queue.way}": queue.sent_packets for queue in netem.counters()}
    netem.remove()
    return {"least": min(times), "handshake": handshake.answered - handshake.sent, "packets": packets}


async def main():
    found = {}
    with rig.real_gabriel() as gabriel_ports:
        for wire in rig.ALL_WIRES:
            async with rig.server_for(wire, gabriel_ports) as ports:
                found[wire] = await use(wire, ports)
    print(json.dumps(found))


uvloop.run(main())
