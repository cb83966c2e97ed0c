import sys
from importlib.metadata import version

import pytest

from fleetup.cli import app, main

COMMANDS = ["", *(name for name in app if not name.startswith("-")), "sandbox run"]


@pytest.fixture
def fleetup(monkeypatch, capsys):
    def call(line):
        monkeypatch.setattr(sys, "argv", ["fleetup", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    return call


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_plain_help_and_the_version(fleetup, command):
    status, text = fleetup(f"{command} --help")
    assert not status
    assert text.startswith(f"Usage: fleetup {command}")
    assert text.isascii()
    assert "\x1b" not in text
    assert fleetup(f"{command} --version") == (0, f"{version('fleetup')}\n")


@pytest.mark.parametrize("line", ["rehearse local", "sandbox run -- true", "sandbox install"])
def test_without_the_extra_one_line_names_it(fleetup, monkeypatch, line):
    monkeypatch.setitem(sys.modules, "rattler", None)
    message, _ = fleetup(line)
    assert "pip install 'fleetup[sandbox]'" in message
    assert "\n" not in message


@pytest.mark.parametrize("line", ["rehearse", "rehearse local --timeout 5", "rehearse local --timeout 0s", "init"])
def test_a_wrong_call_exits_2(fleetup, line):
    assert fleetup(line)[0] == 2
