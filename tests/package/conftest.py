"""Run these with ./dev package. They install Upsweep as a user would, outside the environment."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = Path(sys.prefix)
LENT = ("LD_LIBRARY_PATH", "PYTHONPATH", "XDG_DATA_DIRS", "CMAKE_PREFIX_PATH", "CONDA_PREFIX")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command in an empty folder, with nothing activated. Returns what it printed."""
    folder = tmp_path_factory.mktemp("elsewhere")
    clean = {name: value for name, value in os.environ.items() if name not in LENT}
    clean["PATH"] = os.environ["UPSWEEP_USER_PATH"]

    def run(*command, **variables):
        result = subprocess.run(
            list(map(str, command)),
            cwd=folder,
            env=clean | {name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert result.returncode == 0, result.stdout[-8000:]
        return result.stdout

    return run


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    """Variables that give a program the environment's Vulkan driver, and no more of it."""
    folder = tmp_path_factory.mktemp("driver")
    for name in ("libvulkan.so.1", "libstdc++.so.6", "libgcc_s.so.1"):
        (folder / name).symlink_to(ENVIRONMENT / "lib" / name)
    (manifest,) = (ENVIRONMENT / "share/vulkan/icd.d").glob("lvp_icd*.json")
    return {"LD_LIBRARY_PATH": folder, "VK_DRIVER_FILES": manifest}


@pytest.fixture(scope="session")
def check_self_contained(run):
    """Each binary under a folder loads only what is there or on the system, by relative paths."""

    def check(folder):
        files = [path for path in folder.rglob("*") if path.is_file()]
        binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
        assert len(binaries) >= 4
        for binary in binaries:
            header = run(ENVIRONMENT / "bin/readelf", "--dynamic", binary)
            for paths in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", header):
                assert all(path.startswith("$ORIGIN") for path in paths.split(":")), binary
            assert not re.search(r"NEEDED.*/", header), binary
            loaded = run("ldd", binary)
            assert "not found" not in loaded, loaded
            for name, path in re.findall(r"(\S+) => (.+) \(0x", loaded):
                standard = re.match(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so", name)
                assert standard or Path(path).resolve().is_relative_to(folder), loaded
        for path in set(files) - set(binaries):
            for place in (ROOT, ENVIRONMENT):
                assert bytes(place) not in path.read_bytes(), path

    return check
