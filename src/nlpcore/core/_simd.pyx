"""Picks the instruction set for the kernels of ``csrc/simd``, once, at import."""

import os


cdef extern from "simd/kernels.h":
    const Kernels nc_baseline_kernels
    const Kernels nc_scalar_kernels
    const Kernels *nc_best_kernels(bint may_use_avx512)


cdef const Kernels *choose(str setting) except NULL:
    if setting == "baseline":
        return &nc_baseline_kernels
    if setting == "scalar":
        return &nc_scalar_kernels
    if setting not in ("", "avx2"):
        raise ValueError(f"NLPCORE_SIMD must be avx2, baseline, scalar or unset, not {setting!r}")
    return nc_best_kernels(not setting)


cdef const Kernels *chosen = choose(os.environ.get("NLPCORE_SIMD", ""))

TARGET = chosen.name.decode()


cdef const Kernels *simd() noexcept nogil:
    return chosen
