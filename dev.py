"""Set up and run nlpcore from a clone. Needs only Python and a C compiler.

usage: python dev.py COMMAND [arguments for the tool]

  demo      train a model on text that comes with Python, and score sentences
  test      run the tests on all cores, or with -n 0 in one process
  lowest    run the tests on the lowest versions that pyproject.toml allows
  lint      run ruff, cython-lint, mypy and import-linter
  docs      write docs/api.md from the docstrings
  bench     install the peers, run every benchmark, and write docs/benchmarks.md
  sanitize  run the tests with AddressSanitizer, UndefinedBehaviorSanitizer and bounds checks
  fuzz      fuzz one parser, or each in turn, for ten minutes under the same checks
  models    rebuild the shipped models

Each builds nlpcore as a wheel and installs it under .venv, if the sources have changed.
sanitize and fuzz need clang on Linux.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
import venv
from itertools import chain
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent
BUILT_SUFFIXES = {".pyc", ".pyd", ".so"}
CHECKED = {"NLPCORE_CHECKED": "1", "CC": "clang", "LDSHARED": "clang -shared"}
# Tests that share a server are a group, and go to one worker.
ALL_CORES = "--numprocesses=auto", "--maxprocesses=16", "--dist=loadgroup"
KENLM, KENLM_PROGRAMS = "kenlm==0.3.0", ("lmplz", "build_binary", "query")


class Environment:
    """A virtual environment with this clone's nlpcore, built under some variables."""

    def __init__(self, name: str = ".venv", **build_variables: str) -> None:
        self.folder = ROOT / name
        self.bin = self.folder / ("Scripts" if os.name == "nt" else "bin")
        self.variables = {"PATH": f"{self.bin}{os.pathsep}{os.environ.get('PATH', '')}"}
        if not shutil.which("pip", path=self.bin):
            venv.create(self.folder, with_pip=True, symlinks=os.name != "nt")
        inputs = [ROOT / "pyproject.toml", ROOT / "setup.py", *sources()]
        content = b"".join(bytes(path) + path.read_bytes() for path in inputs)
        self._install("nlpcore", content, ROOT, **build_variables)

    def run(self, program: str, *arguments: object, cwd: Path = ROOT, **variables: str) -> None:
        command = [str(self.bin / program), *map(str, arguments)]
        if status := subprocess.call(command, cwd=cwd, env=os.environ | self.variables | variables):
            sys.exit(status)

    def with_group(self, group: str) -> "Environment":
        wanted = requirements(group)
        self._install(f"{group} group", repr(wanted).encode(), *wanted)
        return self

    def with_lowest_versions(self) -> "Environment":
        """The test group, with every dependency and extra held at its floor."""
        project = pyproject()["project"]
        declared = chain(project["dependencies"], *project["optional-dependencies"].values())
        pins = [item.replace(">=", "==") for item in declared if ">=" in item]
        wanted = [*pins, *requirements("test")]
        self._install("lowest versions", repr(wanted).encode(), *wanted)
        return self

    def with_peers(self) -> "Environment":
        for peer in requirements("peers"):
            try:
                self._install(peer, b"", "--no-deps", peer)
            except SystemExit:  # recent versions of pip refuse cc_net
                print(f"Comparisons with {peer} will be skipped.", file=sys.stderr)
        return self

    def with_kenlm_programs(self) -> "Environment":
        if all(shutil.which(name, path=self.variables["PATH"]) for name in KENLM_PROGRAMS):
            return self
        self._install("cmake", b"", "cmake")
        shutil.rmtree(folder := self.folder / "kenlm", ignore_errors=True)
        try:
            self.run("pip", "download", "-q", "--no-deps", "--no-binary=kenlm", "-d", folder, KENLM)
            with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
                archive.extractall(folder, filter="data")
            source = next(path for path in folder.iterdir() if path.is_dir())
            self.run("cmake", "-S", source, "-B", source / "build", "-DCMAKE_BUILD_TYPE=Release")
            jobs = f"-j{os.cpu_count()}"
            self.run("cmake", "--build", source / "build", jobs, "--target", *KENLM_PROGRAMS)
            for name in KENLM_PROGRAMS:
                shutil.copy(source / "build" / "bin" / name, self.bin)
        except SystemExit:
            print("KenLM's programs need Boost. Their benchmarks will be skipped.", file=sys.stderr)
        return self

    def with_sanitizers(self) -> "Environment":
        runtime = next(self.with_group("checked").folder.rglob("asan_with_fuzzer.so"))
        self.variables |= {
            "LD_PRELOAD": f"{runtime} libstdc++.so.6",  # the second for the peers' exceptions
            "PYTHONMALLOC": "malloc",
            "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=16",
            "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
        }
        return self

    def _install(self, name: str, content: bytes, *arguments: object, **variables: str) -> None:
        stamp, digest = self.folder / f"{name}.stamp", hashlib.sha256(content).hexdigest()
        if not stamp.exists() or stamp.read_text() != digest:
            print(f"Installing {name} in {self.folder.name} ...", file=sys.stderr, flush=True)
            # What an earlier build left there would go into the wheel.
            shutil.rmtree(ROOT / "build", ignore_errors=True)
            options = "--quiet", "--disable-pip-version-check"
            self.run("python", "-m", "pip", "install", *options, *arguments, **variables)
            stamp.write_text(digest)


