/* Calls. Parameters and results travel as words of 32 or 64 bits, so that they become SSA values. */
#include "ptx/externals.h"
#include "ptx/lower/lower.h"

/* Pointers should stay whole and pairs of floats apart, which alignment tells. The two sides of an indirect call need
 * agree only on sizes, so there it is left out. */
static IrType word_type(uint32_t bytes, uint32_t alignment, bool indirect) {
    return bytes % 8 == 0 && (alignment >= 8 || indirect) ? IR_I64 : IR_I32;
}

static IrType slot_word_type(const PtxSlot *slot) { return word_type(slot->bytes, slot->alignment, false); }
static uint32_t word_count(uint32_t bytes, IrType word) { return divide_up(bytes, ir_bytes(word)); }

static uint32_t word_variable(Lowering *l, uint32_t index, uint32_t word) {
    const PtxSlot *slot = &l->function->slots[index];
    if (!l->slots[index].first_variable) {
        l->slots[index].first_variable = l->b.function->variables.count + 1;
        for (uint32_t i = 0; i < word_count(slot->bytes, slot_word_type(slot)); i++)
            ir_new_variable(l->b.function, slot_word_type(slot));
    }
    return l->slots[index].first_variable - 1 + word;
}

/* An undefined word would swallow the parts that are merged into it. */
static void zero_on_entry(Lowering *l, uint32_t index) {
    const PtxSlot *slot = &l->function->slots[index];
    if (l->slots[index].zeroed) return;
    l->slots[index].zeroed = true;
    IrBuilder entry = {l->b.function, ir_entry(l->b.function), ir_entry(l->b.function)->first, l->b.site};
    for (uint32_t i = 0; i < word_count(slot->bytes, slot_word_type(slot)); i++)
        ir_set(&entry, word_variable(l, index, i), ir_const(&entry, slot_word_type(slot), 0));
}

/* The part of an access that lies in one word. */
typedef struct {
    uint32_t variable;
    unsigned in_word, in_value, bits;
} Piece;

/* Steps `piece`, which starts zeroed. Bytes beyond the slot have no piece. */
static bool next_piece(Lowering *l, uint32_t index, uint64_t offset, IrType type, Piece *piece) {
    const PtxSlot *slot = &l->function->slots[index];
    IrType word = slot_word_type(slot);
    piece->in_value += piece->bits;
    uint64_t byte = offset + piece->in_value / 8;
    if (piece->in_value == ir_bits(type) || byte / ir_bytes(word) >= word_count(slot->bytes, word)) return false;
    piece->variable = word_variable(l, index, byte / ir_bytes(word));
    piece->in_word = byte % ir_bytes(word) * 8;
    piece->bits = MIN(ir_bits(word) - piece->in_word, ir_bits(type) - piece->in_value);
    if (piece->bits != ir_bits(word) || piece->bits != ir_bits(type)) zero_on_entry(l, index);
    return true;
}

static Address slot_address(Lowering *l, uint32_t index, uint64_t offset) {
    return lower_address_of(l, &(PtxOperand){OPERAND_SLOT, .index = index, .value = offset});
}

IrInst *lower_read_slot(Lowering *l, uint32_t slot, uint64_t offset, IrType type) {
    IrInst *value = NULL;
    if (l->function->slots[slot].in_frame)
        ir_load(&l->b, IR_LOCAL, slot_address(l, slot, offset).at, type, 1, &value);
    else
        for (Piece piece = {0}; next_piece(l, slot, offset, type, &piece);)
            value = with_part(l, value, type, part_of(l, ir_get(&l->b, piece.variable), piece.in_word, type),
                              piece.in_value);
    return value ? value : ir_const(&l->b, type, 0);
}

