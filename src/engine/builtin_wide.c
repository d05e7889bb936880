/* Memory operations that are wider than the IR's. */
#include "engine/builtin.h"

#include <inttypes.h>
#include <string.h>

static void *whole_range(const BuiltinCall *call, uint64_t address, uint32_t bytes) {
    builtin_memory(call, address + bytes - 1);
    return builtin_memory(call, address);
}

void builtin_copy(const BuiltinCall *call) {
    for (uint32_t lanes = call->active; lanes; lanes &= lanes - 1) {
        unsigned lane = trailing_zeros(lanes);
        uint32_t bytes = call->arguments[2].u32[lane];
        if (!bytes) continue;
        memmove(whole_range(call, call->arguments[0].u64[lane], bytes),
                whole_range(call, call->arguments[1].u64[lane], bytes), bytes);
    }
}

static __uint128_t pair_at(const Lanes *halves, unsigned lane) {
    return (__uint128_t)halves[1].u64[lane] << 64 | halves[0].u64[lane];
}

#ifdef __x86_64__
__attribute__((target("cx16")))
#endif
void builtin_swap_128(const BuiltinCall *call) {
    for (uint32_t lanes = call->active; lanes; lanes &= lanes - 1) {
        unsigned lane = trailing_zeros(lanes);
        uint64_t address = call->arguments[0].u64[lane];
        if (address % sizeof(__uint128_t))
            builtin_fail(call, STATUS_MISALIGNED_ADDRESS, "a 16-byte atomic at 0x%" PRIx64 " is misaligned", address);
        __uint128_t *place = builtin_memory(call, address);
        __uint128_t expected, old = pair_at(call->arguments + 2, lane);
        do {
            expected = old;
            old = __sync_val_compare_and_swap(place, expected, pair_at(call->arguments + 4, lane));
        } while (old != expected && !call->arguments[1].u8[lane]);
        call->results[0].u64[lane] = (uint64_t)old;
        call->results[1].u64[lane] = (uint64_t)(old >> 64);
    }
}
