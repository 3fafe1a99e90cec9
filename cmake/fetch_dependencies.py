"""Usage: fetch_dependencies.py PREFIX PLATFORM PACKAGE...

Unpacks conda-forge's builds of the packages into PREFIX, at the versions in dependencies.txt.
PLATFORM is conda's name for one, or "current". The packages' own dependencies are left out.
"""

import asyncio
import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

CLIENT = "py-rattler==0.30.0"  # As in pyproject.toml.
PINS = Path(__file__).resolve().with_name("dependencies.txt").read_text().splitlines()


def conda_client(folder: Path) -> Any:
    """pip's build environment has the client. A plain CMake build installs it in `folder`."""
    sys.path.append(str(folder))
    if importlib.util.find_spec("rattler") is None:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(folder)]
        subprocess.run([*install, CLIENT], check=True)
        importlib.invalidate_caches()
    return importlib.import_module("rattler")


def requirement(package: str) -> str:
    return next(line.replace(" ", " ==", 1) for line in PINS if line.startswith(f"{package} "))


async def fetch(prefix: Path, subdir: str, packages: list[str]) -> None:
    rattler = conda_client(prefix.with_name("conda-client"))
    gateway = rattler.Gateway()
    platform = rattler.Subdir.current() if subdir == "current" else rattler.Subdir(subdir)
    chosen = []
    for spec in map(requirement, packages):
        found = await gateway.query(["conda-forge"], [platform, "noarch"], [spec], recursive=False)
        builds = [build for each in found for build in each]
        if not builds:
            sys.exit(f"conda-forge has no {spec} for {platform}")
        chosen.append(max(builds, key=lambda build: (build.version, build.build_number)))
    # Said to be empty, the prefix keeps what an earlier configuration fetched.
    await rattler.install(
        chosen,
        prefix,
        platform=platform,
        installed_packages=[],
        execute_link_scripts=False,
        show_progress=False,
    )

    for path in (prefix / "conda-meta").glob("*.json"):
        package = rattler.PrefixRecord.from_path(path)
        licences = Path(package.extracted_package_dir) / "info" / "licenses"
        if licences.is_dir():
            target = prefix / "licenses" / package.name.normalized
            # Deeper ones are of parts of ONNX Runtime, of which only the headers are used.
            ignore = shutil.ignore_patterns("build-*")
            shutil.copytree(licences, target, ignore=ignore, dirs_exist_ok=True)


if __name__ == "__main__":
    asyncio.run(fetch(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
    # The client's threads may outlive its calls, and one crashes if it finds Python shut down.
    os._exit(0)
