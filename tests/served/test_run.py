import pytest

from cloudletbench.errors import InputError
from cloudletbench.plan.checks import check_setup
from cloudletbench.plan.setup import Setup
from tests.local.lab import InProcessLab, Lab

DAY = {"name": "day", "synthetic": {"look": "day", "images": 400}}
HAZE = {"name": "haze", "synthetic": {"look": "haze", "images": 300, "seed": 3}}
DOMAINS = {"task": "classification", "sources": [DAY], "targets": [HAZE], "period": "3s", "fps": 10}


def test_a_model_that_adapts_while_it_serves_gets_more_right(tmp_path, monkeypatch):
    lab = InProcessLab(tmp_path, monkeypatch).write(
        trace={"domains": DOMAINS},
        population={"users": 4, "camera": {"jpegQuality": 90}},
        backend={"app": "vision", "warmup": "0s", "vision": {"batchSize": 16}},
        objective={"flawless": "5s", "percentile": 50},
        sweep={"axes": [{"path": "backend.vision.method.name", "values": ["sourceOnly", "bnStatistics"]}]},
    )
    result = lab.run()

    assert result.summary["phase"] == "Complete"
    fixed, adapting = (point["served"] for point in result.summary["points"])
    assert adapting["accuracy"] > fixed["accuracy"] + 0.2
    assert [domain["name"] for domain in adapting["domains"]] == ["haze"]
    assert adapting["planned"] == pytest.approx(4 * 3 * 10, abs=4)
    [one], [other] = fixed["instances"], adapting["instances"]
    assert one["model"]["digest"] == other["model"]["digest"]
    assert (other["method"]["name"], other["device"]["kind"]) == ("bnStatistics", "cpu")


@pytest.mark.parametrize(
    ("population", "backend", "message"),
    [
        ({"model": {"stoic": {}}}, {}, "group default needs model: stream"),
        ({"arrival": {"poisson": {"interval": "1s"}}}, {}, "give the arrivals a session"),
        ({}, {"restart": "onChange"}, "what the model learnt in one run would carry over"),
        ({}, {"vision": {"state": "reset"}}, "not told when the domain changes"),
    ],
)
def test_what_cannot_be_served_is_refused(tmp_path, population, backend, message):
    Lab(tmp_path).write(
        trace={"domains": DOMAINS}, population=population, backend={"app": "vision", **backend}
    )
    with pytest.raises(InputError, match=message):
        check_setup(Setup.from_yaml((tmp_path / "lab.yaml").read_bytes()), where="local")
