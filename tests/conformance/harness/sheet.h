// A sheet is a case that runs PTX instruction forms over the rows of operands.h, and prints a line for each form.
//
//   SHEET(name) { FORM(r, "add.s32", "r0, r1"); }   prints   add.s32 r, r0, r1: DIGEST
//
// The body is compiled twice: for the device each form is inline PTX, and for the host it reports on the results.
#pragma once

#include "operands.h"

// Whether `result` is acceptable for this row of operands. Forms with a judge print a count in place of a digest.
using Judge = bool (*)(int row, uint64_t result);

constexpr int SHEET_FORMS = 512;

#ifdef __CUDA_ARCH__
#define STORE_RESULT(name, width, ...)                                                                                 \
    __device__ __forceinline__ void store_##name(uint64_t *to) {                                                       \
        asm volatile("st.b" #width " [%0], " #name ";" ::"l"(to));                                                     \
    }
FAMILIES(STORE_RESULT)
#define JUDGED(family, text, ...)                                                                                      \
    do {                                                                                                               \
        asm volatile("{" text ";}");                                                                                   \
        store_##family(results);                                                                                       \
        results += OPERAND_ROWS;                                                                                       \
    } while (0)
#else
#define JUDGED(family, text, ...)                                                                                      \
    (report_form(text, families[FAMILY_##family], results, __VA_ARGS__), results += OPERAND_ROWS)
#endif

// Several instructions that leave their result in the family's register.
#define SEQUENCE(family, text) JUDGED(family, text, nullptr)
#define FORM(family, opcode, sources) SEQUENCE(family, opcode " " #family ", " sources)
#define UNARY(family, opcode) FORM(family, opcode, #family "0")
#define BINARY(family, opcode) FORM(family, opcode, #family "0, " #family "1")
#define TERNARY(family, opcode) FORM(family, opcode, #family "0, " #family "1, " #family "2")
// An instruction that writes the predicate p, or the pair p|q.
#define TEST(opcode, sources) SEQUENCE(r, opcode " p, " sources "; selp.b32 r, 1, 0, p")
#define TEST_PAIR(opcode, sources) SEQUENCE(r, opcode " p|q, " sources "; selp.b32 r, 1, 0, p; @q or.b32 r, r, 2")

static void report_form(const char *text, const Family &family, uint64_t *results, Judge judge) {
    int rejected = 0;
    for (int row = 0; row < OPERAND_ROWS; row++) {
        results[row] = without_nan_payload(family, results[row]);
        rejected += judge && !judge(row, results[row]);
    }
    printf("%s:", text);
    if (print_values)
        for (int row = 0; row < OPERAND_ROWS; row++)
            printf(" %llx%s", (long long)results[row], judge && !judge(row, results[row]) ? "!" : "");
    else if (judge)
        printf(" %d outside the bound", rejected);
    else
        printf(" %08x", digest(results, OPERAND_ROWS * sizeof *results));
    printf("\n");
}

static void show_operands() {
    for (int i = 0; i < 3 * FAMILY_COUNT; i++) {
        printf("operand %s%d:", families[i / 3].name, i % 3);
        for (int row = 0; row < OPERAND_ROWS; row++) printf(" %llx", (long long)operand(i / 3, i % 3, row));
        printf("\n");
    }
}

#define LOAD_OPERAND(name, width, position)                                                                            \
    asm volatile("ld.b" #width " " #name #position                                                                     \
                 ", [%0];" ::"l"(operands + (FAMILY_##name * 3 + position) * OPERAND_ROWS));
#define LOAD_FAMILY(name, width, ...)                                                                                  \
    asm volatile(".reg .b" #width " " #name ", " #name "0, " #name "1, " #name "2;");                                  \
    LOAD_OPERAND(name, width, 0) LOAD_OPERAND(name, width, 1) LOAD_OPERAND(name, width, 2)

// With UNIFORM_OPERANDS a block takes a row, so every operand is the same across its warp.
#ifndef UNIFORM_OPERANDS
#define UNIFORM_OPERANDS 0
#endif
constexpr int ROWS_PER_BLOCK = UNIFORM_OPERANDS ? 1 : 128;

template <void forms(uint64_t *)> __global__ void sheet_kernel(const uint64_t *operands, uint64_t *results) {
    int row = UNIFORM_OPERANDS ? blockIdx.x : blockIdx.x * ROWS_PER_BLOCK + threadIdx.x;
    operands += row;
    FAMILIES(LOAD_FAMILY)
    asm volatile(".reg .pred p, q, p0, p1; setp.lt.s32 p0, r2, 0; setp.lt.s16 p1, h2, h0;");
    forms(results + row);
}

template <void forms(uint64_t *)> void run_sheet() {
    static uint64_t *operands = device_array<uint64_t>(3 * FAMILY_COUNT * OPERAND_ROWS, [](int i) {
        return operand(i / OPERAND_ROWS / 3, i / OPERAND_ROWS % 3, i % OPERAND_ROWS);
    });
    static uint64_t copy[SHEET_FORMS * OPERAND_ROWS];
    uint64_t *results = device_array<uint64_t>(SHEET_FORMS * OPERAND_ROWS);
    sheet_kernel<forms><<<OPERAND_ROWS / ROWS_PER_BLOCK, ROWS_PER_BLOCK>>>(operands, results);
    MUST(cudaGetLastError());
    MUST(cudaMemcpy(copy, results, sizeof copy, cudaMemcpyDeviceToHost));
    MUST(cudaFree(results));
    if (print_values) show_operands();
    forms(copy);
}

#define SHEET(name)                                                                                                    \
    __host__ __device__ __forceinline__ void name(uint64_t *results);                                                  \
    CASE(name) { run_sheet<name>(); }                                                                                  \
    __host__ __device__ __forceinline__ void name(uint64_t *results)
