import numpy as np
import pytest
import yaml
from scipy import stats
from typer.testing import CliRunner

from cloudletbench.errors import InputError
from cloudletbench.resources.population import UserPopulation
from cloudletbench.users.fitting import Observations, Participant, fit_timing, log_density, read_participants
from cloudletbench.users.timing import shipped_timing
from cloudletbench_cli.commands.users import app

HEADER = "run_id,ttf,exec_time,neuroticism\n"


def fitted(file, *options):
    result = CliRunner().invoke(app, ["fit", str(file), *options], catch_exceptions=False)
    return UserPopulation.parse(yaml.safe_load(result.stdout)).spec.model.human.timing


def numbers(timing):
    times = (time for level in timing.levels for time in (level.low, level.high))
    return [timing.high_share, *timing.edges, *(value for time in times for _, value in time)]


def test_the_shipped_parameters_are_what_the_command_derives(real_data):
    timing = fitted(real_data / "timing" / "model_exec_times.csv")
    assert numbers(timing) == pytest.approx(numbers(shipped_timing()), abs=0.005)


def test_known_parameters_are_found_again(tmp_path):
    random, rows = np.random.default_rng(1), []
    for person in range(4):
        delays = random.permutation([1, 3] * 1000)
        mu = 2 + np.roll(delays, 1) + 4 * (person == 0)
        work = random.normal(mu, 0.5) + random.exponential(2, len(mu))
        rows += [
            f"{person},{delay},{time},{0.9 if person == 0 else 0.1}\n"
            for delay, time in zip(delays, work, strict=True)
        ]
    (tmp_path / "steps.csv").write_text(HEADER + "".join(rows))
    timing = fitted(tmp_path / "steps.csv", "--levels", "3", "--memory", "1")
    assert numbers(timing) == pytest.approx(
        [0.25, 1, *(value for mu in (3, 7, 5, 9) for value in (mu, 0.5, 2))], abs=0.15
    )


def test_a_delay_predicts_the_next_step_and_the_first_fills_the_memory():
    steps = Observations.of([Participant(None, [10, 20, 30], [1, 4, 9])], memory=2, decay=np.log(2))
    assert (steps.work.tolist(), steps.rolling_delay.tolist()) == ([20, 30], pytest.approx([1, 3]))


def test_the_density_agrees_with_scipys():
    times = np.array([0.0, 1, 5, 60])
    assert log_density(times, 3, 0.5, 2) == pytest.approx(stats.exponnorm.logpdf(times, 4, 3, 0.5))


def test_too_few_steps_for_a_level_are_refused():
    person = Participant(None, list(np.linspace(1, 9, 100)), list(np.linspace(1, 2, 100)))
    with pytest.raises(InputError, match="level 1 has 14 steps, and a fit needs 30; ask for fewer --levels"):
        fit_timing([person], levels=7, memory=1, decay=0)


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}é,0.5,3.25,0.75\n".encode(),
        f"{HEADER}é,0.5,3.25,0.75\n".replace("\n", "\r\n").encode("utf-16"),
        "Study 2\n\nParticipant; Exec time; TTF; Neuroticism\né; 3,25; 0,5; 0,75\n;;;\n".encode("cp1252"),
    ],
)
def test_tables_are_read_as_spreadsheets_save_them(tmp_path, content):
    (tmp_path / "steps.csv").write_bytes(content)
    assert read_participants(tmp_path / "steps.csv") == [Participant(0.75, [3.25], [0.5])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n", "no header with the columns run_id, exec_time, ttf"),
        (HEADER, "no steps"),
        (f"{HEADER}1,0.5,nan,0\n", "csv:2: exec_time is 'nan'"),
        (f"{HEADER}1,0.5,5230,0\n", "of seconds, up to an hour"),
        (f"{HEADER}1,0.5,3,7\n", "from 0 to 1"),
        (f"{HEADER}1,0,5,3,2,0\n", "6 values, but 4 columns"),
        (f"{HEADER}1,0.5,3,0\n1,0.5,3,1\n", "csv:3: 1 had a neuroticism of 0.0 before"),
    ],
)
def test_a_wrong_table_is_refused_with_its_line(tmp_path, content, message):
    (tmp_path / "steps.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_participants(tmp_path / "steps.csv")
