/* MinHash. The loops vectorise wherever there is a 32-bit multiplication and minimum. */
#include "kernels.h"

static void min_hashes(const uint64_t *items, size_t count, const uint32_t *multipliers,
                       uint32_t *signature) {
    enum { AT_A_TIME = 32 };
    for (size_t first = 0; first < NC_MIN_HASHES; first += AT_A_TIME) {
        uint32_t least[AT_A_TIME];
        memset(least, 0xFF, sizeof least);
        for (size_t i = 0; i < count; i++)
            for (size_t lane = 0; lane < AT_A_TIME; lane++) {
                uint32_t hash = (uint32_t)(items[i] >> 32) * multipliers[first + lane];
                least[lane] = hash < least[lane] ? hash : least[lane];
            }
        memcpy(signature + first, least, sizeof least);
    }
}
