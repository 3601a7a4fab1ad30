"""Throughput logs, in the layouts of public data sets and of iperf, with figures of our own."""

import json

import pytest

from cloudletbench.errors import InputError
from cloudletbench.links.mahimahi import DeliveryTrace
from cloudletbench.links.trace_files import TraceFile
from cloudletbench.plan.link_traces import pin_link_traces
from cloudletbench.resources.link import LinkTrace
from cloudletbench.results import layout
from cloudletbench.results.files import ResultsFolder
from tests.plan.setups import make_setup
from tests.simulation.support import JPEG, blank_trace, footprint_of, frames_in, simulate


def read(text, way="uplink", path="drive.log", **settings):
    file, source = TraceFile(text.encode(), path), LinkTrace.parse({"path": path, **settings}).source(way)
    file.check(source)
    return file.read(source)


def megabits(trace, seconds):
    """What it carries in each of its first seconds."""
    return [(trace.bytes_before(at + 1) - trace.bytes_before(at)) * 8e-6 for at in range(seconds)]


UCC = """\
Timestamp,Longitude,Latitude,Speed,Operatorname,CellID,NetworkMode,RSRP,RSSI,DL_bitrate,UL_bitrate,State
2019.12.14_23.59.58,-8.5,51.8,4,A,2,LTE,-119,-,20000,1000,D
2019.12.14_23.59.58,-8.5,51.8,4,A,2,LTE,-119,-,20000,3000,D
2019.12.14_23.59.59,-8.5,51.8,4,A,2,LTE,-119,-,0,0,I
2019.12.15_00.00.01,-8.5,51.8,4,A,2,5G,-119,-94,5000,500,D
"""
LUMOS = """\
run_num,seq_num,abstractSignalStr,movingSpeed,nrStatus,lte_rsrp,nr_ssRsrp,Throughput,mobility_mode,tower_id
1,1.0,2,0.09,NOT_RESTRICTED,-94,,2.0,driving,16.0
1,2.0,2,0.87,CONNECTED,-94,-101.0,0.0,driving,16.0
1,3.0,2,2.22,CONNECTED,-95,-99.0,0.0,driving,16.0
1,4.0,2,3.18,CONNECTED,-95,-99.0,0.5,driving,16.0
"""
# Bytes and milliseconds since the row before. Norway's first time is in seconds, Ghent's in milliseconds.
NORWAY = """\
1285000001 801000 59.85 10.78 250000 1000
1285000003 803000 59.85 10.78 0 2000
1285000004 804000 59.85 10.78 62500 1000
"""
GHENT = """\
1453000000500 500 51.03 3.72 125000 500
1453000001000 1000 51.03 3.72 125000 500
1453000003000 3000 51.03 3.72 0 2000
1453000004000 4000 51.03 3.72 62500 1000
"""
PENSIEVE = "0.0\t2.0\n0.5\t2.0\n2.5\t0.0\n3.0\t0.5\n3.5\t0.5\n"
IPERF = """\
Connecting to host 192.0.2.1, port 5201
[  5] local 192.0.2.2 port 54868 connected to 192.0.2.1 port 5201
[ ID] Interval           Transfer     Bitrate         Retr  Cwnd
[  5]   0.00-1.00   sec  1.00 MBytes  8.39 Mbits/sec    0   1.12 MBytes       (omitted)
[  5]   0.00-1.00   sec   244 KBytes  2.00 Mbits/sec    1   1.12 MBytes
[  5]   1.00-3.00   sec  0.00 Bytes  0.00 bits/sec    0   1.41 KBytes
[  5]   3.00-4.00   sec  61.0 KBytes   500 Kbits/sec    0   1.12 MBytes
- - - - - - - - - - - - - - - - - - - - - - - - -
[ ID] Interval           Transfer     Bitrate         Retr
[  5]   0.00-4.00   sec   305 KBytes   625 Kbits/sec    1             sender
[  5]   0.00-4.00   sec   305 KBytes   625 Kbits/sec                  receiver
"""
IPERF_2 = """\
[ ID] Interval       Transfer     Bandwidth
[  1] 0.0000-1.0000 sec   122 KBytes  1.00 Mbits/sec
[  2] 0.0000-1.0000 sec   122 KBytes  1.00 Mbits/sec
[SUM] 0.0000-1.0000 sec   244 KBytes  2.00 Mbits/sec
[SUM] 1.0000-3.0000 sec  0.000 Bytes  0.000 bits/sec
[SUM] 3.0000-4.0000 sec  61.0 KBytes   500 Kbits/sec
[SUM] 0.0000-4.0800 sec   305 KBytes   612 Kbits/sec
"""
UDP_BOTH_WAYS = """\
[ ID][Role] Interval           Transfer     Bitrate         Jitter    Lost/Total Datagrams
[  5][TX-C]   0.00-1.00   sec   992 KBytes  8.13 Mbits/sec            31
[  7][RX-C]   0.00-1.00   sec   244 KBytes  2.00 Mbits/sec  0.202 ms  23/31 (74%)
"""
INTERVALS = [
    {"sum": {"start": start, "end": end, "bits_per_second": rate, "omitted": False}}
    for start, end, rate in ((0, 1, 2e6), (1, 3, 0), (3, 4, 5e5))
]
EVENTS = [{"event": "start", "data": {}}, *({"event": "interval", "data": each} for each in INTERVALS)]
MBIT = {"unit": "Mbit"}

