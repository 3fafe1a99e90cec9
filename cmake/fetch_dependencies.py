"""Usage: fetch_dependencies.py PREFIX PACKAGE...

Unpacks conda-forge's builds of the packages into PREFIX, at the versions in environment.yml. Their
own dependencies are left out: they need only the C and C++ runtimes, which the compiler brings.
"""

import asyncio
import importlib
import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

CLIENT = "py-rattler==0.30.*"  # As in pyproject.toml.
ENVIRONMENT = Path(__file__).resolve().parent.parent / "environment.yml"


def conda_client(folder: Path) -> Any:
    """pip's build environment has the client. A plain CMake build installs it in `folder`."""
    sys.path.append(str(folder))
    if importlib.util.find_spec("rattler") is None:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(folder)]
        subprocess.run([*install, CLIENT], check=True)
        importlib.invalidate_caches()
    return importlib.import_module("rattler")


def requirement(package: str) -> str:
    line = re.search(rf"^  - ({re.escape(package)}( [^#\n]*)?)(#|$)", ENVIRONMENT.read_text(), re.M)
    if line is None:
        sys.exit(f"{ENVIRONMENT} does not list {package}")
    return line[1].strip()


async def fetch(prefix: Path, packages: list[str]) -> None:
    rattler = conda_client(prefix.with_name("conda-client"))
    gateway, platform = rattler.Gateway(), rattler.Subdir.current()
    chosen = []
    for spec in map(requirement, packages):
        found = await gateway.query(["conda-forge"], [platform, "noarch"], [spec], recursive=False)
        builds = [build for subdir in found for build in subdir]
        if not builds:
            sys.exit(f"conda-forge has no {spec} for {platform}")
        chosen.append(max(builds, key=lambda build: (build.version, build.build_number)))
    # Said to be empty, the prefix keeps what an earlier configuration fetched.
    await rattler.install(
        chosen, prefix, installed_packages=[], execute_link_scripts=False, show_progress=False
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
    asyncio.run(fetch(Path(sys.argv[1]), sys.argv[2:]))
