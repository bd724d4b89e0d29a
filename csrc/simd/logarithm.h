/* Logarithms as straight-line arithmetic: it vectorises, and every platform gives the same bits. */
#include <math.h>

#include "../portable.h"

NC_INLINE double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* value = 2^exponent * m, with m in [sqrt(1/2), sqrt(2)), and ln m = 2 atanh(s), so |s| < 0.172. */
typedef struct {
    double exponent, s;
} reduced;

NC_INLINE reduced reduce(double value) {
    const uint64_t one = 0x3FF0000000000000u, root_half = 0x3FE6A09E667F3BCDu;
    const uint64_t two_to_52 = 0x4330000000000000u, fraction_bits = 0x000FFFFFFFFFFFFFu;
    uint64_t bits = nc_load64(&value) + (one - root_half);
    double exponent = double_from_bits(two_to_52 | bits >> 52) - (0x1p52 + 1023);
    double m = double_from_bits((bits & fraction_bits) + root_half);
    return (reduced){exponent, (m - 1) / (m + 1)};
}

static void x_log_x(const double *values, size_t count, double *results) {
    for (size_t i = 0; i < count; i++) {
        double x = values[i];
        reduced parts = reduce(x);
        /* The terms left out are below 3e-17 of the sum. */
        double z = parts.s * parts.s, zz = z * z;
        double even = 1 + zz * (1. / 5 + zz * (1. / 9 + zz * (1. / 13 + zz * (1. / 17))));
        double odd = 1. / 3 + zz * (1. / 7 + zz * (1. / 11 + zz * (1. / 15 + zz * (1. / 19))));
        results[i] = x * (parts.exponent * 0.69314718055994531 + 2 * parts.s * (even + z * odd));
    }
}

static void log10_floats(const double *values, size_t count, float *logs) {
    for (size_t i = 0; i < count; i++) {
        reduced parts = reduce(values[i]);
        /* The terms left out are below 1e-10 of the sum. */
        double exponent = parts.exponent, s = parts.s, z = s * s;
        double series =
            1 + z * (1. / 3 + z * (1. / 5 + z * (1. / 7 + z * (1. / 9 + z * (1. / 11)))));
        float log = (float)(exponent * 0.30102999566398120 + s * series * 0.86858896380650366);
        logs[i] = nc_select_float(values[i] == 0, -INFINITY, log);
    }
}
