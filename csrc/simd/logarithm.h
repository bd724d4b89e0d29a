/* log10 as straight-line arithmetic: it vectorises, and every platform gives the same bits. */
#include <math.h>

#include "../portable.h"

NC_INLINE double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void log10_floats(const double *values, size_t count, float *logs) {
    const uint64_t one = 0x3FF0000000000000u, root_half = 0x3FE6A09E667F3BCDu;
    const uint64_t two_to_52 = 0x4330000000000000u, fraction_bits = 0x000FFFFFFFFFFFFFu;
    for (size_t i = 0; i < count; i++) {
        /* value = 2^exponent * m, with m in [sqrt(1/2), sqrt(2)). */
        uint64_t bits = nc_load64(values + i) + (one - root_half);
        double exponent = double_from_bits(two_to_52 | bits >> 52) - (0x1p52 + 1023);
        double m = double_from_bits((bits & fraction_bits) + root_half);
        /* ln m = 2 atanh(s). With |s| < 0.172 the terms left out are below 1e-10 of the sum. */
        double s = (m - 1) / (m + 1), z = s * s;
        double series =
            1 + z * (1. / 3 + z * (1. / 5 + z * (1. / 7 + z * (1. / 9 + z * (1. / 11)))));
        float log = (float)(exponent * 0.30102999566398120 + s * series * 0.86858896380650366);
        logs[i] = nc_select_float(values[i] == 0, -INFINITY, log);
    }
}
