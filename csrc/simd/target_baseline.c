/* What every CPU of the architecture has: SSE2 on x86-64, NEON on arm64, else plain C. */
#define NC_TARGET_BASELINE
#define NC_TARGET_NAME "baseline"
#define NC_KERNELS nc_baseline_kernels
#include "target.h"
