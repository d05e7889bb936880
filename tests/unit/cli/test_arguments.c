#include "tool/dependencies.h"
#include "unit.h"

#include "base/bits.h"
#include "cli/architectures.h"
#include "cli/diagnosis.h"
#include "cli/run_options.h"

#include <string.h>

static Words words_of(const char *text) {
    Words words = {0};
    words_unquote(&words, text);
    return words;
}

static const char *joined(const Words *words) {
    const char *text = "";
    vec_each(word, words) text = text_format("%s%s%s", text, word == words->items ? "" : "|", *word);
    return text;
}

static void response_files_are_unquoted(void **state) {
    (void)state;
    Words words = words_of(" a\\ b \"c 'd\"e\r\n'' f\\");
    assert_string_equal(joined(&words), "a b|c 'de||f\\");
}

static void targets_keep_ptx_and_are_raised(void **state) {
    (void)state;
#define PTX(arch) " -gencode=arch=compute_" arch ",code=compute_" arch
    static const struct {
        const char *given, *expected;
        bool has_notice;
    } cases[] = {
        {"-arch=sm_90", "-arch=sm_90", false},
        {"-arch sm_60", "-arch sm_75", true},
        {"--gpu-architecture=native", "--gpu-architecture=sm_90", false},
        {"-arch=sm_101a", "-arch=sm_110a", true},
        {"-arch=sm_999", "-arch=sm_999", false},
        {"-arch=all-major", "-arch=all-major" PTX("90"), false},
        {"-arch=lto_90", "-arch=lto_90" PTX("90"), false},
        {"-arch=compute_80 -code=sm_80", "-arch=compute_80 -code=sm_80" PTX("80"), false},
        {"-arch=compute_80 -code=sm_80,compute_80", "-arch=compute_80 -code=sm_80,compute_80", false},
        {"-gencode arch=compute_90a,code=sm_90a", "-gencode arch=compute_90a,code=sm_90a" PTX("90a"), false},
        {"-gencode code=sm_80,arch=compute_80", "-gencode code=sm_80,arch=compute_80" PTX("80"), false},
        {"--generate-code=arch=compute_52,code=[compute_52,sm_52]",
         "--generate-code=arch=compute_75,code=[compute_75,sm_75]", true},
        {"-gencode=arch=compute_35,code=sm_35 -gencode=arch=compute_50,code=sm_50",
         "-gencode=arch=compute_75,code=sm_75 -gencode=arch=compute_75,code=sm_75" PTX("75"), true},
        {"-cubin -gencode=arch=compute_90,code=sm_90", "-cubin -gencode=arch=compute_90,code=sm_90", false},
        {"-Xptxas -arch=sm_60 -o sm_60 -arch", "-Xptxas -arch=sm_60 -o sm_60 -arch", false},
    };
#undef PTX
    int supported[] = {75, 80, 90, 110, 100};
    Targets targets = {{supported, COUNT_OF(supported), COUNT_OF(supported)}, 90};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Words args = words_of(text_format("nvcc %s", cases[i].given));
        Words expected = words_of(text_format("nvcc %s", cases[i].expected));
        assert_int_equal(architectures_rewrite(&args, &targets) != NULL, cases[i].has_notice);
        assert_string_equal(joined(&args), joined(&expected));
    }
}

static RunOptions parse_run(const char *line) {
    Words args = words_of(line);
    return run_options_parse((int)args.count, (char **)args.items);
}

static void run_divides_its_arguments(void **state) {
    (void)state;
    static const struct {
        const char *line, *sources, *flags, *argv;
    } cases[] = {
        {"run a.cu -n 5 in.cu", "a.cu", "", "a|-n|5|in.cu"},
        {"run -O2 --timeout 5 -I inc --use_fast_math a.cu b.cpp 7", "a.cu|b.cpp", "-O2|-I|inc|--use_fast_math", "a|7"},
        {"run a.cu -DX b.cu -- -n -- 5", "a.cu|b.cu", "-DX", "a|-n|--|5"},
        {"run nvcc a.cu --timeout 5", "", "", "nvcc|a.cu|--timeout|5"},
        {"run --timeout=5 -- --odd-name x", "", "", "--odd-name|x"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        RunOptions run = parse_run(cases[i].line);
        assert_string_equal(joined(&run.program.sources), cases[i].sources);
        assert_string_equal(joined(&run.program.flags), cases[i].flags);
        assert_string_equal(joined(&run.argv), cases[i].argv);
    }
}

static void limits_take_units(void **state) {
    (void)state;
    Limits limits = parse_run("run --timeout 1.5m --memory 2GiB true").limits;
    assert_true(limits.seconds == 90);
    assert_int_equal(limits.bytes, UINT64_C(2) << 30);
    limits = parse_run("run --timeout 250ms --memory 512m true").limits;
    assert_true(limits.seconds == 0.25);
    assert_int_equal(limits.bytes, 512 << 20);
}

static void dependency_rules_are_read(void **state) {
    (void)state;
    Words inputs = {0};
    dependencies_from_compiler(&inputs, "a\\ b.o: my\\ dir/x.h \\\n /w:1/\\#$$.h /tmp/tmpxft_1.c\nc.o: my\\ dir/x.h\n");
    dependencies_from_linker(&inputs, "app: \\\n  my lib.a \\\n  b.o\n\nmy lib.a:\n\nb.o:\n");
    assert_string_equal(joined(&inputs), "my dir/x.h|/w:1/#$.h|my lib.a|b.o");
}

static void only_errors_are_diagnosed(void **state) {
    (void)state;
    assert_string_equal(diagnose_removed_name("a.cu(4): error: class \"cudaDeviceProp\" has no member \"clockRate\"\n"),
                        "clockRate");
    assert_null(diagnose_removed_name("a.cu(4): error: identifier \"__shfl_sink\" is undefined\n  int clockRate;\n"));
    assert_int_equal(diagnose_slips("a.cu(2): error: expected a \";\"\n  k<<<1, 1>>(p);\n").count, 1);
    assert_int_equal(diagnose_slips("a.cu(2): error: too few arguments\n  k<<<a >> 1, 1>>>(p);\n").count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(response_files_are_unquoted), cmocka_unit_test(targets_keep_ptx_and_are_raised),
        cmocka_unit_test(run_divides_its_arguments),   cmocka_unit_test(limits_take_units),
        cmocka_unit_test(dependency_rules_are_read),   cmocka_unit_test(only_errors_are_diagnosed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
