#include "kernels.h"

#if defined(NC_X86_64) && defined(_MSC_VER)
#include <intrin.h>

static bool has_all(int found, int wanted) { return (found & wanted) == wanted; }

static bool runs_avx2(void) {
    enum { FMA = 1 << 12, POPCNT = 1 << 23, OSXSAVE = 1 << 27 };
    enum { BMI = 1 << 3, AVX2 = 1 << 5, BMI2 = 1 << 8 };
    enum { SAVES_XMM_AND_YMM = 6 };
    int basic[4], extended[4];
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    return has_all(basic[2], FMA | POPCNT | OSXSAVE) && has_all(extended[1], BMI | AVX2 | BMI2) &&
           has_all((int)_xgetbv(0), SAVES_XMM_AND_YMM);
}

static bool runs_vnni(void) {
    enum { AVX512F = 1 << 16, AVX512VNNI = 1 << 11, SAVES_ZMM = 0xE0 };
    int extended[4];
    __cpuidex(extended, 7, 0);
    return has_all(extended[1], AVX512F) && has_all(extended[2], AVX512VNNI) &&
           has_all((int)_xgetbv(0), SAVES_ZMM);
}
#elif defined(NC_X86_64)
static bool runs_avx2(void) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("popcnt");
}

static bool runs_vnni(void) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vnni");
}
#endif

const nc_kernels *nc_best_kernels(bool may_use_avx512) {
    (void)may_use_avx512;
#ifdef NC_X86_64
    if (runs_avx2())
        return may_use_avx512 && runs_vnni() ? &nc_vnni_kernels : &nc_avx2_kernels;
#endif
    return &nc_baseline_kernels;
}
