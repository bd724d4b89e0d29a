"""Builds every ``.pyx`` under ``src`` as an extension. All other settings are in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Without contraction, targets with and without fused multiply-add give the same bits.
GCC_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
FLAGS = ["/O2", "/std:c11"] if sys.platform == "win32" else GCC_FLAGS

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
}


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


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("src").rglob("*.pyx"))],
        build_dir="build/cython",
        include_path=["src"],
        compiler_directives=DIRECTIVES,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
