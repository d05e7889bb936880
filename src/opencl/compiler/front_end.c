/* OpenCL C to unoptimised bitcode, by clang. Everything passes through memory, so no folder need be writable. */
#include "base/bits.h"
#include "base/file.h"
#include "opencl/abi.h"
#include "opencl/compiler/compiler.h"
#include "opencl/tools.h"
#include "tool/child.h"
#include "tool/dependencies.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

/* Where clang sees the headers that clCompileProgram was given. */
#define HEADER_FOLDER "/lockstep-headers"

static int source_fd, bitcode_fd;

static int memory_file(const char *prefix, const char *bytes, size_t size) {
    int fd = memfd_create("lockstep", 0);
    if (fd < 0 || dprintf(fd, "%s", prefix) < 0 || write(fd, bytes, size) != (ssize_t)size || lseek(fd, 0, SEEK_SET))
        refuse(CL_OUT_OF_HOST_MEMORY, "cannot make a file in memory: %s", strerror(errno));
    return fd;
}

static const char *path_of(int fd) { return text_format("/proc/self/fd/%d", fd); }

/* The text as a file that line information knows by a name of its own. */
static int source_file(const char *stem, Item text) {
    if (starts_with(text.bytes, "\xef\xbb\xbf")) text = (Item){text.bytes + 3, text.size - 3, text.tag};
    if (starts_with(text.bytes, "\xff\xfe") || starts_with(text.bytes, "\xfe\xff")) {
        char *wide = malloc(text.size + 1);
        text.bytes = wide ? file_decode_text(memcpy(wide, text.bytes, text.size + 1), &text.size) : NULL;
        if (!text.bytes) refuse(0, "the %s starts as UTF-16, but is not; save it as UTF-8", stem);
    }
    const char *name = text_format("%s-%08x.cl", stem, (uint32_t)XXH3_64bits(text.bytes, text.size));
    bundle_add_named(&reply, ITEM_FILE, name, text.bytes, text.size);
    return memory_file(text_format("#line 1 \"%s\"\n", name), text.bytes, text.size);
}

static const char *require_clang(void) {
    char path[PATH_MAX];
    if (!find_clang(path))
        refuse(CL_COMPILER_NOT_AVAILABLE, "OpenCL C needs clang-%d on PATH; install the package of that name",
               LOCKSTEP_LLVM_VERSION);
    return text_format("%s", path);
}

static void add_language(Words *command, const Words *options) {
    Words extensions = {0};
    words_split(&extensions, LANGUAGE_EXTENSIONS, " ");
    if (words_contain(options, "-cl-std=CL2.0") || words_contain(options, "-cl-std=CL3.0")) {
        words_split(&extensions,
                    "cl_khr_subgroups __opencl_c_subgroups __opencl_c_fp64 __opencl_c_images "
                    "__opencl_c_3d_image_writes __opencl_c_int64",
                    " ");
        words_split(command, "-Dcl_khr_subgroup_shuffle=1 -Dcl_khr_subgroup_shuffle_relative=1", " ");
    }
    if (words_contain(options, "-cl-std=CL2.0")) words_add(&extensions, "__opencl_c_generic_address_space");
    const char *list = "-cl-ext=-all";
    vec_each(extension, &extensions) list = text_format("%s,+%s", list, *extension);
    words_add_all(command,
                  (const char *[]){"-Xclang", list, "-D__OPENCL_VERSION__=120", "-D__IMAGE_SUPPORT__=1", NULL});
    /* The compilers that most kernels were written for only warn of these. */
    if (!words_contain(options, "-Werror"))
        words_split(command, "-Wno-error=incompatible-pointer-types -Wno-error=int-conversion -Wno-error=implicit-int",
                    " ");
}

static void note_if_unrepeatable(const char *text) {
    if (!text || strstr(text, "__DATE__") || strstr(text, "__TIME") || strstr(text, "__has_include"))
        bundle_add_text(&reply, ITEM_UNREPEATABLE, "");
}

