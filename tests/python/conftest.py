import os
import subprocess
import sys
import textwrap

import pytest

HAS_WEBGPU = os.environ.get("UPSWEEP_WEBGPU") != "0"


@pytest.fixture(params=["cpu", "webgpu"] if HAS_WEBGPU else ["cpu"])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def gpu():
    import upsweep

    if not HAS_WEBGPU:
        pytest.skip("built without WebGPU")
    return upsweep.Device.webgpu()


@pytest.fixture
def fresh_python():
    """Runs a script in a new interpreter, which must end cleanly. Returns what it printed."""

    def run(script):
        command = [sys.executable, "-W", "ignore", "-c", textwrap.dedent(script)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    return run