SAME_LOG = {
    "UCC": (UCC, {}),
    "Lumos5G": (LUMOS, {**MBIT, "interval": "1s"}),
    "Norway": (NORWAY, {}),
    "Ghent": (GHENT, {}),
    "Pensieve": (PENSIEVE, {**MBIT, "stampedAt": "end"}),
    "NYU-METS": ("2,Mbits/sec\n0,bits/sec\n0,bits/sec\n500,Kbits/sec\n", {}),
    "iperf3": (IPERF, {}),
    "iperf3 --json": (json.dumps({"start": {}, "intervals": INTERVALS}, indent=1), {}),
    "iperf3 --json-stream": ("\n".join(map(json.dumps, EVENTS)), {}),
    "iperf 2": (IPERF_2, {}),
    "one number a line": ("2\n0\n0\n0.5\n", MBIT),
    "a comma after each number": ("2,\n0,\n0,\n0.5,\n", MBIT),
    "a rate left out": ("0\t2\n1\t0\n2\t\n3\t0.5\n", {**MBIT, "stampedAt": "start"}),
    "numpy": ("# throughput_mbps\n2.0e+00\n0.0e+00\n0.0e+00\n5.0e-01\n", {}),
    "half seconds": ("250\n250\n0\n0\n0\n0\n62.5\n62.5\n", {"unit": "kB/s", "interval": "500ms"}),
    "gaps": ("rate (Mbit/s)\nNaN\n2\n0\nNaN\n0.5\n", {}),
    "even pairs": ("0.0\t2\n1.0\t0\n2.0\t0\n3.0\t0.5\n", MBIT),
    "uneven pairs": ("0 2\n1 0\n3 0.5\n", {**MBIT, "stampedAt": "start"}),
    "uneven times": ("time,throughput_mbps\n0,2\n1,0\n3,0.5\n", {}),
    "spreadsheet": ("Drive test\r\n\r\nTime (s);Upload (Mbit/s)\r\n0;2,0\r\n1;0\r\n3;0,5\r\n;\r\n", {}),
    "row of units": ("time_s,cell,throughput\ns,-,[kbit/s]\n0,a,2000\n1,a,0\n3,b,500\n", {}),
    "Unix time": ("ts,bw_bps\n1700000000000,2e6\n1700000001000,0\n1700000003000,5e5\n", {}),
    "milliseconds": ("time,kbps\n0,2000\n1000,0\n3000,500\n", {"timeUnit": "ms"}),
    "midnight": ("time,Mbps\n23:59:59,2\n00:00:00,0\n00:00:02,0.5\n", {}),
    "a column": ("t,lte_mbps,wifi_mbps\n0,9,2\n1,9,0\n3,9,0.5\n", {"column": "wifi_mbps"}),
}


@pytest.mark.parametrize(("text", "settings"), SAME_LOG.values(), ids=SAME_LOG)
def test_every_layout_gives_the_same_link_which_loops(text, settings):
    assert megabits(read(text, **settings), 5) == pytest.approx([2, 0, 0, 0.5, 2])


def test_an_interval_says_that_rising_numbers_are_rates():
    assert megabits(read("1,\n2,\n3,\n", interval="1s", **MBIT), 3) == pytest.approx([1, 2, 3])


