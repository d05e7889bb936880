/* The entry points for one precision: Real is its C type, TYPE its cudaDataType, and Int the type of sizes. */

/* Level 1 */

cublasStatus_t INDEX_NAME(amax_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, Int *result) {
    return reduce(handle, run_amax, TYPE, any_vector(TYPE, x, n, incx), exact(scalar(INT_TYPE, result)));
}

cublasStatus_t INDEX_NAME(amin_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, Int *result) {
    return reduce(handle, run_amin, TYPE, any_vector(TYPE, x, n, incx), exact(scalar(INT_TYPE, result)));
}

cublasStatus_t NAME(asum_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, Real *result) {
    return cublasAsumEx_64(handle, n, x, TYPE, incx, result, TYPE, TYPE);
}

cublasStatus_t NAME(nrm2_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, Real *result) {
    return cublasNrm2Ex_64(handle, n, x, TYPE, incx, result, TYPE, TYPE);
}

cublasStatus_t NAME(dot_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, const Real *y, Int incy,
                            Real *result) {
    return cublasDotEx_64(handle, n, x, TYPE, incx, y, TYPE, incy, result, TYPE, TYPE);
}

cublasStatus_t NAME(axpy_v2)(cublasHandle_t handle, Int n, const Real *alpha, const Real *x, Int incx, Real *y,
                             Int incy) {
    return cublasAxpyEx_64(handle, n, alpha, TYPE, x, TYPE, incx, y, TYPE, incy, TYPE);
}

cublasStatus_t NAME(scal_v2)(cublasHandle_t handle, Int n, const Real *alpha, Real *x, Int incx) {
    return cublasScalEx_64(handle, n, alpha, TYPE, x, TYPE, incx, TYPE);
}

cublasStatus_t NAME(copy_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, Real *y, Int incy) {
    return SUBMIT(copy, .n = MAX(n, 0),
                  .operands = {[X] = any_vector(TYPE, x, n, incx), written(any_vector(TYPE, y, n, incy))});
}

cublasStatus_t NAME(swap_v2)(cublasHandle_t handle, Int n, Real *x, Int incx, Real *y, Int incy) {
    return SUBMIT(swap, .n = MAX(n, 0), .operands = {BOTH_VECTORS});
}

cublasStatus_t NAME(rot_v2)(cublasHandle_t handle, Int n, Real *x, Int incx, Real *y, Int incy, const Real *c,
                            const Real *s) {
    return SUBMIT(rot, .n = MAX(n, 0), .operands = {scalar(TYPE, c), scalar(TYPE, s), BOTH_VECTORS});
}

cublasStatus_t NAME(rotm_v2)(cublasHandle_t handle, Int n, Real *x, Int incx, Real *y, Int incy, const Real *param) {
    return SUBMIT(rotm, .n = MAX(n, 0), .operands = {scalars(TYPE, param, 5), BOTH_VECTORS});
}

/* Level 2 */

static cublasStatus_t NAME(gemv_in)(Batch batch, GEMV_SHAPE, const Real *alpha, const void *a, Int lda, const void *x,
                                    Int incx, const Real *beta, const void *y, Int incy) {
    Call *call =
        CALL(gemv, m, n, .op_a = trans, .operands = {SCALARS, matrix(TYPE, a, m, n, lda), X_TO_Y_AFTER(trans)});
    return submit_as(handle, call, batch);
}

cublasStatus_t NAME(gemv_v2)(GEMV_SHAPE, const Real *alpha, const Real *a, Int lda, UPDATE_Y) {
    return NAME(gemv_in)(UNBATCHED, handle, trans, m, n, alpha, a, lda, x, incx, beta, y, incy);
}

cublasStatus_t NAME(gemvBatched)(GEMV_SHAPE, const Real *alpha, const Real *const a[], Int lda, const Real *const x[],
                                 Int incx, const Real *beta, Real *const y[], Int incy, Int batchCount) {
    return NAME(gemv_in)(LISTED, handle, trans, m, n, alpha, a, lda, x, incx, beta, y, incy);
}

cublasStatus_t NAME(gemvStridedBatched)(GEMV_SHAPE, const Real *alpha, const Real *a, Int lda, long long strideA,
                                        const Real *x, Int incx, long long strideB, const Real *beta, Real *y, Int incy,
                                        long long strideC, Int batchCount) {
    return NAME(gemv_in)(STRIDED, handle, trans, m, n, alpha, a, lda, x, incx, beta, y, incy);
}

cublasStatus_t NAME(gbmv_v2)(GEMV_SHAPE, Int kl, Int ku, const Real *alpha, const Real *a, Int lda, UPDATE_Y) {
    return SUBMIT(gbmv, m, n, .kl = kl, .ku = ku, .op_a = trans,
                  .operands = {SCALARS, band(TYPE, a, kl, ku, n, lda), X_TO_Y_AFTER(trans)});
}

cublasStatus_t NAME(symv_v2)(SYMMETRIC, const Real *alpha, const Real *a, Int lda, UPDATE_Y) {
    return SUBMIT(symv, .n = n, .uplo = uplo, .operands = {SCALARS, square(TYPE, a, n, lda), X_TO_Y(n, n)});
}

