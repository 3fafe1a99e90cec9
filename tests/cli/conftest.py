"""The tests run the `upsweep` on the PATH, in a folder of their own."""

import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(params=["cpu", "webgpu"] if os.environ.get("UPSWEEP_WEBGPU") != "0" else ["cpu"])
def backend(request):
    return request.param


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def upsweep():
    """Runs the command, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = ["upsweep", *map(str, arguments)]
        options.setdefault("stdout", subprocess.PIPE)
        result = subprocess.run(command, stderr=subprocess.PIPE, encoding="utf-8", **options)
        assert result.returncode == status, f"{result.stdout}\n{result.stderr}"
        return result

    return run


@pytest.fixture
def refused(upsweep):
    """Runs the command, which must give one line of error and no output. Returns the line."""

    def run(*arguments, status=2, **options):
        before = sorted(Path().iterdir())
        result = upsweep(*arguments, status=status, **options)
        assert not result.stdout
        assert sorted(Path().iterdir()) == before
        (line,) = (line for line in result.stderr.splitlines() if "software adapter" not in line)
        return line

    return run


@pytest.fixture
def case_file():
    def write(cases, name="cases.json", **keys):
        Path(name).write_text(json.dumps(keys | {"cases": cases}, indent=1))
        return name

    return write
