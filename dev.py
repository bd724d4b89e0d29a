"""Set up and run nlpcore from a clone. Needs only Python and a C compiler.

usage: python dev.py {demo,test,lint,bench,models} [arguments for the tool]

Each command builds nlpcore as a wheel and installs it in .venv, if the sources have changed.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
SOURCE_SUFFIXES = {".py", ".pyi", ".pyx", ".pxd", ".c", ".h", ".nlpc", ".txt", ".html"}


def run(program: str, *arguments: object) -> None:
    path = f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"
    command = [str(BIN / program), *map(str, arguments)]
    if status := subprocess.call(command, cwd=ROOT, env=os.environ | {"PATH": path}):
        sys.exit(status)


def pip_install(name: str, fingerprint: bytes, *arguments: object) -> None:
    stamp, digest = VENV / f"{name}.stamp", hashlib.sha256(fingerprint).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"Installing {name} in {VENV.name} ...", file=sys.stderr, flush=True)
        # What an earlier build left there would go into the wheel.
        shutil.rmtree(ROOT / "build", ignore_errors=True)
        run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments)
        stamp.write_text(digest)


def sources() -> list[Path]:
    paths = [*(ROOT / "src" / "nlpcore").rglob("*"), *(ROOT / "csrc").rglob("*")]
    return sorted(path for path in paths if path.suffix in SOURCE_SUFFIXES)


def requirements(group: str) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    found = []
    for item in project["dependency-groups"][group]:
        found += [item] if isinstance(item, str) else requirements(item["include-group"])
    return found


def install_group(group: str) -> None:
    wanted = requirements(group)
    pip_install(f"{group} group", repr(wanted).encode(), *wanted)


def set_up(group: str | None) -> None:
    if not shutil.which("pip", path=BIN):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    inputs = [ROOT / "pyproject.toml", ROOT / "setup.py", *sources()]
    pip_install("nlpcore", b"".join(bytes(path) + path.read_bytes() for path in inputs), ROOT)
    if group:
        install_group(group)
    if group in ("test", "bench"):
        for peer in requirements("peers"):
            try:
                pip_install(peer, b"", "--no-deps", peer)
            except SystemExit:  # recent versions of pip refuse cc_net
                print(f"The tests that compare with {peer} will be skipped.", file=sys.stderr)
        if shutil.which("java"):
            install_group("spark")


def lint() -> None:
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("cython-lint", *(path for path in sources() if path.suffix in (".pyx", ".pxd")))
    run("mypy")
    run("lint-imports")


def main(command: str = "", *arguments: str) -> None:
    if command not in ("demo", "test", "lint", "bench", "models"):
        sys.exit(__doc__)
    set_up(None if command == "demo" else command)
    if command == "demo":
        run("python", ROOT / "examples" / "demo.py", *arguments)
    elif command == "models":
        run("python", ROOT / "models" / "build.py", *arguments)
    elif command == "lint":
        lint()
    else:
        run("python", "-m", "pytest", *(["bench"] if command == "bench" else []), *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
