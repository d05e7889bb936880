/* Random choices, registers, labels and instructions. */
#include "writer.h"

#include <stdarg.h>

static const struct {
    const char *type, *prefix;
} classes[CLASSES] = {{"pred", "p"}, {"b16", "rs"}, {"b32", "r"}, {"b64", "rd"}, {"f32", "f"}, {"f64", "fd"}};

/* SplitMix64. */
uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

int below(Writer *w, int limit) { return (int)((next_random(&w->random) >> 32) * (uint64_t)limit >> 32); }
int between(Writer *w, int low, int high) { return low + below(w, high - low + 1); }
bool chance(Writer *w, int percent) { return below(w, 100) < percent; }

Value named(const char *format, ...) {
    Value value = {.low = INT32_MIN, .high = INT32_MAX};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value.text, sizeof value.text, format, arguments);
    va_end(arguments);
    return value;
}

Value number(int64_t value) { return within(named("%lld", (long long)value), value, value); }

Value within(Value value, int64_t low, int64_t high) {
    bool wraps = low < INT32_MIN || high > INT32_MAX;
    value.low = wraps ? INT32_MIN : low;
    value.high = wraps ? INT32_MAX : high;
    return value;
}

Value fresh(Writer *w, Class class) { return named("%%%s%d", classes[class].prefix, w->registers[class]++); }

void line(Writer *w, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputc('\t', w->text);
    vfprintf(w->text, format, arguments);
    fputs(";\n", w->text);
    va_end(arguments);
}

void declare_registers(const Writer *w, FILE *file) {
    for (Class class = 0; class < CLASSES; class ++)
        fprintf(file, "\t.reg .%s %%%s<%d>;\n", classes[class].type, classes[class].prefix, w->registers[class] + 1);
}

Value write_instruction(Writer *w, const char *opcode, Value target, const Value *operands) {
    fprintf(w->text, "\t%s %s", opcode, target.text);
    for (; operands->text[0]; operands++) fprintf(w->text, ", %s", operands->text);
    fputs(";\n", w->text);
    return target;
}

Value write_into_fresh(Writer *w, Class class, const char *opcode, const Value *operands) {
    return write_instruction(w, opcode, fresh(w, class), operands);
}

int new_label(Writer *w) { return w->labels++; }
void place_label(Writer *w, int label) { fprintf(w->text, "$L%d:\n", label); }
void jump(Writer *w, int label) { line(w, "bra.uni $L%d", label); }
void jump_if(Writer *w, Value condition, int label) { line(w, "@%s bra $L%d", condition.text, label); }
void jump_unless(Writer *w, Value condition, int label) { line(w, "@!%s bra $L%d", condition.text, label); }

int skip_unless(Writer *w, Value condition) {
    int label = new_label(w);
    jump_unless(w, condition, label);
    return label;
}
