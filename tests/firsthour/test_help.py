"""Every command's help has examples, and they and the manual's parse against the real commands."""

import re
import shlex

import pytest
import typer

from cloudletbench_cli.main import app
from tests.support import REPOSITORY
from tests.support_cli import invoke

ROOT = typer.main.get_command(app)


def commands_below(command, path=()):
    yield path
    for name, child in getattr(command, "commands", {}).items():
        yield from commands_below(child, (*path, name))


def invocations_in(text):
    """The arguments of each line that calls the command, up to a pipe or a redirection."""
    pattern = r"(?:^ *|\| |&& )cloudletbench ([^|>#&\n]+)"
    return [shlex.split(line) for line in re.findall(pattern, text.replace("\\\n", " "), re.MULTILINE)]


def parse(arguments):
    """Without running anything. It gives the path of the command that they name."""
    command, path = ROOT, []
    while hasattr(command, "commands") and not arguments[0].startswith("-"):
        path.append(arguments[0])
        command, arguments = command.commands[arguments[0]], arguments[1:]
    if hasattr(command, "commands"):
        # Their options, such as --install-completion, act as soon as they are parsed.
        assert arguments[0] in {name for option in command.params for name in option.opts}
    else:
        command.make_context(path[-1], list(arguments))
    return tuple(path)


@pytest.mark.parametrize("path", list(commands_below(ROOT)), ids=lambda path: " ".join(path) or "root")
def test_help_has_examples_that_parse(path):
    examples = invocations_in(invoke(*path, "--help").output)

    assert any(named[: len(path)] == path for named in [parse(example) for example in examples])


@pytest.mark.parametrize("arguments", ["run a.yaml --outt b", "run", "run a.yaml --metrics-port many"])
def test_a_wrong_example_is_noticed(arguments):
    with pytest.raises(Exception, match=r"No such option|Missing|valid integer"):
        parse(arguments.split())


def test_the_manuals_commands_parse():
    pages = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]
    blocks = [
        block for page in pages for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    invocations = invocations_in("".join(blocks))

    assert len(invocations) > 30
    for arguments in invocations:
        parse(arguments)


def test_a_path_that_cannot_be_looked_at_gives_no_traceback(command):
    done = command("report", "x" * 5000)

    assert (done.status, "too long" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("typed", "offered"), [("do", ["doctor"]), ("init cap", ["capacity"]), ("trace im", ["import"])]
)
def test_the_shell_is_offered_completions(typed, offered, monkeypatch, capsys):
    monkeypatch.setenv("_CLOUDLETBENCH_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"cloudletbench {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))

    with pytest.raises(SystemExit):
        ROOT.main([], prog_name="cloudletbench")

    assert capsys.readouterr().out.split() == offered
