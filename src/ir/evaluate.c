#include "ir/evaluate.h"

static uint64_t reverse(uint64_t x, unsigned bits) {
    uint64_t reversed = 0;
    for (unsigned i = 0; i < bits; i++) reversed |= (x >> i & 1) << (bits - 1 - i);
    return reversed;
}

static uint64_t evaluate(IrOp op, unsigned bits, uint64_t x, uint64_t y, uint64_t z) {
    int64_t sx = sign_extend(x, bits), sy = sign_extend(y, bits);
    switch (op) {
    case IR_add: return x + y;
    case IR_sub: return x - y;
    case IR_mul: return x * y;
    case IR_mulhi_s: return (uint64_t)((__int128)sx * sy >> bits);
    case IR_mulhi_u: return (uint64_t)((unsigned __int128)x * y >> bits);
    case IR_div_s: return !sy ? UINT64_MAX : sy == -1 ? -x : (uint64_t)(sx / sy);
    case IR_div_u: return y ? x / y : UINT64_MAX;
    case IR_rem_s: return !sy ? UINT64_MAX : sy == -1 ? 0 : (uint64_t)(sx % sy);
    case IR_rem_u: return y ? x % y : UINT64_MAX;
    case IR_and: return x & y;
    case IR_or: return x | y;
    case IR_xor: return x ^ y;
    case IR_shl: return y < bits ? x << y : 0;
    case IR_shr_u: return y < bits ? x >> y : 0;
    case IR_shr_s: return (uint64_t)(sx >> MIN(y, bits - 1));
    case IR_funnel_l: return z % bits ? x << z % bits | y >> (bits - z % bits) : x;
    case IR_funnel_r: return z % bits ? y >> z % bits | x << (bits - z % bits) : y;
    case IR_min_s: return sx < sy ? x : y;
    case IR_min_u: return MIN(x, y);
    case IR_max_s: return sx > sy ? x : y;
    case IR_max_u: return MAX(x, y);
    case IR_abs: return sx < 0 ? -x : x;
    case IR_popcount: return (uint64_t)__builtin_popcountll(x);
    case IR_clz: return bits - bit_length(x);
    case IR_bit_reverse: return reverse(x, bits);
    case IR_sext: return (uint64_t)sx;
    case IR_select: return x ? y : z;
    case IR_eq: return x == y;
    case IR_ne: return x != y;
    case IR_lt_s: return sx < sy;
    case IR_le_s: return sx <= sy;
    case IR_lt_u: return x < y;
    case IR_le_u: return x <= y;
    default: return x; /* zext, trunc */
    }
}

uint64_t ir_evaluate(IrOp op, IrType type, IrType operand_type, const uint64_t operands[3]) {
    return evaluate(op, MAX(ir_bits(operand_type), 1), operands[0], operands[1], operands[2]) & low_bits(ir_bits(type));
}
