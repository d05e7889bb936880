#include "blas/routines.h"

#include "base/bits.h"
#include "blas/convert.h"

#include <cblas.h>
#include <string.h>

static bool is_double(const Call *call) { return call->precision == CUDA_R_64F; }

static double value_at(const Call *call, const void *data, int64_t index) {
    return is_double(call) ? ((const double *)data)[index] : ((const float *)data)[index];
}

static void set_value(const Call *call, void *data, int64_t index, double value) {
    if (is_double(call))
        ((double *)data)[index] = value;
    else
        ((float *)data)[index] = (float)value;
}

static void *element(const Call *call, View view, int64_t row, int64_t column) {
    return (char *)view.data + (row + column * view.ld) * (is_double(call) ? 8 : 4);
}

static CBLAS_TRANSPOSE transpose(cublasOperation_t op) { return op == CUBLAS_OP_N ? CblasNoTrans : CblasTrans; }

/* A vocabulary in which a routine reads like its BLAS call. */
#define ROUTINE(name) void run_##name(const Call *call, const View *views)
#define BLAS(name, ...) (is_double(call) ? cblas_d##name(__VA_ARGS__) : cblas_s##name(__VA_ARGS__))
#define BLAS_2D(name, ...) BLAS(name, CblasColMajor, __VA_ARGS__)
#define VALUE(operand) value_at(call, views[operand].data, 0)
#define DATA(operand) views[operand].data
#define WITH_LD(operand) views[operand].data, views[operand].ld
#define M ((int)call->m)
#define N ((int)call->n)
#define K ((int)call->k)
#define OP_A transpose(call->op_a)
#define UPLO (call->uplo == CUBLAS_FILL_MODE_UPPER ? CblasUpper : CblasLower)
#define SIDE (call->side == CUBLAS_SIDE_LEFT ? CblasLeft : CblasRight)
#define TRIANGLE UPLO, OP_A, call->diag == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit

/* Runs the statements with Real as the call's precision. */
#define WITH_REAL(...)                                                                                                 \
    if (is_double(call)) {                                                                                             \
        typedef double Real;                                                                                           \
        __VA_ARGS__                                                                                                    \
    } else {                                                                                                           \
        typedef float Real;                                                                                            \
        __VA_ARGS__                                                                                                    \
    }

/* Level 1 */

/* cuBLAS counts from 1, and gives 0 for an empty vector. */
static void set_index(const Call *call, const View *views, size_t index) {
    int64_t position = N ? (int64_t)index + 1 : 0;
    if (call->operands[RESULT].type == CUDA_R_64I)
        *(int64_t *)DATA(RESULT) = position;
    else
        *(int *)DATA(RESULT) = (int)position;
}

ROUTINE(amax) { set_index(call, views, (is_double(call) ? cblas_idamax(N, WITH_LD(X)) : cblas_isamax(N, WITH_LD(X)))); }
ROUTINE(amin) { set_index(call, views, (is_double(call) ? cblas_idamin(N, WITH_LD(X)) : cblas_isamin(N, WITH_LD(X)))); }
ROUTINE(asum) { set_value(call, DATA(RESULT), 0, BLAS(asum, N, WITH_LD(X))); }
ROUTINE(nrm2) { set_value(call, DATA(RESULT), 0, BLAS(nrm2, N, WITH_LD(X))); }
ROUTINE(dot) { set_value(call, DATA(RESULT), 0, BLAS(dot, N, WITH_LD(X), WITH_LD(Y))); }
ROUTINE(axpy) { BLAS(axpy, N, VALUE(ALPHA), WITH_LD(X), WITH_LD(Y)); }
ROUTINE(copy) { BLAS(copy, N, WITH_LD(X), WITH_LD(Y)); }
ROUTINE(swap) { BLAS(swap, N, WITH_LD(X), WITH_LD(Y)); }
ROUTINE(scal) { BLAS(scal, N, VALUE(ALPHA), WITH_LD(X)); }
ROUTINE(rot) { BLAS(rot, N, WITH_LD(X), WITH_LD(Y), VALUE(ALPHA), VALUE(BETA)); }
ROUTINE(rotm) { BLAS(rotm, N, WITH_LD(X), WITH_LD(Y), DATA(ALPHA)); }
ROUTINE(rotg) { BLAS(rotg, DATA(A), DATA(B), DATA(C), DATA(D)); }
ROUTINE(rotmg) { BLAS(rotmg, DATA(A), DATA(B), DATA(C), VALUE(ALPHA), DATA(D)); }

