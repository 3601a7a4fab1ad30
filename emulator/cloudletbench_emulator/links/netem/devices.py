"""The devices that hold the queues, and the filters that lead users' packets through them.

Packets between a user's ports and a backend's are diverted from the real interface, and all other traffic
is left alone. There, the sender cannot see a drop and take it for local congestion.

Each direction has a device for each block of users' netems. Where links need htb, it has one more for that,
since htb logs a kernel warning for each netem below it. An ifb hands a packet back past the filters that
diverted it, so it can be only the last device on the way:

    without htb     interface -> ifb (netem)
    with htb        interface -> veth (netem) -> interface, known by a mark -> ifb (htb)
    on loopback     egress -> ifb (netem) -> ingress -> ifb (htb)
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from cloudletbench.resources.link_conditions import WAYS, Way

SOURCE_PORTS = range(0x4000, 0x8000)
"""They lie below those that the kernel hands out."""
# Protocol, what says that it carries TCP, and where the TCP header begins.
FAMILIES = (("ip", "match ip protocol 6 0xff", 20), ("ipv6", "match ip6 protocol 6 0xff", 40))

_BIG_TCP = ("ipv6", "match ip6 protocol 0 0xff match u16 0x0600 0xffff at 40", 48)
"""Above 64 KB, IPv6 has a hop-by-hop header of 8 bytes. It is gone once tbf has cut the packet up."""
_MARKED_PRIORITY, *_FAMILY_PRIORITIES = _PRIORITIES = range(0x4000, 0x4004)
_FIRST_MARK = 0x4000
_FIRST_TABLE = 0x400
_HOOKS: dict[Way, str] = {"uplink": "egress", "downlink": "ingress"}
_DEFAULT_GSO_SEGMENTS = 65535
_VETH_MTU = 1560
"""Room for a full segment over IPv6. tbf would log a warning if its burst were less."""


def htb_device(way: Way) -> str:
    return f"cloudlet-{way.removesuffix('link')}"


def netem_device(way: Way, block: range) -> str:
    """`block` is the ports of its users."""
    return f"{htb_device(way)}{SOURCE_PORTS.index(block.start) // len(block)}"


@dataclass(frozen=True)
class Devices:
    interfaces: Sequence[str]
    backend_ports: Collection[int]
    blocks: Sequence[range]
    has_htb: bool

    def names(self, way: Way) -> list[str]:
        """In a packet's order."""
        return [netem_device(way, block) for block in self.blocks] + [htb_device(way)] * self.has_htb

    def ip_installation(self) -> list[str]:
        names = [name for way in WAYS for name in self.names(way)]
        lines = []
        if self._has_veth:
            # One end holds the uplinks and the other the downlinks.
            for block in self.blocks:
                up, down = (netem_device(way, block) for way in WAYS)
                lines.append(f"link add {up} mtu {_VETH_MTU} type veth peer name {down} mtu {_VETH_MTU}")
        lines += [
            f"link add {name} type ifb" for name in (map(htb_device, WAYS) if self._has_veth else names)
        ]
        lines += [f"link set {name} up txqueuelen 1000" for name in names]
        # With GSO, TCP sends in lumps, and recovers from loss as no phone on a real link would.
        # The kernel sets this txqueuelen itself where a CNI left it at 0, but logs that it did.
        return lines + [f"link set dev {name} gso_max_segs 1 txqueuelen 1000" for name in self.interfaces]

    def ip_removal(self) -> list[str]:
        lines = [f"link del {name}" for way in WAYS for name in self.names(way)]
        return lines + [
            f"link set dev {name} gso_max_segs {_DEFAULT_GSO_SEGMENTS}" for name in self.interfaces
        ]

    def tc_installation(self) -> list[str]:
        lines = []
        for mark, interface in enumerate(self.interfaces, _FIRST_MARK):
            lines.append(f"qdisc replace dev {interface} clsact")
            for way, hook in _HOOKS.items():
                to_netem = {block: _redirect(netem_device(way, block)) for block in self.blocks}
                if self._has_veth:
                    lines += self._return_from_veth(interface, way, mark)
                    marking = {
                        block: f"action skbedit mark {mark} {to_netem[block]}" for block in self.blocks
                    }
                    lines += self._diversion(interface, hook, way, marking)
                elif self.has_htb:
                    lines += self._diversion(interface, "egress", way, to_netem)
                    to_htb = {SOURCE_PORTS: _redirect(htb_device(way))}
                    lines += self._diversion(interface, "ingress", way, to_htb)
                else:
                    lines += self._diversion(interface, hook, way, to_netem)
        return lines

    def tc_removal(self) -> list[str]:
        return [
            f"filter del dev {interface} {hook} prio {priority}"
            for interface in self.interfaces
            for hook in _HOOKS.values()
            for priority in _PRIORITIES
        ]

    @property
    def _has_veth(self) -> bool:
        # A veth drops a packet's route, and the kernel finds none again for a loopback address.
        return self.has_htb and list(self.interfaces) != ["lo"]

    def _diversion(self, interface: str, hook: str, way: Way, actions: Mapping[range, str]) -> list[str]:
        """`actions` is what to do with a packet, by its user's port."""
        lines = []
        user_at, backend_at = (0, 2) if way == "uplink" else (2, 0)
        for priority, (protocol, is_tcp, tcp) in zip(_FAMILY_PRIORITIES, (*FAMILIES, _BIG_TCP), strict=True):
            add = f"filter add dev {interface} {hook} protocol {protocol} prio {priority}"
            # Both hooks share one space of handles.
            number = 0x20 * (hook == "egress") + 0x10 * WAYS.index(way) + _PRIORITIES.index(priority)
            table = f"{_FIRST_TABLE + number:x}:"
            lines.append(f"{add} handle {table} u32 divisor 1")
            lines += [
                f"{add} u32 ht {table} "
                f"match u16 {ports.start:#x} {0x10000 - len(ports):#x} at {tcp + user_at} {action}"
                for ports, action in actions.items()
            ]
            lines += [
                f"{add} u32 {is_tcp} match u16 {port:#x} 0xffff at {tcp + backend_at} link {table}"
                for port in sorted(self.backend_ports)
            ]
        return lines

    def _return_from_veth(self, interface: str, way: Way, mark: int) -> list[str]:
        marked = f"protocol all prio {_MARKED_PRIORITY} handle {mark} fw action skbedit"
        lines = [f"filter add dev {interface} {_HOOKS[way]} {marked} mark 0 {_redirect(htb_device(way))}"]
        for block in self.blocks:
            peer = netem_device("downlink" if way == "uplink" else "uplink", block)
            lines.append(f"qdisc replace dev {peer} clsact")
            # The veth took it for another host's, by its MAC address.
            lines.append(
                f"filter add dev {peer} ingress {marked} ptype host {_redirect(interface, _HOOKS[way])}"
            )
        return lines


def _redirect(device: str, hook: str = "egress") -> str:
    return f"action mirred {hook} redirect dev {device}"
