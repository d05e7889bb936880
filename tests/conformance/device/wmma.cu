// The wmma interface: products in every shape and type, and which element of a matrix each lane's fragment holds.
#include "../harness/cases.h"

#include <cuda_bf16.h>
#include <mma.h>
#include <type_traits>

using namespace nvcuda::wmma;

constexpr int PITCH = 48, ELEMENTS = 32 * PITCH;

template <class Stored, class Element, class Sum, int M, int N, int K, class LayoutA, class LayoutB>
__global__ void multiply(float *out, layout_t layout) {
    __shared__ __align__(32) Stored a[ELEMENTS], b[ELEMENTS];
    __shared__ __align__(32) Sum c[ELEMENTS];
    for (int i = threadIdx.x; i < ELEMENTS; i += 32)
        a[i] = (int)(noise(i) % 7), b[i] = (int)(noise(~i) % 5), c[i] = i % 11;
    __syncwarp();
    fragment<matrix_a, M, N, K, Element, LayoutA> left;
    fragment<matrix_b, M, N, K, Element, LayoutB> right;
    fragment<accumulator, M, N, K, Sum> sum;
    load_matrix_sync(left, a, PITCH);
    load_matrix_sync(right, b, PITCH);
    load_matrix_sync(sum, c, PITCH, mem_row_major);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c, sum, PITCH, layout);
    __syncwarp();
    for (int i = threadIdx.x; i < ELEMENTS; i += 32) out[i] = c[i];
}

// Writes row * 100 + column for each element of each lane's fragment.
template <class Fragment, class Stored, bool by_columns, class... Layout>
__global__ void locate(float *out, Layout... layout) {
    __shared__ __align__(32) Stored majors[ELEMENTS], minors[ELEMENTS];
    for (int i = threadIdx.x; i < ELEMENTS; i += 32) majors[i] = i / PITCH, minors[i] = i % PITCH;
    __syncwarp();
    Fragment rows, columns;
    load_matrix_sync(rows, by_columns ? minors : majors, PITCH, layout...);
    load_matrix_sync(columns, by_columns ? majors : minors, PITCH, layout...);
    for (int i = 0; i < rows.num_elements; i++)
        out[i * 32 + threadIdx.x] = (float)rows.x[i] * 100 + (float)columns.x[i];
}

template <class Fragment, class Stored, bool by_columns, class... Layout>
static void show_layout(const char *name, Layout... layout) {
    float *out = device_array<float>(ELEMENTS);
    locate<Fragment, Stored, by_columns><<<1, 32>>>(out, layout...);
    for (int i = 0; i < Fragment::num_elements; i++) {
        printf("%s x[%d]", name, i);
        show_device("", out + i * 32, 32);
    }
}

#define PRODUCT(layout, ...)                                                                                           \
    multiply<__VA_ARGS__><<<1, 32>>>(out, layout);                                                                     \
    show_device(#__VA_ARGS__ ", " #layout, out, ELEMENTS)

CASE(products) {
    float *out = device_array<float>(ELEMENTS);
    PRODUCT(mem_row_major, half, half, float, 16, 16, 16, row_major, col_major);
    PRODUCT(mem_col_major, half, half, half, 16, 16, 16, col_major, row_major);
    PRODUCT(mem_row_major, half, half, float, 32, 8, 16, row_major, row_major);
    PRODUCT(mem_col_major, half, half, float, 8, 32, 16, col_major, col_major);
    PRODUCT(mem_row_major, nv_bfloat16, nv_bfloat16, float, 16, 16, 16, row_major, col_major);
    PRODUCT(mem_row_major, nv_bfloat16, nv_bfloat16, float, 8, 32, 16, col_major, row_major);
    PRODUCT(mem_row_major, float, precision::tf32, float, 16, 16, 8, row_major, col_major);
    PRODUCT(mem_col_major, signed char, signed char, int, 16, 16, 16, row_major, col_major);
    PRODUCT(mem_row_major, unsigned char, unsigned char, int, 32, 8, 16, col_major, row_major);
    PRODUCT(mem_row_major, double, double, double, 8, 8, 4, row_major, col_major);
}

#define SHOW_OPERAND(use, Stored, Element, layout, ...)                                                                \
    show_layout<fragment<use, __VA_ARGS__, Element, layout>, Stored, std::is_same<layout, col_major>::value>(          \
        #use " " #Element " " #layout " " #__VA_ARGS__)
#define SHOW_SUM(Sum, ...)                                                                                             \
    show_layout<fragment<accumulator, __VA_ARGS__, Sum>, Sum, false>("accumulator " #Sum " " #__VA_ARGS__,             \
                                                                     mem_row_major)

CASE(accumulator_layouts) {
    SHOW_SUM(float, 16, 16, 16);
    SHOW_SUM(half, 16, 16, 16);
    SHOW_SUM(float, 32, 8, 16);
    SHOW_SUM(float, 8, 32, 16);
    SHOW_SUM(float, 16, 16, 8);
    SHOW_SUM(int, 16, 16, 16);
    SHOW_SUM(double, 8, 8, 4);
}

CASE(operand_layouts) {
    SHOW_OPERAND(matrix_a, half, half, row_major, 16, 16, 16);
    SHOW_OPERAND(matrix_a, half, half, col_major, 16, 16, 16);
    SHOW_OPERAND(matrix_b, half, half, col_major, 16, 16, 16);
    SHOW_OPERAND(matrix_a, half, half, row_major, 32, 8, 16);
    SHOW_OPERAND(matrix_b, half, half, row_major, 32, 8, 16);
    SHOW_OPERAND(matrix_a, half, half, row_major, 8, 32, 16);
    SHOW_OPERAND(matrix_b, half, half, col_major, 8, 32, 16);
    SHOW_OPERAND(matrix_a, nv_bfloat16, nv_bfloat16, row_major, 16, 16, 16);
    SHOW_OPERAND(matrix_b, nv_bfloat16, nv_bfloat16, col_major, 16, 16, 16);
    SHOW_OPERAND(matrix_a, float, precision::tf32, row_major, 16, 16, 8);
    SHOW_OPERAND(matrix_b, float, precision::tf32, col_major, 16, 16, 8);
    SHOW_OPERAND(matrix_a, signed char, signed char, row_major, 16, 16, 16);
    SHOW_OPERAND(matrix_b, signed char, signed char, col_major, 16, 16, 16);
    SHOW_OPERAND(matrix_a, double, double, row_major, 8, 8, 4);
    SHOW_OPERAND(matrix_b, double, double, col_major, 8, 8, 4);
}