static void add_dependencies(const char *rule, const Words *options) {
    Words listed = {0}, files = {0}, folders = {0}, known = {0};
    dependencies_from_compiler(&listed, rule);
    vec_each(file, &listed)
        if (!starts_with(*file, HEADER_FOLDER)) words_add(&files, *file);
    vec_each(file, &files) note_if_unrepeatable(read_file(*file));
    vec_each(option, options)
        if (starts_with(*option, "-I")) words_add(&folders, *option + 2);
    words_add(&folders, ".");
    dependencies_add_rivals(&files, &folders);
    vec_each(file, &files) {
        if (words_contain(&known, *file)) continue;
        words_add(&known, *file);
        uint64_t digest = file_digest(*file);
        bundle_add_named(&reply, ITEM_DEPENDENCY, *file, &digest, sizeof digest);
    }
}

static void redirect(void) {
    dup2(source_fd, STDIN_FILENO);
    dup2(bitcode_fd, STDOUT_FILENO);
}

/* What NVIDIA's compiler takes and clang does not. A source gets a remedy only after clang has rejected it so. */
static const struct {
    const char *message, *macro;
} remedies[] = {
    {"global sampler requires a const", "-Dsampler_t=const sampler_t"},
    {"call to 'mul24' is ambiguous", "-Dmul24(a,b)=((a)*(b))"},
    {"call to 'mad24' is ambiguous", "-Dmad24(a,b,c)=((a)*(b)+(c))"},
    {"undeclared identifier 'asm'", "-Dasm=__asm__"},
    {"undeclared function 'asm'", "-Dasm=__asm__"},
};

static bool add_remedies(Words *command, const char *log) {
    uint32_t before = command->count;
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (strstr(log, remedies[i].message) && !words_contain(command, remedies[i].macro))
            words_add(command, remedies[i].macro);
    return command->count > before;
}

static void run_clang(Words *command) {
    const char *log = NULL;
    int status = 0;
    do {
        lseek(source_fd, 0, SEEK_SET);
        status = capture(command->items[0], command->items, STDERR_FILENO, redirect, &log);
    } while (status && add_remedies(command, log));
    fputs(log, stderr);
    if (status) refuse(0, "the program does not compile");
}

LLVMMemoryBufferRef run_front_end(const Bundle *request, const Words *options) {
    Item source = bundle_find(request, ITEM_SOURCE);
    source_fd = source_file("program", source);
    bitcode_fd = memory_file("", "", 0);
    int rule_fd = memory_file("", "", 0);
    note_if_unrepeatable(source.bytes);

    Words command = {0};
    words_add(&command, require_clang());
    words_split(&command,
                "--target=" LOCKSTEP_OPENCL_TRIPLE " -march=" LOCKSTEP_OPENCL_GPU " -nostdlibinc -O2 -fno-math-errno "
                "-fno-strict-aliasing -fomit-frame-pointer -Xclang -disable-llvm-passes -cl-kernel-arg-info "
                "-gline-directives-only "
                "-fdebug-compilation-dir=. -fno-crash-diagnostics -emit-llvm -c -x cl - -o - -MMD -MT program -MF",
                " ");
    words_add(&command, path_of(rule_fd));
    words_split(&command, "-Xclang -target-feature -Xclang " LOCKSTEP_OPENCL_FEATURES, " ");
    add_language(&command, options);
    bundle_each(header, request, ITEM_HEADER) {
        int fd = source_file("header", item_rest(header));
        const char *mapping = text_format(HEADER_FOLDER "/%s;%s", header.bytes, path_of(fd));
        words_add_all(&command,
                      (const char *[]){"-Xclang", "-remap-file", "-Xclang", mapping, "-I", HEADER_FOLDER, NULL});
    }
    words_add_all(&command, options->items);
    words_add(&command, "-I.");

    run_clang(&command);
    add_dependencies(read_all(rule_fd), options);
    LLVMMemoryBufferRef bitcode = NULL;
    char *message = NULL;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path_of(bitcode_fd), &bitcode, &message))
        refuse(0, "cannot read clang's output: %s", message);
    return bitcode;
}