/* Level 2 */

#define UPDATE_Y WITH_LD(X), VALUE(BETA), WITH_LD(Y)
ROUTINE(gemv) { BLAS_2D(gemv, OP_A, M, N, VALUE(ALPHA), WITH_LD(A), UPDATE_Y); }
ROUTINE(gbmv) { BLAS_2D(gbmv, OP_A, M, N, (int)call->kl, (int)call->ku, VALUE(ALPHA), WITH_LD(A), UPDATE_Y); }
ROUTINE(symv) { BLAS_2D(symv, UPLO, N, VALUE(ALPHA), WITH_LD(A), UPDATE_Y); }
ROUTINE(sbmv) { BLAS_2D(sbmv, UPLO, N, K, VALUE(ALPHA), WITH_LD(A), UPDATE_Y); }
ROUTINE(spmv) { BLAS_2D(spmv, UPLO, N, VALUE(ALPHA), DATA(A), UPDATE_Y); }
ROUTINE(trmv) { BLAS_2D(trmv, TRIANGLE, N, WITH_LD(A), WITH_LD(X)); }
ROUTINE(trsv) { BLAS_2D(trsv, TRIANGLE, N, WITH_LD(A), WITH_LD(X)); }
ROUTINE(tbmv) { BLAS_2D(tbmv, TRIANGLE, N, K, WITH_LD(A), WITH_LD(X)); }
ROUTINE(tbsv) { BLAS_2D(tbsv, TRIANGLE, N, K, WITH_LD(A), WITH_LD(X)); }
ROUTINE(tpmv) { BLAS_2D(tpmv, TRIANGLE, N, DATA(A), WITH_LD(X)); }
ROUTINE(tpsv) { BLAS_2D(tpsv, TRIANGLE, N, DATA(A), WITH_LD(X)); }
ROUTINE(ger) { BLAS_2D(ger, M, N, VALUE(ALPHA), WITH_LD(X), WITH_LD(Y), WITH_LD(A)); }
ROUTINE(syr) { BLAS_2D(syr, UPLO, N, VALUE(ALPHA), WITH_LD(X), WITH_LD(A)); }
ROUTINE(spr) { BLAS_2D(spr, UPLO, N, VALUE(ALPHA), WITH_LD(X), DATA(A)); }
ROUTINE(syr2) { BLAS_2D(syr2, UPLO, N, VALUE(ALPHA), WITH_LD(X), WITH_LD(Y), WITH_LD(A)); }
ROUTINE(spr2) { BLAS_2D(spr2, UPLO, N, VALUE(ALPHA), WITH_LD(X), WITH_LD(Y), DATA(A)); }

/* Level 3 */

#define UPDATE_C VALUE(BETA), WITH_LD(C)
ROUTINE(gemm) { BLAS_2D(gemm, OP_A, transpose(call->op_b), M, N, K, VALUE(ALPHA), WITH_LD(A), WITH_LD(B), UPDATE_C); }
ROUTINE(symm) { BLAS_2D(symm, SIDE, UPLO, M, N, VALUE(ALPHA), WITH_LD(A), WITH_LD(B), UPDATE_C); }
ROUTINE(syrk) { BLAS_2D(syrk, UPLO, OP_A, N, K, VALUE(ALPHA), WITH_LD(A), UPDATE_C); }
ROUTINE(syr2k) { BLAS_2D(syr2k, UPLO, OP_A, N, K, VALUE(ALPHA), WITH_LD(A), WITH_LD(B), UPDATE_C); }
ROUTINE(trsm) { BLAS_2D(trsm, SIDE, TRIANGLE, M, N, VALUE(ALPHA), WITH_LD(A), WITH_LD(C)); }

