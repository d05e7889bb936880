/* A report names the innermost line outside the toolkit's headers. Line tables give that for code that nvcc inlined.
 * What it left as a call, which under -G is everything, is blamed on the call when we inline it. Until events are
 * added, such an instruction has a borrowed site, which remembers its own order too. */
#include "ir/events.h"

#define BORROWED (UINT32_C(1) << 31)

static IrBorrowedSite look_up(const IrProgram *program, uint32_t site) {
    return site & BORROWED ? program->borrowed.items[site & ~BORROWED] : (IrBorrowedSite){site, site};
}

unsigned ir_order_at(const IrProgram *program, uint32_t site) { return program->orders[look_up(program, site).own]; }

void ir_blame_call(IrProgram *program, IrInst *inst, const IrInst *call) {
    IrBorrowedSite site = look_up(program, inst->site);
    if (!(program->orders[site.blamed] & IR_IN_TOOLKIT)) return;
    site.blamed = look_up(program, call->site).blamed;
    const IrBorrowedSite *last = program->borrowed.count ? &program->borrowed.items[program->borrowed.count - 1] : NULL;
    if (!last || last->own != site.own || last->blamed != site.blamed)
        vec_push(program->arena, &program->borrowed, site); // NOLINT(*NullDereference): with no items it has no room
    inst->site = BORROWED | (program->borrowed.count - 1);
}

void ir_settle_blame(IrFunction *function) {
    ir_each_block(block, function)
        ir_each_inst(inst, block) inst->site = look_up(function->program, inst->site).blamed;
}
