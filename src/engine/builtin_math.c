/* The few roundings that have no short form in vector code. */
#include "engine/builtin.h"

#include <fenv.h>
#include <math.h>

/* The volatiles keep the arithmetic between the changes of mode. */
void builtin_directed_double(const BuiltinCall *call) {
    static const int modes[] = {
        [IR_TO_NEAREST] = FE_TONEAREST, [IR_DOWN] = FE_DOWNWARD, [IR_UP] = FE_UPWARD, [IR_TOWARD_ZERO] = FE_TOWARDZERO};
    const volatile double *x = call->arguments[2].f64, *y = call->arguments[3].f64, *z = call->arguments[4].f64;
    volatile double *results = call->results[0].f64;
    unsigned first = trailing_zeros(call->active);
    IrOp op = call->arguments[0].u32[first];
    int mode = fegetround();
    fesetround(modes[call->arguments[1].u32[first]]);
    for (uint32_t lanes = call->active; lanes; lanes &= lanes - 1) {
        unsigned i = trailing_zeros(lanes);
        results[i] = op == IR_fdiv ? x[i] / y[i] : op == IR_fsqrt ? sqrt(x[i]) : fma(x[i], y[i], z[i]);
    }
    fesetround(mode);
}
