/* The AVX2 kernels, but with AVX-512 VNNI for products of bytes, and AVX-512 for lists of indices. */
#include "../portable.h"

#ifdef NC_X86_64
#include <immintrin.h>
#include <math.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,bmi,bmi2,popcnt,avx512f,avx512vnni"))), \
                             apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma,bmi,bmi2,popcnt,avx512f,avx512vnni,prefer-vector-width=256")
#endif

#define NC_TARGET_AVX2
#define NC_TARGET_VNNI
#define NC_TARGET_NAME "vnni"
#define NC_KERNELS nc_vnni_kernels
#include "target.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