def sources() -> list[Path]:
    paths = [*(ROOT / "src" / "nlpcore").rglob("*"), *(ROOT / "csrc").rglob("*")]
    return sorted(path for path in paths if path.is_file() and path.suffix not in BUILT_SUFFIXES)


def pyproject() -> dict[str, Any]:
    return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def requirements(group: str) -> list[str]:
    found = []
    for item in pyproject()["dependency-groups"][group]:
        found += [item] if isinstance(item, str) else requirements(item["include-group"])
    return found


def demo(*arguments: str) -> None:
    Environment().run("python", "examples/demo.py", *arguments)


def test(*arguments: str) -> None:
    environment = Environment().with_group("test").with_group("frameworks").with_peers()
    if shutil.which("java"):
        environment.with_group("spark")
    environment.run("pytest", *ALL_CORES, *arguments)


def lowest(*arguments: str) -> None:
    Environment(".venv-lowest").with_lowest_versions().run("pytest", *ALL_CORES, *arguments)


def lint() -> None:
    run = Environment().with_group("lint").run
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("cython-lint", *(path for path in sources() if path.suffix in (".pyx", ".pxd")))
    run("mypy")
    run("lint-imports")


def docs() -> None:
    Environment().run("python", "docs/write_api.py")


def bench(*arguments: str) -> None:
    environment = Environment().with_group("bench").with_peers().with_kenlm_programs()
    names_files = any(argument.startswith("bench") for argument in arguments)
    environment.run("pytest", *["bench"] * (not names_files), "--benchmark-quiet", *arguments)


def sanitize(*arguments: str) -> None:
    # Uncaptured, so that a report outlives the process. A failed bounds check may be unraisable.
    options = "--capture=sys", "-W", "error::pytest.PytestUnraisableExceptionWarning"
    Environment(".venv-sanitize", **CHECKED).with_sanitizers().run("pytest", *options, *arguments)


def fuzz(*arguments: str) -> None:
    environment = Environment(".venv-fuzz", **CHECKED, CFLAGS="-fsanitize=fuzzer-no-link")
    environment.with_sanitizers().run("python", "tests/fuzz.py", *arguments)


def models(*arguments: str) -> None:
    Environment().with_group("models").run("python", "models/build.py", *arguments)


COMMANDS = {f.__name__: f for f in (demo, test, lowest, lint, docs, bench, sanitize, fuzz, models)}

if __name__ == "__main__":
    command, *arguments = sys.argv[1:] or [""]
    if command not in COMMANDS:
        sys.exit(__doc__)
    COMMANDS[command](*arguments)
