/* A block of documents, as the kernel of simd/impacts.h sees it. See similarity/bounds.pyx. */
#ifndef NC_IMPACT_BLOCK_H
#define NC_IMPACT_BLOCK_H

#include "portable.h"

#define NC_GROUP 64 /* documents that are looked at together */

typedef struct {
    int16_t *sums;               /* each document's total from the sparse terms */
    const uint8_t *const *dense; /* each dense term's impacts, from the block's first document on */
    const uint16_t *factors;     /* falling; a document gains impact * factor / 256 from each */
    size_t dense_count;
    int most_from_dense;
    const uint32_t *allowed; /* NULL, or a bit for each document that may be found */
} nc_impact_block;

#endif
