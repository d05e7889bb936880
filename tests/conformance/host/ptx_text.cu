// PTX as people and other compilers write it, and text that is not PTX.
// nvcc: -lcuda
#include "../harness/driver.h"

#define HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"
#define ENTRY ".visible .entry k(.param .u64 out)"
#define OPEN "{\n.reg .b32 %r<9>;\n.reg .b64 %rd<4>;\n.reg .pred %p;\nld.param.u64 %rd1, [out];\nmov.b32 %r1, 0;\n"
#define CLOSE "\nst.b32 [%rd1], %r1;\nret;\n}\n"
#define KERNEL(body) HEAD ENTRY OPEN body CLOSE

// Loads the text and, if that works, prints what its kernel `k` stores.
static void load_and_run(const char *label, const char *text) {
    int *out = device_array<int>(1), value = 0;
    CUmodule module;
    CUfunction kernel;
    CUresult status = cuModuleLoadData(&module, text);
    if (status != CUDA_SUCCESS) return show_status(label, status);
    void *arguments[] = {&out};
    MUST(cuModuleGetFunction(&kernel, module, "k"));
    MUST(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments, NULL));
    MUST(cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost));
    MUST(cuModuleUnload(module));
    printf("%s: %d\n", label, value);
}

CASE(accepted) {
    load_and_run("literals", KERNEL("add.s32 %r1, 0x10, 010; add.s32 %r1, %r1, 0b101; add.s32 %r1, %r1, 1000U;"));
    load_and_run("constant expressions",
                 KERNEL("mov.s32 %r1, (3 + 4) * -2 + (1 << 8) + (7 > 2 ? 1000 : 0) + (~0 & 0x10000) + WARP_SZ;"));
    load_and_run("comments and CRLF", KERNEL("/* one\r\n two */ mov.b32 /* in */ %r1,\r\n\t7; // a stray \"\r\n"));
    load_and_run("nested scopes", KERNEL("{ .reg .b32 %r1; mov.b32 %r1, 5; { .reg .b32 t; mov.b32 t, %r1; mov.b32 %r2, "
                                         "t; } } add.s32 %r1, %r1, %r2;"));
    load_and_run(
        "labels per scope",
        KERNEL("{ bra L; add.s32 %r1, %r1, 1; L: add.s32 %r1, %r1, 10; } { bra.uni L; L: add.s32 %r1, %r1, 100; }"));
    load_and_run("vector registers", KERNEL(".reg .v4 .b32 v; mov.v4.b32 v, {1, 2, 3, 4}; add.s32 %r1, v.y, v.w; "
                                            "mov.b32 v.x, 50; add.s32 %r1, %r1, v.r;"));
    load_and_run("no final ret", HEAD ENTRY OPEN "st.b32 [%rd1], 3; }");
    load_and_run("old version and target",
                 ".version 3.2\n.target sm_35\n.address_size 64\n" ENTRY OPEN "mov.b32 %r1, 4;" CLOSE);
    load_and_run("directives",
                 HEAD ".file 1 \"a b:c.cu\", 0, 0\n" ENTRY " .maxntid 64, 1, 1 .minnctapersm 2 .maxnreg 32" OPEN
                      ".loc 1 2 3\n.pragma \"nounroll\";\nmov.b32 %r1, 6;" CLOSE);
    load_and_run(
        "initialisers", HEAD
        ".global .s32 m[2][3] = {{1, 2, 4}, {5, 6}};\n.const .u16 c[] = {7, 8};\n"
        ".global .u64 p = generic(m) + 16;\n" ENTRY OPEN
        "ld.global.u64 %rd2, [p]; ld.b32 %r1, [%rd2]; ld.const.u16 %r2, [c+2]; mad.lo.s32 %r1, %r1, 10, %r2;" CLOSE);
    load_and_run("register parameters",
                 HEAD ".func (.reg .b32 sum) f(.reg .b32 a, .reg .b32 b) { add.s32 sum, a, b; ret; }\n" ENTRY OPEN
                      "mov.b32 %r2, 20; call (%r1), f, (%r2, 22);" CLOSE);
    load_and_run("declared before defined",
                 HEAD ".func (.param .b32 r) f();\n" ENTRY OPEN
                      "{ .param .b32 got; call.uni (got), f, (); ld.param.b32 %r1, [got]; }" CLOSE
                      ".func (.param .b32 r) f() { st.param.b32 [r], 11; ret; }");
    load_and_run(
        "a rare instruction that is never reached",
        KERNEL(
            "setp.eq.u64 %p, %rd1, 0; @%p brkpt; @%p pmevent 1; @%p discard.global.L2 [%rd1], 128; mov.b32 %r1, 12;"));
}

CASE(refused) {
    load_and_run("unknown mnemonic", KERNEL("frobnicate.b32 %r1, %r1;"));
    load_and_run("unknown modifier", KERNEL("add.sideways.s32 %r1, %r1, 1;"));
    load_and_run("missing type", KERNEL("add %r1, %r1, 1;"));
    load_and_run("missing operand", KERNEL("add.s32 %r1, %r1;"));
    load_and_run("operand of the wrong size", KERNEL("add.s32 %r1, %rd1, 1;"));
    load_and_run("undeclared register", KERNEL("mov.b32 %r9, 1;"));
    load_and_run("undefined label", KERNEL("bra nowhere;"));
    load_and_run("label defined twice", KERNEL("L: mov.b32 %r1, 1; L: mov.b32 %r1, 2;"));
    load_and_run("missing semicolon", KERNEL("mov.b32 %r1, 1"));
    load_and_run("cut short", HEAD ENTRY OPEN "add.s32 %r1,");
    load_and_run("unclosed comment", KERNEL("/*"));
    load_and_run("undefined function", HEAD ".extern .func missing();\n" ENTRY OPEN "call missing, ();" CLOSE);
}

// NVIDIA's driver calls text that has no .version an invalid image, and lockstep's calls it invalid PTX.
CASE(not_ptx) {
    const char *texts[] = {ENTRY OPEN CLOSE, "This is not PTX at all.", ""};
    for (const char *text : texts) {
        CUmodule module;
        CUresult status = cuModuleLoadData(&module, text);
        SHOW_VALUE(status == CUDA_ERROR_INVALID_IMAGE || status == CUDA_ERROR_INVALID_PTX);
    }
}