cublasStatus_t NAME(sbmv_v2)(SYMMETRIC, Int k, const Real *alpha, const Real *a, Int lda, UPDATE_Y) {
    return SUBMIT(sbmv, .n = n, .k = k, .uplo = uplo, .operands = {SCALARS, band(TYPE, a, k, 0, n, lda), X_TO_Y(n, n)});
}

cublasStatus_t NAME(spmv_v2)(SYMMETRIC, const Real *alpha, const Real *a, UPDATE_Y) {
    return SUBMIT(spmv, .n = n, .uplo = uplo, .operands = {SCALARS, packed(TYPE, a, n), X_TO_Y(n, n)});
}

cublasStatus_t NAME(trmv_v2)(TRIANGULAR, Int n, const Real *a, Int lda, Real *x, Int incx) {
    return SUBMIT_TRIANGULAR(trmv, 0, square(TYPE, a, n, lda));
}

cublasStatus_t NAME(trsv_v2)(TRIANGULAR, Int n, const Real *a, Int lda, Real *x, Int incx) {
    return SUBMIT_TRIANGULAR(trsv, 0, square(TYPE, a, n, lda));
}

cublasStatus_t NAME(tbmv_v2)(TRIANGULAR, Int n, Int k, const Real *a, Int lda, Real *x, Int incx) {
    return SUBMIT_TRIANGULAR(tbmv, k, band(TYPE, a, k, 0, n, lda));
}

cublasStatus_t NAME(tbsv_v2)(TRIANGULAR, Int n, Int k, const Real *a, Int lda, Real *x, Int incx) {
    return SUBMIT_TRIANGULAR(tbsv, k, band(TYPE, a, k, 0, n, lda));
}

cublasStatus_t NAME(tpmv_v2)(TRIANGULAR, Int n, const Real *a, Real *x, Int incx) {
    return SUBMIT_TRIANGULAR(tpmv, 0, packed(TYPE, a, n));
}

cublasStatus_t NAME(tpsv_v2)(TRIANGULAR, Int n, const Real *a, Real *x, Int incx) {
    return SUBMIT_TRIANGULAR(tpsv, 0, packed(TYPE, a, n));
}

cublasStatus_t NAME(ger_v2)(cublasHandle_t handle, Int m, Int n, const Real *alpha, const Real *x, Int incx,
                            const Real *y, Int incy, Real *a, Int lda) {
    return SUBMIT(ger, m, n,
                  .operands = {scalar(TYPE, alpha), [A] = written(matrix(TYPE, a, m, n, lda)), vector(TYPE, x, m, incx),
                               vector(TYPE, y, n, incy)});
}

cublasStatus_t NAME(syr_v2)(SYMMETRIC, const Real *alpha, const Real *x, Int incx, Real *a, Int lda) {
    return SUBMIT_RANK_UPDATE(syr, square(TYPE, a, n, lda), (Operand){0});
}

cublasStatus_t NAME(spr_v2)(SYMMETRIC, const Real *alpha, const Real *x, Int incx, Real *a) {
    return SUBMIT_RANK_UPDATE(spr, packed(TYPE, a, n), (Operand){0});
}

cublasStatus_t NAME(syr2_v2)(SYMMETRIC, const Real *alpha, const Real *x, Int incx, const Real *y, Int incy, Real *a,
                             Int lda) {
    return SUBMIT_RANK_UPDATE(syr2, square(TYPE, a, n, lda), vector(TYPE, y, n, incy));
}

cublasStatus_t NAME(spr2_v2)(SYMMETRIC, const Real *alpha, const Real *x, Int incx, const Real *y, Int incy, Real *a) {
    return SUBMIT_RANK_UPDATE(spr2, packed(TYPE, a, n), vector(TYPE, y, n, incy));
}

/* Level 3 */

GEMM_FORMS(, NAME(gemm_v2), NAME(gemmBatched), NAME(gemmStridedBatched), Real, TYPE)

cublasStatus_t NAME(symm_v2)(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo, Int m, Int n,
                             const Real *alpha, const Real *a, Int lda, const Real *b, Int ldb, UPDATE_C) {
    return SUBMIT(
        symm, m, n, .uplo = uplo, .side = side,
        .operands = {SCALARS, SQUARE_BESIDE, matrix(TYPE, b, m, n, ldb), written(matrix(TYPE, c, m, n, ldc))});
}

cublasStatus_t NAME(syrk_v2)(RANK_K, UPDATE_C) { return SUBMIT_RANK_K(syrk, (Operand){0}); }

cublasStatus_t NAME(syr2k_v2)(RANK_K, const Real *b, Int ldb, UPDATE_C) {
    return SUBMIT_RANK_K(syr2k, matrix_after(trans, TYPE, b, n, k, ldb));
}

cublasStatus_t NAME(syrkx)(RANK_K, const Real *b, Int ldb, UPDATE_C) {
    return SUBMIT_RANK_K(syrkx, matrix_after(trans, TYPE, b, n, k, ldb));
}

