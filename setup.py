"""Builds every ``.pyx`` under ``src`` as an extension. All other settings are in pyproject.toml.

NLPCORE_CHECKED=1 makes the build that ``dev.py sanitize`` and ``dev.py fuzz`` run.
"""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

IS_CHECKED = os.environ.get("NLPCORE_CHECKED") == "1"

# Without contraction, targets with and without fused multiply-add give the same bits.
GCC_FLAGS = ["-ffp-contract=off", "-fno-math-errno"]
if sys.platform == "win32":
    FLAGS = ["/O2", "/std:c11", "/utf-8"]
elif IS_CHECKED:
    # Cython's own code adds 0 to null pointers.
    SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize=pointer-overflow"]
    FLAGS = ["-O1", "-g1", "-fno-omit-frame-pointer", *SANITIZERS, *GCC_FLAGS]
else:
    FLAGS = ["-O3", "-g0", *GCC_FLAGS]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": IS_CHECKED,
    "wraparound": False,
    "initializedcheck": IS_CHECKED,
    "show_performance_hints": not IS_CHECKED,
    "cdivision": True,
    "auto_pickle": False,
    "freethreading_compatible": True,
}

# Cython's support for memoryviews, which would otherwise be most of every module.
RUNTIME = "nlpcore.core._cython_runtime"


def c_files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("csrc").rglob(pattern))


def extension(source: Path) -> Extension:
    name = ".".join(source.with_suffix("").parts[1:])
    # The per-target kernels are linked once; other modules reach them through this one.
    targets = c_files("*.c") if name == "nlpcore.core._simd" else []
    return Extension(
        name,
        [source.as_posix(), *targets],
        include_dirs=["csrc"],
        depends=c_files("*.h"),
        extra_compile_args=FLAGS,
    )


if __name__ == "__main__":  # Cython's worker processes import this file
    kernels = [extension(source) for source in sorted(Path("src").rglob("*.pyx"))]
    setup(
        ext_modules=cythonize(
            [*kernels, Extension(RUNTIME, [], extra_compile_args=FLAGS)],
            build_dir="build/cython",
            include_path=["src"],
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=RUNTIME,
            nthreads=os.cpu_count(),
        ),
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
