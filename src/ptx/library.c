/* Device-runtime functions that are best written in PTX. Numba's grid groups call these. */
#include "base/text.h"
#include "ptx/externals.h"

#include <string.h>

bool ptx_library_may_define(const char *name) { return starts_with(name, "cudaCG"); }

/* A grid's handle is its workspace. The barrier is the workspace's second word, which the toolkit's headers use the
 * same way: the blocks' arrivals add up to 2^31, so its top bit flips when the last one comes. */
const char ptx_library[] = ".version 9.0\n"
                           ".weak .func (.reg .b64 handle) cudaCGGetIntrinsicHandle(.reg .b32 scope) {\n"
                           "    mov.b64 handle, {%envreg2, %envreg1};\n"
                           "}\n"
                           ".weak .func (.reg .b32 status) cudaCGSynchronize(.reg .b64 handle, .reg .b32 flags) {\n"
                           "    .reg .b32 blocks, block, thread, share, before, now;\n"
                           "    .reg .pred p;\n"
                           "    setp.eq.u64 p, handle, 0;\n"
                           "    @p trap; // the launch was not cooperative\n"
                           "    lop3.b32 thread, %tid.x, %tid.y, %tid.z, 0xfe; // zero in one thread of each block\n"
                           "    lop3.b32 block, %ctaid.x, %ctaid.y, %ctaid.z, 0xfe;\n"
                           "    mul.lo.u32 blocks, %nctaid.x, %nctaid.y;\n"
                           "    mul.lo.u32 blocks, blocks, %nctaid.z;\n"
                           "    bar.sync 0;\n"
                           "    setp.ne.u32 p, thread, 0;\n"
                           "    @p bra done;\n"
                           "    sub.u32 share, 0x80000001, blocks;\n"
                           "    setp.ne.u32 p, block, 0;\n"
                           "    @p mov.u32 share, 1;\n"
                           "    atom.global.release.gpu.add.u32 before, [handle + 4], share;\n"
                           "wait:\n"
                           "    ld.global.acquire.gpu.u32 now, [handle + 4];\n"
                           "    xor.b32 now, now, before;\n"
                           "    setp.ge.s32 p, now, 0;\n"
                           "    @p bra wait;\n"
                           "done:\n"
                           "    bar.sync 0;\n"
                           "    mov.u32 status, 0;\n"
                           "}\n"
                           ".weak .func (.reg .b32 status) cudaCGSynchronizeGrid(.reg .b64 handle, .reg .b32 flags) {\n"
                           "    call (status), cudaCGSynchronize, (handle, flags);\n"
                           "}\n";
