/* Build options. Only known words reach clang. */
#include "opencl/compiler/compiler.h"

#include <string.h>

#define MATH_OPTIONS                                                                                                   \
    "-cl-denorms-are-zero -cl-no-signed-zeros -cl-unsafe-math-optimizations -cl-finite-math-only "                     \
    "-cl-fast-relaxed-math"

static const char passed_on[] =
    "-w -Werror -Wall -cl-single-precision-constant -cl-fp32-correctly-rounded-divide-sqrt -cl-mad-enable "
    "-cl-no-signed-zeros -cl-unsafe-math-optimizations -cl-finite-math-only -cl-fast-relaxed-math "
    "-cl-std=CL1.0 -cl-std=CL1.1 -cl-std=CL1.2 -cl-std=CL2.0 -cl-std=CL3.0";

/* These permit something, ask for what is always done, or tune another vendor's compiler. */
static const char ignored[] = "-cl-denorms-are-zero -cl-strict-aliasing -cl-opt-disable -cl-kernel-arg-info "
                              "-cl-uniform-work-group-size -g -O -O0 -O1 -O2 -O3 -O4 -O5";

static Words link_options(const Words *given) {
    bool makes_library = words_contain(given, "-create-library");
    vec_each(word, given)
        if (!is_one_of(*word, "-create-library " MATH_OPTIONS) &&
            !(makes_library && !strcmp(*word, "-enable-link-options")))
            refuse(CL_INVALID_LINKER_OPTIONS, "`%s` is not an option of the linker", *word);
    return *given;
}

Words translate_options(const char *options, Action action) {
    Words given = {0}, words = {0};
    words_unquote(&given, options);
    if (action == ACTION_LINK) return link_options(&given);
    cl_int invalid = action == ACTION_COMPILE ? CL_INVALID_COMPILER_OPTIONS : CL_INVALID_BUILD_OPTIONS;
    for (uint32_t i = 0; i < given.count; i++) {
        const char *word = given.items[i];
        if (is_one_of(word, "-D -U -I")) {
            if (++i == given.count) refuse(invalid, "the option `%s` needs a value", word);
            if (*given.items[i]) words_add(&words, text_format("%s%s", word, given.items[i]));
        } else if (starts_with(word, "-D") || starts_with(word, "-U") || starts_with(word, "-I") ||
                   starts_with(word, "-Wno-") || is_one_of(word, passed_on)) {
            words_add(&words, word);
        } else if (*word && !is_one_of(word, ignored) && !starts_with(word, "-cl-nv-")) {
            refuse(invalid, "`%s` is not a build option", word);
        }
        if (!strcmp(word, "-cl-mad-enable")) words_add(&words, "-ffp-contract=fast-honor-pragmas");
    }
    return words;
}