/* cuBLAS's writes to a third matrix, which may be B. */
ROUTINE(trmm) {
    for (int column = 0; column < N && DATA(B) != DATA(C); column++)
        BLAS(copy, M, element(call, views[B], 0, column), 1, element(call, views[C], 0, column), 1);
    BLAS_2D(trmm, SIDE, TRIANGLE, M, N, VALUE(ALPHA), WITH_LD(A), WITH_LD(C));
}

/* One rectangle of C = alpha op(A) op(B)' + beta C. */
static void update_rectangle(const Call *call, const View *views, int row, int rows, int column, int columns) {
    bool plain = call->op_a == CUBLAS_OP_N;
    void *a = element(call, views[A], plain ? row : 0, plain ? 0 : row);
    void *b = element(call, views[B], plain ? column : 0, plain ? 0 : column);
    BLAS_2D(gemm, OP_A, plain ? CblasTrans : CblasNoTrans, rows, columns, K, VALUE(ALPHA), a, views[A].ld, b,
            views[B].ld, VALUE(BETA), element(call, views[C], row, column), views[C].ld);
}

/* A triangle is two smaller ones and a rectangle, so nearly all the work is in large products. */
static void update_triangle(const Call *call, const View *views, int first, int order) {
    int half = order / 2, middle = first + half;
    if (order == 1) update_rectangle(call, views, first, 1, first, 1);
    if (order <= 1) return;
    if (call->uplo == CUBLAS_FILL_MODE_UPPER)
        update_rectangle(call, views, first, half, middle, order - half);
    else
        update_rectangle(call, views, middle, order - half, first, half);
    update_triangle(call, views, first, half);
    update_triangle(call, views, middle, order - half);
}

ROUTINE(syrkx) { update_triangle(call, views, 0, N); }

/* Extensions */

enum { TILE = 64 };

typedef struct {
    int row, column, rows, columns;
} Tile;

/* A tile of op(operand), column-major. A term whose factor is zero is not read, and may be missing. */
static View term(const Call *call, View operand, cublasOperation_t op, double factor, Tile tile, double *room) {
    static const double zeros[TILE * TILE];
    if (factor == 0 || !operand.data) return (View){(void *)zeros, 0};
    if (op == CUBLAS_OP_N) return (View){element(call, operand, tile.row, tile.column), operand.ld};
    BLAS_2D(omatcopy, CblasTrans, tile.columns, tile.rows, 1, element(call, operand, tile.column, tile.row), operand.ld,
            (void *)room, tile.rows);
    return (View){room, tile.rows};
}

static void add_tile(const Call *call, const View *views, Tile tile) {
    double room_a[TILE * TILE], room_b[TILE * TILE];
    View a = term(call, views[A], call->op_a, VALUE(ALPHA), tile, room_a);
    View b = term(call, views[B], call->op_b, VALUE(BETA), tile, room_b);
    for (int column = 0; column < tile.columns; column++) {
        WITH_REAL(Real alpha = (Real)VALUE(ALPHA), beta = (Real)VALUE(BETA);
                  Real *c = element(call, views[C], tile.row, tile.column + column);
                  const Real *x = element(call, a, 0, column), *y = element(call, b, 0, column);
                  for (int row = 0; row < tile.rows; row++) c[row] = alpha * x[row] + beta * y[row];)
    }
}

