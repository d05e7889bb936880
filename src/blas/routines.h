/* What each call computes, on host memory. All but a few are one call to OpenBLAS. */
#pragma once

#include "blas/call.h"

Routine run_amax, run_amin, run_asum, run_axpy, run_copy, run_dot, run_nrm2, run_rot, run_rotg, run_rotm, run_rotmg,
    run_scal, run_swap;
Routine run_gbmv, run_gemv, run_ger, run_sbmv, run_spmv, run_spr, run_spr2, run_symv, run_syr, run_syr2, run_tbmv,
    run_tbsv, run_tpmv, run_tpsv, run_trmv, run_trsv;
Routine run_gemm, run_symm, run_syrk, run_syr2k, run_syrkx, run_trmm, run_trsm;
Routine run_geam, run_dgmm, run_getrf, run_getrs, run_getri;
