/* Division by a number that is used many times. */
#ifndef NC_REMAINDER_H
#define NC_REMAINDER_H

#include "portable.h"

/* value % divisor by Barrett's reduction, whose estimated quotient is the true one or one less.
 * `inverse` is (2^64 - 1) / divisor, and the divisor is below 2^63. */
NC_INLINE uint64_t nc_remainder(uint64_t value, uint64_t divisor, uint64_t inverse) {
#ifdef __SIZEOF_INT128__
    const uint64_t rest = value - (uint64_t)((unsigned __int128)value * inverse >> 64) * divisor;
    return rest - divisor < rest ? rest - divisor : rest;
#else
    (void)inverse;
    return value % divisor;
#endif
}

#endif
