/* x86-64 with AVX2, FMA and BMI. Pragmas enable them for this file alone; MSVC needs none. */
#include "../portable.h"

#ifdef NC_X86_64
#include <immintrin.h>
#include <math.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,bmi,bmi2,popcnt"))), \
                             apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma,bmi,bmi2,popcnt")
#endif

#define NC_TARGET_AVX2
#define NC_TARGET_NAME "avx2"
#define NC_KERNELS nc_avx2_kernels
#include "target.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
