"""pip, from the last commit. This is the one place where the library is compiled anew."""

import re
import sys

import pytest

OLDEST_RUNTIME = "onnxruntime==1.24.1"


@pytest.fixture(scope="module")
def venv(tmp_path_factory, run, root):
    folder = tmp_path_factory.mktemp("pip")
    run(sys.executable, "-m", "venv", folder / "venv")
    # These tests are about what is packed, so it is compiled unoptimised and for this CPU alone.
    # The launcher's flags come last, and outrank the levels that single targets ask for.
    launcher = folder / "launcher"
    launcher.write_text('#!/bin/sh\nexec "$@" -O0 -march=native -DHWY_COMPILE_ONLY_STATIC\n')
    launcher.chmod(0o755)
    quick = f"--config-settings=cmake.define.CMAKE_CXX_COMPILER_LAUNCHER={launcher}"
    wheel = run(root / "dev", "wheel", quick, f"git+{root.as_uri()}").splitlines()[-1]
    assert "-cp312-abi3-manylinux_2_28_" in wheel
    run(folder / "venv/bin/pip", "install", "--only-binary", ":all:", wheel)
    return folder / "venv"


def test_it_holds_all_that_it_needs(venv, run, check_self_contained):
    (package,) = venv.glob("lib/*/site-packages/upsweep")
    check_self_contained(package)
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
    assert (package / "share/doc/upsweep/licenses/wgpu-native").is_dir()


def test_the_package(venv, run, root, driver):
    python = venv / "bin/python"
    assert run(python, root / "examples/python/top_p.py").endswith("total: 0.75\n")
    script = "import upsweep; print(upsweep.cumsum([1, 2, 3], device='webgpu'))"
    assert run(python, "-c", script, **driver).endswith("[1 3 6]\n")
    script = (
        "import upsweep, importlib.metadata as m; print(upsweep.__version__, m.version('upsweep'))"
    )
    library, distribution = run(python, "-c", script).split()
    assert library == distribution


def test_the_readme(venv, run, root):
    """Its examples that need no other library."""
    blocks = re.findall(
        r"```python\n(import upsweep\n.*?)```", (root / "README.md").read_text(), re.S
    )
    assert blocks
    for block in blocks:
        run(venv / "bin/python", "-c", block, PATH=venv / "bin")


@pytest.mark.parametrize("backend", ["cpu", "webgpu"])
def test_the_command(venv, run, driver, backend):
    command = [venv / "bin/upsweep", "run", "CumSum", "[1,2,3]", "--backend", backend]
    assert "[1 3 6]" in run(*command, **(driver if backend == "webgpu" else {}))


def test_the_plugin_in_the_oldest_runtime(venv, run, root):
    run(venv / "bin/pip", "install", OLDEST_RUNTIME, "onnx", "pytest")
    tests = [root / "tests/onnxruntime" / name for name in ("test_nodes.py", "test_scan_nodes.py")]
    run(venv / "bin/pytest", "-q", "-p", "no:cacheprovider", *tests)