cublasStatus_t NAME(trmm_v2)(TRIANGLE_BESIDE, const Real *a, Int lda, const Real *b, Int ldb, Real *c, Int ldc) {
    return submit(handle, TRIANGLE_BESIDE_CALL(trmm, matrix(TYPE, b, m, n, ldb)));
}

cublasStatus_t NAME(trsm_v2)(TRIANGLE_BESIDE, const Real *a, Int lda, Real *c, Int ldc) {
    return submit(handle, TRIANGLE_BESIDE_CALL(trsm, (Operand){0}));
}

cublasStatus_t NAME(trsmBatched)(TRIANGLE_BESIDE, const Real *const a[], Int lda, Real *const c[], Int ldc,
                                 Int batchCount) {
    return submit_as(handle, TRIANGLE_BESIDE_CALL(trsm, (Operand){0}), LISTED);
}

/* Extensions */

cublasStatus_t NAME(geam)(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, Int m, Int n,
                          const Real *alpha, const Real *a, Int lda, const Real *beta, const Real *b, Int ldb, Real *c,
                          Int ldc) {
    bool clash =
        c && ((a == c && (transa != CUBLAS_OP_N || lda != ldc)) || (b == c && (transb != CUBLAS_OP_N || ldb != ldc)));
    if (handle && clash) return CUBLAS_STATUS_INVALID_VALUE;
    if (is_zero(handle, TYPE, alpha)) a = NULL;
    if (is_zero(handle, TYPE, beta)) b = NULL;
    return SUBMIT(geam, m, n, .op_a = transa, .op_b = transb,
                  .operands = {SCALARS, optional(matrix_after(transa, TYPE, a, m, n, lda)),
                               optional(matrix_after(transb, TYPE, b, m, n, ldb)),
                               written(matrix(TYPE, c, m, n, ldc))});
}

cublasStatus_t NAME(dgmm)(cublasHandle_t handle, cublasSideMode_t mode, Int m, Int n, const Real *a, Int lda,
                          const Real *x, Int incx, Real *c, Int ldc) {
    return SUBMIT(dgmm, m, n, .side = mode,
                  .operands = {[A] = matrix(TYPE, a, m, n, lda),
                               any_vector(TYPE, x, mode == CUBLAS_SIDE_LEFT ? m : n, incx),
                               written(matrix(TYPE, c, m, n, ldc))});
}

#ifndef WIDE_SIZES /* cuBLAS has no 64-bit form of these */

cublasStatus_t NAME(rotg_v2)(cublasHandle_t handle, Real *a, Real *b, Real *c, Real *s) {
    return SUBMIT(rotg, .operands = {[A] = written(scalar(TYPE, a)),
                                     written(scalar(TYPE, b)),
                                     written(scalar(TYPE, c)),
                                     written(scalar(TYPE, s))});
}

cublasStatus_t NAME(rotmg_v2)(cublasHandle_t handle, Real *d1, Real *d2, Real *x1, const Real *y1, Real *param) {
    return SUBMIT(rotmg, .operands = {scalar(TYPE, y1), [A] = written(scalar(TYPE, d1)), written(scalar(TYPE, d2)),
                                      written(scalar(TYPE, x1)), written(scalars(TYPE, param, 5))});
}

cublasStatus_t NAME(getrfBatched)(cublasHandle_t handle, int n, Real *const a[], int lda, int *pivots, int *info,
                                  int batchSize) {
    Call *call = CALL(getrf, .n = n,
                      .operands = {[A] = written(listed(square(TYPE, a, n, lda))),
                                   written(integers(pivots, n)),
                                   [RESULT] = written(integers(info, 1))});
    return submit_batch(handle, call, batchSize);
}

cublasStatus_t NAME(getriBatched)(cublasHandle_t handle, int n, const Real *const a[], int lda, const int *pivots,
                                  Real *const c[], int ldc, int *info, int batchSize) {
    Call *call = CALL(getri, .n = n, .k = n,
                      .operands = {[A] = listed(square(TYPE, a, n, lda)),
                                   integers(pivots, n),
                                   written(listed(square(TYPE, c, n, ldc))),
                                   written(integers(info, 1))});
    return submit_batch(handle, call, batchSize);
}

/* Here `info` is on the host, and names a bad argument by its position. */
cublasStatus_t NAME(getrsBatched)(cublasHandle_t handle, cublasOperation_t trans, int n, int nrhs,
                                  const Real *const a[], int lda, const int *pivots, Real *const c[], int ldc,
                                  int *info, int batchSize) {
    Call *call = CALL(getrs, .n = n, .k = nrhs, .op_a = trans,
                      .operands = {[A] = listed(square(TYPE, a, n, lda)),
                                   integers(pivots, n),
                                   written(listed(matrix(TYPE, c, n, nrhs, ldc)))});
    int bad = call->operands[A].invalid ? 5 : 8 * call->operands[C].invalid;
    if (info) *info = trans > CUBLAS_OP_C ? -1 : n < 0 ? -2 : nrhs < 0 ? -3 : -bad;
    return submit_batch(handle, call, batchSize);
}

#endif