void lower_write_slot(Lowering *l, uint32_t slot, uint64_t offset, IrInst *value) {
    if (l->function->slots[slot].in_frame) {
        ir_store(&l->b, IR_LOCAL, slot_address(l, slot, offset).at, 1, &value);
        return;
    }
    IrType word = slot_word_type(&l->function->slots[slot]);
    for (Piece piece = {0}; next_piece(l, slot, offset, value->type, &piece);) {
        IrInst *kept = piece.bits == ir_bits(word)
                           ? NULL
                           : op_imm(l, IR_and, ir_get(&l->b, piece.variable), ~(low_bits(piece.bits) << piece.in_word));
        lower_assign(l, piece.variable,
                     with_part(l, kept, word, shift_by(l, IR_shr_u, value, piece.in_value), piece.in_word));
    }
}

/* A place is a slot, a register or a constant. */
static IrInst *read_word(Lowering *l, const PtxOperand *place, uint32_t offset, IrType word) {
    if (place->kind != OPERAND_SLOT) {
        PtxType type = word == IR_I64 ? PTX_b64 : PTX_b32;
        return offset ? ir_const(&l->b, word, 0) : lower_read(l, place, type);
    }
    const PtxSlot *slot = &l->function->slots[place->index];
    if (slot->kind == SLOT_KERNEL_PARAM) return lower_kernel_param(l, slot, offset, word);
    return lower_read_slot(l, place->index, offset, word);
}

static void write_word(Lowering *l, const PtxOperand *place, uint32_t offset, IrInst *word) {
    if (place->kind == OPERAND_SLOT)
        lower_write_slot(l, place->index, offset, word);
    else if (!offset)
        lower_write(l, place, word, false);
}

/* One side of a call: `formals` says how values are cut into words, and `places`, if not NULL, where they are. */
typedef struct {
    const PtxFormals *formals;
    const PtxOperand *places;
    bool indirect;
} Transfer;

typedef struct {
    const PtxOperand *place;
    uint32_t offset;
    IrType type;
} Word;

typedef Vec(Word) Words;

static Words words_of(const Lowering *l, Transfer transfer) {
    Words words = {0};
    for (uint32_t i = 0; i < transfer.formals->count; i++) {
        const PtxFormal *formal = &transfer.formals->items[i];
        IrType type = word_type(formal->bytes, formal->alignment, transfer.indirect);
        for (uint32_t offset = 0; offset < formal->bytes; offset += ir_bytes(type))
            vec_push(ir_arena(l->b.function), &words,
                     (Word){transfer.places ? &transfer.places[i] : &formal->place, offset, type});
    }
    return words;
}

static void read_words(Lowering *l, Transfer transfer, IrInstList *values) {
    Words words = words_of(l, transfer);
    vec_each(word, &words)
        vec_push(ir_arena(l->b.function), values, read_word(l, word->place, word->offset, word->type));
}

void lower_receive_arguments(Lowering *l) {
    IrFunction *function = l->b.function;
    Words params = words_of(l, (Transfer){&l->function->signature.params, NULL, function->address_taken});
    vec_each(word, &params) {
        write_word(l, word->place, word->offset,
                   ir_emit(&l->b, IR_argument, word->type, function->arguments.count, 0, NULL));
        vec_push(ir_arena(function), &function->arguments, word->type);
    }
    Words results = words_of(l, (Transfer){&l->function->signature.results, NULL, function->address_taken});
    vec_each(word, &results) vec_push(ir_arena(function), &function->results, word->type);
}

void lower_ret(Lowering *l) {
    if (l->function->symbol->kind == SYMBOL_KERNEL) {
        lower_exit(l);
        return;
    }
    IrInstList values = {0};
    read_words(l, (Transfer){&l->function->signature.results, NULL, l->b.function->address_taken}, &values);
    ir_emit(&l->b, IR_return, IR_VOID, 0, values.count, values.items);
    l->b.block = NULL;
}

/* call (results)?, callee (, (arguments))? (, prototype or targets)? */
typedef struct {
    PtxOperand results, arguments;
    const PtxOperand *callee, *description;
} Call;