def test_each_direction_takes_its_own_rates():
    assert megabits(read(UCC, "downlink"), 4) == pytest.approx([20, 0, 0, 5])
    assert read(UDP_BOTH_WAYS, "downlink").mean_rate == 2e6
    assert read(UDP_BOTH_WAYS, "uplink", column="downlink").mean_rate == 2e6


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("2.02\n1.98\n", {}, r"omits their unit: set trace\.unit"),
        ("throughput\n1\n2\n3\n", {}, r"rates or a Mahimahi.*trace\.unit"),
        ("1000\n2000\n5000\n", {}, r"rates or a Mahimahi.*trace\.unit"),
        ("6\n12\n18\n", {"path": "drive.csv"}, r"rates or a Mahimahi.*trace\.unit"),
        ("time,rate (mb/s)\n0,2\n", {}, r":2: mb/s could mean bits or bytes; set trace\.unit"),
        ("time,rate_kbps\n0,2000\n", MBIT, r"another unit than Mbit"),
        ("t,lte_mbps,wifi_mbps\n0,9,2\n", {}, r"set trace\.column to one of lte_mbps, wifi_mbps"),
        ("t,download_mbps\n0,9\n", {}, r"no column is the uplink's rate; set trace\.column"),
        (LUMOS, MBIT, r"set trace\.interval"),
        ("time,kbps\n0,2000\n1000,0\n", {}, r"1000 apart.*trace\.timeUnit"),
        ("time,kbps\n45352.42708,2000\n45352.42709,0\n", {}, r"no unit; set trace\.interval"),
        (PENSIEVE, MBIT, r"uneven.*trace\.stampedAt"),
        ("\t2.5\n1\t0\n2\t0.5\n", MBIT, r":1: 2\.5 could be a time or a rate"),
        ("0 2\n1 0\n2.5\n3 1\n", MBIT, r":3: 2\.5 could be a time or a rate"),
        ("0,\n1,\n2,\n", MBIT, r"rise like times.*trace\.interval"),
        ("0,\n1,\n# lost the modem\n2,\n", MBIT, r"rise like times.*trace\.interval"),
        ("0.5\t\n1.5\t\n2.5\t\n", MBIT, r"rise like times.*trace\.interval"),
        ("time,Mbps\n0,2\n5,1\n3,1\n", {}, r":4: time goes back"),
        ("time,Mbps\n0,2\n1,-1\n", {}, r":3: '-1' is no rate"),
        ("about 2.5\n1.5\n", MBIT, r":1: 'about 2\.5' is no number"),
        ("time;bps\n0;2.020\n1;1.250.750\n", {}, r":2: '2\.020' may have decimals or thousands"),
        ("time,Mbps\n0,0\n1,0\n", {}, "never above zero"),
        ("2000000\n1000000\n", MBIT, "check the unit"),
        ("\n".join(map(str, range(6, 999, 6))), MBIT, "never fall, like a Mahimahi trace's times"),
        (GHENT, MBIT, r"trace\.unit has no effect"),
        (IPERF + IPERF, {}, ":16: a second test begins"),
        (UDP_BOTH_WAYS, {}, "a UDP sender reports what it sent"),
        ("UDP buffer size:  208 KByte (default)\n" + IPERF_2, {}, "a UDP sender reports what it sent"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused_with_its_remedy(text, settings, message):
    with pytest.raises(InputError, match=message):
        read(text, **settings)


@pytest.mark.parametrize(
    ("text", "settings", "packets_a_second"),
    [
        ("6\n12\n18\n", {}, 1000 / 6),
        ("# 24 Mbit/s\n1\n1\n", {}, 2000),
        ("6\n12\n18\n", {"path": "drive.csv", "unit": "ms"}, 1000 / 6),
    ],
)
def test_a_short_mahimahi_trace_stays_one(text, settings, packets_a_second):
    trace = read(text, **settings)
    assert isinstance(trace, DeliveryTrace)
    assert trace.mean_rate == pytest.approx(packets_a_second * 1514 * 8)


def test_bytes_are_through_before_an_outage_and_wait_for_its_end():
    log = read("1\n0\n2\n0\n", **MBIT)
    times = [log.time_to_carry(bits / 8) for bits in (5e5, 1e6, 2e6, 3e6, 3.5e6)]
    assert times == pytest.approx([0.5, 1, 2.5, 3, 4.5])


@pytest.mark.parametrize("shared", [False, True])
def test_a_simulation_plays_the_log_from_the_stored_results(tmp_path, shared):
    (tmp_path / "drive.csv").write_text("time,rate\n0,2\n2.5,0\n4,8\n60,8\n")
    link = {"uplink": {"trace": {"path": "drive.csv", **MBIT}}}
    population = {"users": 1, "arrival": {"window": "0s"}, "link": {"bottleneck": link} if shared else link}
    results = ResultsFolder(tmp_path / "out")
    pinned = pin_link_traces(
        make_setup(population=population),
        population_folder=tmp_path,
        experiment_folder=tmp_path,
        put=lambda digest, content: results.put(layout.link_trace(digest), content),
    )
    (tmp_path / "drive.csv").unlink()
    trace = blank_trace()
    simulate(results.root, footprint_of(trace), trace, population=pinned.population.spec.written())

    frames = frames_in(results.root)
    sent, uplink = frames["sent"], frames["uplinkMs"] / 1e3
    bits = 8 * (len(JPEG) + 14 * 66)
    assert uplink[sent < 2].median() == pytest.approx(bits / 2e6, rel=0.02)
    assert uplink[sent > 4.5].median() == pytest.approx(bits / 8e6, rel=0.02)
    assert 4 < (sent + uplink)[uplink.idxmax()] < 4.1
