/* The entry points for one width of integer. */
#include "blas/mixed.inc"

#define Real float
#define TYPE CUDA_R_32F
#define LETTER S
#define SMALL_LETTER s
#include "blas/typed.inc"
#undef Real
#undef TYPE
#undef LETTER
#undef SMALL_LETTER

#define Real double
#define TYPE CUDA_R_64F
#define LETTER D
#define SMALL_LETTER d
#include "blas/typed.inc" /* NOLINT(readability-duplicate-include) */
#undef Real
#undef TYPE
#undef LETTER
#undef SMALL_LETTER