static Call split_call(const Lowering *l) {
    Call call = {0};
    uint32_t next = 0;
    if (lower_operand(l, next)->kind == OPERAND_LIST) call.results = *lower_operand(l, next++);
    call.callee = lower_operand(l, next++);
    if (next < operand_count(l) && lower_operand(l, next)->kind == OPERAND_LIST)
        call.arguments = *lower_operand(l, next++);
    if (next < operand_count(l)) call.description = lower_operand(l, next);
    return call;
}

static const PtxSymbol *symbol_of(const Lowering *l, const PtxOperand *operand) {
    return operand->kind == OPERAND_SYMBOL ? l->module->symbols.items[operand->index]->definition : NULL;
}

static IrType type_of_letter(char letter) { return letter == 'l' ? IR_I64 : IR_I32; }

static void call_external(Lowering *l, const Call *call, const PtxExternal *external) {
    IrInst *arguments[IR_MAX_BUILTIN_VALUES];
    const char *letters = external->arguments;
    uint32_t count = 0;
    for (uint32_t i = 0; letters[i]; i++) {
        if (i >= call->arguments.index) lower_fail(l, "this call has too few arguments");
        for (uint32_t word = 0; word < (letters[i] == 'd' ? 3 : 1); word++)
            arguments[count++] = read_word(l, &call->arguments.items[i], 4 * word, type_of_letter(letters[i]));
    }
    IrInst *builtin = lower_builtin(l, external->builtin, count, arguments);
    if (external->result[0] && call->results.index)
        write_word(l, call->results.items, 0, ir_result(&l->b, builtin, 0, type_of_letter(external->result[0])));
    if (external->ends_thread) lower_exit(l);
}

/* From a prototype, or else from the first function of a list of targets or of a table in memory. */
static const PtxSignature *described_signature(const Lowering *l, const PtxOperand *description) {
    const PtxSymbol *target = NULL;
    if (description && description->kind == OPERAND_LABEL) {
        const PtxLabel *label = &l->function->labels[description->index];
        if (label->prototype) return label->prototype;
        if (label->targets.kind) target = symbol_of(l, label->targets.items);
    } else if (description && symbol_of(l, description) && symbol_of(l, description)->relocations.count) {
        target = symbol_of(l, description)->relocations.items[0].target->definition;
    }
    if (!target || !target->function) lower_fail(l, "an indirect call needs a prototype or a list of targets");
    return &target->function->signature;
}

void lower_call(Lowering *l) {
    Call call = split_call(l);
    const PtxSymbol *callee = symbol_of(l, call.callee);
    if (callee && callee->kind != SYMBOL_FUNCTION) lower_fail(l, "only a device function can be called");
    if (callee && !callee->function) {
        const PtxExternal *external = ptx_find_external(callee->name);
        if (external)
            call_external(l, &call, external);
        else
            refuse(l);
        return;
    }
    if (!callee && call.callee->kind != OPERAND_REGISTER) lower_fail(l, "a call needs a function's name or a register");
    const PtxSignature *signature = callee ? &callee->function->signature : described_signature(l, call.description);
    if (call.arguments.index != signature->params.count ||
        (call.results.index && call.results.index != signature->results.count))
        lower_fail(l, "this call does not match the function's parameters");

    bool indirect = !callee || callee->address_taken;
    IrInstList values = {0};
    vec_push(ir_arena(l->b.function), &values, lower_read(l, call.callee, PTX_u64));
    read_words(l, (Transfer){&signature->params, call.arguments.items, indirect}, &values);
    IrInst *inst = ir_emit(&l->b, IR_call, IR_VOID, 0, values.count, values.items);
    if (!call.results.index) return;
    Words results = words_of(l, (Transfer){&signature->results, call.results.items, indirect});
    vec_each(word, &results)
        write_word(l, word->place, word->offset, ir_result(&l->b, inst, word - results.items, word->type));
}
