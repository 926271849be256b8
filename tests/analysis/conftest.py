import pytest

from tomak.cli import main


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command with no terminal attached. Gives its output, or its error message if it must fail."""
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("TERM", "xterm-256color")

    def run(*arguments, fails=False):
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        out, error = capsys.readouterr()
        assert bool(exit.value.code) == fails, error
        return error if fails else out

    return run
