/* Entry points whose failures `lockstep check` hears of. Each function that a library defines is renamed, and this one
 * takes its name. It is a jump, unless calls are watched. Then api_watch makes the call, with a copy of more stack
 * than any function has arguments on, and looks at the result. */
#pragma once

#include "api/api.h"

#include <stdlib.h>

bool api_is_watched;

__attribute__((constructor)) static void decide_whether_to_watch(void) {
    const char *findings = getenv("LOCKSTEP_FINDINGS");
    api_is_watched = findings && *findings;
}

#define WATCH(name)                                                                                                    \
    __asm__(".pushsection .rodata\n.L" #name ": .string \"" #name "\"\n.popsection\n"                                  \
            ".pushsection .text\n.hidden unwatched_" #name "\n.globl " #name "\n.type " #name ", @function\n"          \
            ".p2align 4\n" #name ": endbr64\n"                                                                         \
            "cmpb $0, api_is_watched(%rip)\n"                                                                          \
            "je unwatched_" #name "\n"                                                                                 \
            "lea unwatched_" #name "(%rip), %r11\n"                                                                    \
            "lea .L" #name "(%rip), %r10\n"                                                                            \
            "jmp api_watch\n"                                                                                          \
            ".size " #name ", . - " #name "\n.popsection");

__asm__(".pushsection .text\n"
        ".type api_watch, @function\n"
        "api_watch: .cfi_startproc\n"
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "push %r10\n"
        "push %r10\n"
        ".rept 24\n"
        "pushq 216(%rsp)\n" /* the 24th argument on the stack, and then each one before it */
        ".endr\n"
        "call *%r11\n"
        "test %eax, %eax\n"
        "jz 1f\n"
        "mov %eax, -16(%rbp)\n"
        "mov -8(%rbp), %rdi\n"
        "mov %eax, %esi\n"
        "mov 8(%rbp), %rdx\n"
        "call api_call_failed\n"
        "mov -16(%rbp), %eax\n"
        "1: leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size api_watch, . - api_watch\n"
        ".popsection");
