#include "cli/architectures.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef enum { OPTION_NONE, OPTION_ARCH, OPTION_CODE, OPTION_GENCODE } OptionKind;

typedef struct {
    OptionKind kind;
    uint32_t index;    /* of the argument that holds the value */
    size_t name_bytes; /* before the value in that argument */
    const char *value;
} TargetOption;

typedef Vec(TargetOption) TargetOptions;

static OptionKind option_kind(const char *name) {
    if (is_one_of(name, "-arch --gpu-architecture")) return OPTION_ARCH;
    if (is_one_of(name, "-code --gpu-code")) return OPTION_CODE;
    return is_one_of(name, "-gencode --generate-code") ? OPTION_GENCODE : OPTION_NONE;
}

static TargetOptions find_options(const Words *args) {
    TargetOptions options = {0};
    for (uint32_t i = 1; i < args->count; i++) {
        const char *arg = args->items[i];
        size_t length = strcspn(arg, "=");
        OptionKind kind = option_kind(text_format("%.*s", (int)length, arg));
        if (starts_with(arg, "-X") && !arg[length]) {
            i++; /* the next one is another tool's */
        } else if (kind && arg[length]) {
            vec_push(&command_arena, &options, {kind, i, length + 1, arg + length + 1});
        } else if (kind && i + 1 < args->count) {
            i++;
            vec_push(&command_arena, &options, {kind, i, 0, args->items[i]});
        }
    }
    return options;
}

bool architectures_named(const Words *args) { return find_options(args).count > 0; }

bool architectures_need_device(const Words *args) {
    TargetOptions options = find_options(args);
    vec_each(option, &options) {
        if (is_one_of(option->value, "native all all-major")) return true;
    }
    return false;
}

/* The oldest supported architecture that is no older than `wanted`, or `wanted` if it is newer than them all. */
static int next_supported(int wanted, const Targets *targets) {
    int best = 0;
    vec_each(supported, &targets->supported) {
        if (*supported >= wanted && (!best || *supported < best)) best = *supported;
    }
    return best ? best : wanted;
}

/* Every number after an underscore is an architecture: sm_60, compute_60, lto_60. */
static const char *raise_dropped(const char *value, const Targets *targets, const char **notice) {
    const char *result = "";
    for (const char *mark; (mark = strchr(value, '_')) && isdigit((unsigned char)mark[1]);) {
        char *end;
        int wanted = (int)strtol(mark + 1, &end, 10), raised = next_supported(wanted, targets);
        if (raised != wanted && !*notice)
            *notice = text_format("this nvcc cannot build for sm_%d; building for sm_%d instead", wanted, raised);
        result = text_format("%s%.*s_%d", result, (int)(mark - value), value, raised);
        value = end;
    }
    return text_format("%s%s", result, value);
}

/* The "90a" of the first "compute_90a" or "lto_90a" in `value`. */
static const char *first_architecture(const char *value) {
    const char *mark = strchr(value, '_');
    return mark ? text_format("%.*s", (int)strspn(mark + 1, "0123456789af"), mark + 1) : NULL;
}

static bool code_has_ptx(const char *gencode) {
    const char *code = strstr(gencode, "code=");
    if (!code) return false;
    const char *ptx = strstr(code, "compute_"), *later_arch = strstr(code, "arch=");
    return ptx && (!later_arch || ptx < later_arch);
}

/* Whether nvcc refuses a second target: its output is one image, or -dlto chooses the images and keeps PTX. */
static bool takes_one_target(const Words *args) {
    vec_each(arg, args) {
        if (is_one_of(*arg, "-ptx --ptx -cubin --cubin -optix-ir --optix-ir -ltoir --ltoir -dlto --dlink-time-opt"))
            return true;
    }
    return false;
}

/* The architecture whose PTX `option` would leave out, or NULL. */
static const char *missing_ptx(const TargetOption *option, const TargetOptions *options, const Targets *targets) {
    if (option->kind == OPTION_GENCODE) {
        const char *arch = strstr(option->value, "arch=");
        return arch && !code_has_ptx(option->value) ? first_architecture(arch) : NULL;
    }
    if (option->kind != OPTION_ARCH) return NULL;
    if (starts_with(option->value, "all")) return text_format("%d", next_supported(targets->native, targets));
    bool has_ptx = !starts_with(option->value, "lto_");
    vec_each(other, options) {
        if (other->kind == OPTION_CODE) has_ptx = strstr(other->value, "compute_") != NULL;
    }
    return has_ptx ? NULL : first_architecture(option->value);
}

const char *architectures_rewrite(Words *args, const Targets *targets) {
    const char *notice = NULL;
    TargetOptions options = find_options(args);
    vec_each(option, &options) {
        if (!strcmp(option->value, "native")) option->value = text_format("sm_%d", targets->native);
        option->value = raise_dropped(option->value, targets, &notice);
        const char **arg = &args->items[option->index];
        *arg = text_format("%.*s%s", (int)option->name_bytes, *arg, option->value);
    }
    if (takes_one_target(args)) return notice;
    vec_each(option, &options) {
        const char *arch = missing_ptx(option, &options, targets);
        const char *gencode = arch ? text_format("-gencode=arch=compute_%s,code=compute_%s", arch, arch) : NULL;
        if (gencode && !words_contain(args, gencode)) words_add(args, gencode);
    }
    return notice;
}
