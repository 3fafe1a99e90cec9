"""examples/cmake, built in each of its ways."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

TOOLS = Path(sys.prefix) / "bin"


@pytest.fixture
def check_example(run, root, driver):
    def check(build, *options, **variables):
        run("cmake", "-S", root / "examples/cmake", "-B", build, *options, **variables)
        run("cmake", "--build", build, "--parallel", os.cpu_count(), **variables)
        assert "offsets: 0 3 3 7\nrefused: CumSum: axis 1" in run(build / "row_offsets")
        assert "(software)\noffsets: 0 3 3 7\n" in run(build / "row_offsets", **driver)

    return check


@pytest.fixture(params=["install", "cpack"])
def prefix(request, run, root, tmp_path):
    """What ./dev built, moved from where it was installed or packed."""
    build, first = root / "build/dev", tmp_path / "first"
    if request.param == "install":
        run(TOOLS / "cmake", "--install", build, "--prefix", first / "upsweep")
    else:
        run(TOOLS / "cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
        shutil.unpack_archive(*tmp_path.glob("upsweep-*.tar.gz"), first, filter="tar")
    (folder,) = first.iterdir()
    return folder.rename(tmp_path / "second place")


def test_find_package(prefix, run, tmp_path, check_example, check_self_contained):
    check_self_contained(prefix)
    check_example(tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "[1 3]" in run(prefix / "bin/upsweep", "run", "CumSum", "[1,2]")

    # An instance of a template is hidden unless it is marked too.
    exported = run(TOOLS / "nm", "--dynamic", "--demangle", *prefix.glob("lib*/libupsweep.so"))
    assert "scratch_bytes<upsweep::ScanOptions>" in exported and "upsweep::cpu::" not in exported

    (plugin,) = prefix.glob("lib*/libupsweep_onnxruntime.so")
    script = f"""import onnxruntime as ort
ort.register_execution_provider_library("upsweep", {str(plugin)!r})
print([device.ep_name for device in ort.get_ep_devices()])"""
    assert "UpsweepExecutionProvider" in run(sys.executable, "-c", script)


@pytest.mark.parametrize("way", ["add_subdirectory", "FetchContent"])
def test_as_part_of_a_project(root, check_example, way):
    """With ./dev's compiler, flags and depth of build folder, ccache has every object."""
    presets = json.loads((root / "CMakePresets.json").read_text())["configurePresets"]
    (flags,) = (preset["cacheVariables"] for preset in presets if preset["name"] == "dev")
    options = {
        "add_subdirectory": {"UPSWEEP_FOLDER": root},
        "FetchContent": {"UPSWEEP_REPOSITORY": root, "FETCHCONTENT_SOURCE_DIR_UPSWEEP": root},
    }[way]
    options |= flags | {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_COMPILER": TOOLS / "g++",
        "CMAKE_PREFIX_PATH": sys.prefix,
    }
    with tempfile.TemporaryDirectory(dir=root / "build") as build:
        definitions = (f"-D{name}={value}" for name, value in options.items())
        check_example(Path(build), "-GNinja", *definitions, PATH=os.environ["PATH"])


def test_a_project_with_no_libraries_fetches_them(run, root, tmp_path):
    """It only configures. The wheel's test compiles with fetched libraries."""
    run("cmake", "-S", root / "examples/cmake", "-B", tmp_path, f"-DUPSWEEP_FOLDER={root}")
    assert (tmp_path / "upsweep/dependencies/native/lib/libwgpu_native.so").exists()
