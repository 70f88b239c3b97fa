"""Builds the wheel: the package, and the lodestar binary for one platform.

This is a PEP 517 backend that needs only the standard library, so that pip fetches nothing but Go's modules. The
release script calls it with a binary that it has built:

    python build_backend.py FOLDER OS/ARCH BINARY [LICENCE...]
"""

import base64
import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zipfile
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent

# A static binary runs with any C library. Go needs macOS 12.
PLATFORMS = {
    "linux/amd64": "manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


class UnsupportedOperation(Exception):  # PEP 517 prescribes the name
    """This backend does not build that."""


def version() -> str:
    """Return the version of the binary, which is that of the package."""
    source = (ROOT / "internal/app/cli/cli.go").read_text(encoding="utf-8")
    return str(re.findall(r'^const Version = "(.*)"$', source, re.MULTILINE)[0])


def write_wheel(folder: Path, tags: str, binary: Path, licences: Sequence[Path]) -> str:
    """Write a wheel for the platform tags, and return its name. The same files give the same bytes."""
    project = tomllib.loads((HERE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    stem = f"{project['name'].replace('-', '_')}-{version()}"
    info = f"{stem}.dist-info"
    metadata = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {version()}",
        f"Summary: {project['description']}",
        f"License-Expression: {project['license']}",
        *(f"License-File: {path.name}" for path in licences),
        "Classifier: Typing :: Typed",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {name}" for name in project["dependencies"]),
        "Description-Content-Type: text/markdown",
        "",
        (ROOT / "docs/python.md").read_text(encoding="utf-8"),
    ]
    wheel = ["Wheel-Version: 1.0", "Generator: lodestar", "Root-Is-Purelib: false"]
    wheel += [f"Tag: py3-none-{tag}" for tag in tags.split(".")]
    scripts = ["[console_scripts]", *(f"{name} = {entry}" for name, entry in project["scripts"].items())]

    sources = sorted([*HERE.glob("lodestar/*.py"), HERE / "lodestar/py.typed"])
    files = {f"lodestar/{path.name}": path.read_bytes() for path in sources}
    program = f"lodestar/bin/{binary.name}"
    files[program] = binary.read_bytes()
    files |= {f"{info}/licenses/{path.name}": path.read_bytes() for path in licences}
    for name, lines in {"METADATA": metadata, "WHEEL": wheel, "entry_points.txt": scripts}.items():
        files[f"{info}/{name}"] = "".join(line + "\n" for line in lines).encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    wheel_name = f"{stem}-py3-none-{tags}.whl"
    with zipfile.ZipFile(folder / wheel_name, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the mode counts
            entry.external_attr = (0o100755 if name == program else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel_name


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    """Build the binary with Go, and the wheel for this machine."""
    go = shutil.which("go")
    if go is None:
        raise SystemExit(
            "Building Lodestar from source needs Go 1.26 or later on the PATH. A release's wheel does not."
        )
    target = "/".join(subprocess.check_output([go, "env", "GOOS", "GOARCH"], cwd=ROOT, text=True).split())
    with tempfile.TemporaryDirectory() as stage:
        command = [go, "build", "-trimpath", "-ldflags=-s", "-o", stage + os.sep, "./cmd/lodestar"]
        subprocess.run(command, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
        (binary,) = Path(stage).iterdir()
        return write_wheel(Path(wheel_directory), PLATFORMS.get(target) or _own_tag(), binary, [ROOT / "LICENSE"])


def _own_tag() -> str:
    return re.sub(r"[-.]", "_", sysconfig.get_platform())


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Refuse: the source is the whole repository."""
    raise UnsupportedOperation("Lodestar has no source distribution; install a wheel, or from the git URL.")


if __name__ == "__main__":
    out, platform, built, *texts = sys.argv[1:]
    if platform not in PLATFORMS:
        print(f"There is no wheel for {platform}, only for {', '.join(PLATFORMS)}.", file=sys.stderr)
        sys.exit()
    write_wheel(Path(out), PLATFORMS[platform], Path(built), [Path(text) for text in texts])
