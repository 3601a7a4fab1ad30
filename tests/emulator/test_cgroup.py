import pytest

from cloudletbench import cgroup

VERSION_1 = {
    "cpu/cpu.cfs_period_us": "100000\n",
    "cpu/cpu.stat": "nr_throttled 3\nthrottled_time 2500000000\n",
}
VERSION_2 = {"cpu.max": "50000 100000\n", "cpu.stat": "usage_usec 9\nthrottled_usec 1500000\n"}


@pytest.mark.parametrize(
    ("files", "limit", "throttled"),
    [
        (VERSION_2, 0.5, 1.5),
        ({"cpu.max": "max 100000\n", "cpu.stat": "throttled_usec 0\n"}, None, None),
        ({**VERSION_1, "cpu/cpu.cfs_quota_us": "200000\n"}, 2, 2.5),
        ({**VERSION_1, "cpu/cpu.cfs_quota_us": "-1\n"}, None, None),
        ({}, None, None),
        # The pod's limit did most of it, which only cpu.stat.local counts.
        ({**VERSION_2, "cpu.stat.local": "throttled_usec 9000000\n"}, 0.5, 9),
        (
            {
                **VERSION_1,
                "cpu/cpu.cfs_quota_us": "200000\n",
                "cpu/cpu.stat.local": "throttled_time 9000000000\n",
            },
            2,
            9,
        ),
    ],
)
def test_limit_and_throttling_under_both_cgroup_versions(tmp_path, files, limit, throttled):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert (cgroup.cpu_limit(tmp_path), cgroup.throttled_seconds(tmp_path)) == (limit, throttled)


@pytest.mark.parametrize(
    ("line", "top", "file"), [("0::", "", "cpu.max"), ("0::/\n3:cpu,cpuacct:", "cpu", None)]
)
@pytest.mark.parametrize(
    ("theirs", "expected"),
    [("/site/loose", 2), ("/site/tight", 0.5), ("/user/other", None), ("/user/me", None), ("/../away", None)],
)
def test_another_processs_own_limit_is_the_tightest_that_we_do_not_share(
    tmp_path, line, top, file, theirs, expected
):
    for path, cores in {"site": 2, "site/loose": 8, "site/tight": 0.5, "user": 1, "../away": 1}.items():
        (folder := tmp_path / "fs" / top / path).mkdir(parents=True)
        quota = int(cores * 1000)
        files = {file: f"{quota} 1000"} if file else {"cpu.cfs_quota_us": quota, "cpu.cfs_period_us": 1000}
        for name, content in files.items():
            (folder / name).write_text(f"{content}\n")
    for process, path in (("self", "/user/me"), ("7", theirs)):
        (tmp_path / process).mkdir()
        (tmp_path / process / "cgroup").write_text(f"{line}{path}\n")
    found = cgroup.limiting(7, tmp_path / "fs", tmp_path)
    assert (found and cgroup.cpu_limit(found)) == expected