/* Square tiles use a transposed operand's cache lines whole. With none, a tile is a run down one column. */
ROUTINE(geam) {
    int width = call->op_a == CUBLAS_OP_N && call->op_b == CUBLAS_OP_N ? 1 : TILE, height = TILE * TILE / width;
    for (int64_t column = 0; column < N; column += width)
        for (int64_t row = 0; row < M; row += height)
            add_tile(call, views,
                     (Tile){(int)row, (int)column, (int)MIN(height, M - row), (int)MIN(width, N - column)});
}

ROUTINE(dgmm) {
    int64_t step = views[X].ld, first = step < 0 ? (1 - call->operands[X].columns) * step : 0;
    int64_t down = call->side == CUBLAS_SIDE_LEFT ? step : 0, across = step - down;
    for (int64_t column = 0; M && column < N; column++) {
        WITH_REAL(Real *c = element(call, views[C], 0, column); const Real *a = element(call, views[A], 0, column),
                                                                *x = (const Real *)DATA(X) + first + column * across;
                  for (int64_t row = 0; row < M; row++) c[row] = a[row] * x[row * down];)
    }
}

/* LAPACK's, which OpenBLAS holds but declares in no header of its own. */
void sgetrf_(const int *m, const int *n, void *a, const int *lda, int *pivots, int *info);
void dgetrf_(const int *m, const int *n, void *a, const int *lda, int *pivots, int *info);

static int factor_without_pivots(const Call *call, View a) {
    int singular_at = 0;
    for (int i = 0; i < N; i++) {
        double pivot = value_at(call, element(call, a, i, i), 0);
        if (pivot == 0 && !singular_at) singular_at = i + 1;
        int rest = N - i - 1;
        if (pivot == 0 || !rest) continue;
        void *below = element(call, a, i + 1, i);
        BLAS(scal, rest, 1 / pivot, below, 1);
        BLAS_2D(ger, rest, rest, -1, below, 1, element(call, a, i, i + 1), a.ld, element(call, a, i + 1, i + 1), a.ld);
    }
    return singular_at;
}

/* In the three LU routines, B holds the pivots if there are any, and RESULT the row of the first zero pivot. */
ROUTINE(getrf) {
    int order = N, info = 0;
    if (DATA(B))
        (is_double(call) ? dgetrf_ : sgetrf_)(&order, &order, DATA(A), &views[A].ld, DATA(B), &info);
    else
        info = factor_without_pivots(call, views[A]);
    if (DATA(RESULT)) *(int *)DATA(RESULT) = info;
}

static void permute_rows(const Call *call, const View *views, bool backwards) {
    const int *pivots = DATA(B);
    for (int step = 0; pivots && step < N; step++) {
        int row = backwards ? N - 1 - step : step, other = pivots[row] - 1;
        if (other == row || other < 0 || other >= N) continue;
        BLAS(swap, K, element(call, views[C], row, 0), views[C].ld, element(call, views[C], other, 0), views[C].ld);
    }
}

static void solve_with_factor(const Call *call, const View *views, bool lower) {
    BLAS_2D(trsm, CblasLeft, lower ? CblasLower : CblasUpper, OP_A, lower ? CblasUnit : CblasNonUnit, N, K, 1,
            WITH_LD(A), WITH_LD(C));
}

ROUTINE(getrs) {
    bool plain = call->op_a == CUBLAS_OP_N;
    if (plain) permute_rows(call, views, false);
    solve_with_factor(call, views, plain);
    solve_with_factor(call, views, !plain);
    if (!plain) permute_rows(call, views, true);
}

ROUTINE(getri) {
    int singular_at = 0;
    for (int i = N - 1; i >= 0; i--) {
        memset(element(call, views[C], 0, i), 0, (size_t)N * type_bytes(call->precision));
        set_value(call, element(call, views[C], i, i), 0, 1);
        if (value_at(call, element(call, views[A], i, i), 0) == 0) singular_at = i + 1;
    }
    run_getrs(call, views);
    if (DATA(RESULT)) *(int *)DATA(RESULT) = singular_at;
}
