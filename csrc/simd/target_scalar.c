/* Plain C. Built everywhere, so that tests cover the baseline of other architectures. */
#define NC_TARGET_NAME "scalar"
#define NC_KERNELS nc_scalar_kernels
#include "target.h"
