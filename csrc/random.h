/* SplitMix64 (Steele, Lea and Flood 2014). Any seed is good. */
#ifndef NC_RANDOM_H
#define NC_RANDOM_H

#include "portable.h"

typedef struct {
    uint64_t state;
} nc_random;

NC_INLINE uint64_t nc_next_bits(nc_random *random) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

#endif
