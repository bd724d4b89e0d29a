/* A block of documents, as the kernel of simd/impacts.h sees it. vectors/postings.py explains. */
#ifndef NC_IMPACT_BLOCK_H
#define NC_IMPACT_BLOCK_H

#include "portable.h"

#define NC_GROUP 64 /* documents that are looked at together */

typedef struct {
    int16_t *sums;              /* of the sparse terms, for each document */
    const uint8_t *const *rows; /* of the dense terms, from the block's first document on */
    const uint16_t *factors;    /* a document gains impact * factor / 256 from each */
    size_t row_count;
    int most_from_rows;
} nc_impact_block;

#endif
