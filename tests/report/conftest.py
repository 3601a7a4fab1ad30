import functools

import pytest

from cloudletbench_analysis.report.html import write_report
from cloudletbench_analysis.sources.source import read_source
from tests.report import studies


@pytest.fixture(scope="session")
def papers(tmp_path_factory):
    folder = studies.papers_study(tmp_path_factory.mktemp("papers"))
    write_report([folder], folder / "report.html")
    return folder


@pytest.fixture(scope="session")
def source(papers):
    return read_source(papers)


@pytest.fixture(scope="session")
def search(tmp_path_factory):
    """Its capacity is 3."""
    folder = tmp_path_factory.mktemp("search")
    studies.study(folder, lambda point: 0.16 * point.population.users, capacity={"maxUsers": 8, "maxRuns": 6})
    write_report([folder], folder / "report.html")
    return folder


@pytest.fixture
def command(capsys):
    return functools.partial(studies.invoke, capsys)
