/* Adds the events of ir/events.h, and the shadow values that they need. The kernel computes what it did before.
 * Needs one function in SSA form, lowered with marks. Afterwards the marks are gone. */
#include "ir/events/instrument.h"

IrInst *emit_event(IrBuilder *b, IrInst *mask, IrRequest request, uint32_t count, IrInst *const *arguments) {
    IrInst *all[IR_MAX_BUILTIN_VALUES] = {ir_i32(b, request.bits)};
    for (uint32_t i = 0; i < count; i++) all[i + 1] = arguments[i];
    IrInst *event = ir_masked(b, IR_builtin, IR_VOID, IR_BUILTIN_event, count + 1, all);
    event->args[IR_MASK] = mask;
    return event;
}

IrBuilder after_results(const Instrumenter *in, const IrInst *inst) {
    IrInst *next = inst->next;
    while (next->op == IR_result) next = next->next;
    return (IrBuilder){in->function, inst->block, next, inst->site};
}

static IrInst *both(IrBuilder *b, IrInst *x, IrInst *y) { return ir_binary(b, IR_and, x, y); }
static IrInst *or_defined(IrBuilder *b, IrInst *mask, IrInst *bits) { return ir_select(b, mask, bits, ir_i32(b, 0)); }

static void check_use(Instrumenter *in, IrBuilder *b, IrInst *mask, const IrInst *value, IrUse use) {
    IrInst *bits = in->shadows[value->id].taint.bits;
    if (!bits || in->shadows[value->id].checked_in == b->block) return;
    if (ir_is_const(mask, 1)) in->shadows[value->id].checked_in = b->block;
    emit_event(b, both(b, mask, ir_binary_imm(b, IR_ne, bits, 0)), (IrRequest){.event = IR_EVENT_USE, .detail = use}, 1,
               &bits);
}

static void note_written(Instrumenter *in, IrSpace space, const IrInst *address) {
    uint64_t sources = in->shadows[address->id].sources;
    if (ir_address_type(space) == IR_I64) in->written |= sources ? sources : UINT64_C(1) << IR_SOURCE_ANY;
}

static IrRequest describe_access(Instrumenter *in, IrEvent event, IrSpace space, IrType element, uint32_t count) {
    return (IrRequest){.event = event,
                       .space = space,
                       .element_shift = trailing_zeros(ir_bytes(element)),
                       .last_element = count - 1,
                       .number = in->access_count++ & low_bits(IR_ACCESS_NUMBER_BITS)};
}

static IrScope scope_of(const Instrumenter *in, const IrInst *access) {
    if (access->op != IR_atomic && !(access->flags & (IR_VOLATILE | IR_LOCK_FREE))) return IR_WEAK;
    IrScope scope = order_of(in, access) & IR_SCOPE_MASK;
    return scope ? scope : IR_SCOPE_DEVICE;
}

static IrInst *is_stray(IrBuilder *b, const IrInst *load, IrInst *start, IrInst *size) {
    IrInst *address = load->args[IR_BASE];
    uint32_t last = load->count * ir_bytes(load->element) - 1;
    IrInst *room = ir_binary_imm(b, IR_sub, ir_binary_imm(b, IR_max_u, size, last), last);
    IrInst *outside = ir_binary(b, IR_le_u, room, ir_binary(b, IR_sub, address, start));
    return ir_binary(b, IR_or, outside, ir_binary_imm(b, IR_ne, ir_binary_imm(b, IR_and, address, last), 0));
}

static IrInst *quiet_field(IrBuilder *b, unsigned range, size_t field) {
    return ir_emit(b, IR_param, IR_I64, IR_QUIET_RANGES_AT + range * sizeof(IrQuietRange) + field, 0, NULL);
}

static IrInst *calm_load_needs_event(IrBuilder *b, const IrInst *load, const IrInst *variable) {
    IrInst *size = variable->imm ? ir_i32(b, (uint32_t)variable->imm) : ir_special(b, IR_DYNAMIC_SHARED_BYTES);
    IrInst *stray = is_stray(b, load, variable->args[0], size), *needs = stray, *states[IR_MAX_ELEMENTS];
    IrInst *address = ir_binary_imm(b, IR_add, load->args[IR_BASE], IR_SHARED_STATES_AT);
    IrInst *mask = both(b, load->args[IR_MASK], ir_not(b, stray));
    ir_load(b, IR_SHARED, address, load->element, load->count, states)->args[IR_MASK] = mask;
    for (uint32_t i = 0; i < load->count; i++)
        needs = ir_binary(b, IR_or, needs, ir_binary_imm(b, IR_ne, states[i], UINT64_MAX / 0xff * IR_STATE_DEFINED));
    return needs;
}

/* False for the lanes whose load can be seen to be harmless. */
static IrInst *needs_event(Instrumenter *in, IrBuilder *b, const IrInst *load) {
    const IrInst *address = load->args[IR_BASE], *variable = shared_variable(in, address);
    const Shadow *shadow = &in->shadows[address->id];
    if (scope_of(in, load)) return ir_bool(b, true);
    if (load->space == IR_SHARED && variable && in->shadows[load->id].is_calm)
        return calm_load_needs_event(b, load, variable);
    if (!shadow->only || address->type != IR_I64) return ir_bool(b, true);
    if (shadow->only->op == IR_object && shadow->only->space == IR_CONST) {
        IrInst *most = quiet_field(b, IR_QUIET_CONSTANTS, offsetof(IrQuietRange, bytes));
        return is_stray(b, load, ir_clone(b, shadow->only->args[0]),
                        ir_binary_imm(b, IR_min_u, most, shadow->only->imm));
    }
    unsigned word = trailing_zeros(shadow->sources);
    if (word >= IR_SOURCE_WORDS) return ir_bool(b, true);
    return is_stray(b, load, quiet_field(b, word, offsetof(IrQuietRange, start)),
                    quiet_field(b, word, offsetof(IrQuietRange, bytes)));
}

static void observe(Instrumenter *in, const IrInst *access, IrRequest request) {
    IrBuilder b = after_results(in, access);
    request.event = IR_EVENT_OBSERVE;
    request.detail = !(order_of(in, access) & IR_RELAXED) && (access->op != IR_atomic || in->uses[access->id]);
    emit_event(&b, access->args[IR_MASK], request, 1, &access->args[IR_BASE]);
}

static void instrument_load(Instrumenter *in, IrBuilder *b, IrInst *load) {
    IrRequest request = describe_access(in, IR_EVENT_LOAD, load->space, load->element, load->count);
    request.scope = scope_of(in, load);
    IrInst *arguments[] = {load->args[IR_BASE], root_of(in, load->args[IR_BASE])}, *taints[IR_MAX_ELEMENTS];
    IrInst *mask = both(b, load->args[IR_MASK], needs_event(in, b, load));
    IrInst *event = emit_event(b, mask, request, COUNT_OF(arguments), arguments);
    for (uint32_t i = 0; i < load->count; i++) taints[i] = ir_result(b, event, i, IR_I32);
    for (const IrInst *result = load->next; result->op == IR_result; result = result->next)
        if (in->shadows[result->id].may_be_undefined)
            in->shadows[result->id].taint.bits = or_defined(b, mask, taints[result->imm]);
    if (load->flags & IR_VOLATILE) observe(in, load, request);
    load->flags &= ~IR_LOCK_FREE;
}

static void instrument_store(Instrumenter *in, IrBuilder *b, const IrInst *store) {
    IrRequest request = describe_access(in, IR_EVENT_STORE, store->space, store->element, store->count);
    request.scope = scope_of(in, store);
    IrInst *arguments[2 + 2 * IR_MAX_ELEMENTS] = {store->args[IR_BASE], root_of(in, store->args[IR_BASE])};
    for (uint32_t i = 0; i < store->count; i++) {
        IrInst *value = arguments[2 + i] = store->args[IR_VALUES + i];
        arguments[2 + store->count + i] = stored_taint(in, b, value);
        if (in->shadows[value->id].taint.bits) request.detail = IR_STORE_HAS_TAINTS;
    }
    uint32_t count = 2 + (request.detail ? 2 : 1) * store->count;
    if (order_of(in, store) & IR_ASYNC_COPY) request.detail |= IR_STORE_IS_ASYNC;
    emit_event(b, store->args[IR_MASK], request, count, arguments);
}

static void instrument_atomic(Instrumenter *in, IrBuilder *b, const IrInst *atomic) {
    IrRequest request = describe_access(in, IR_EVENT_ATOMIC, atomic->space, atomic->type, 1);
    request.scope = scope_of(in, atomic);
    request.detail = atomic->kind;
    IrInst *mask = atomic->args[IR_MASK], *operand = atomic->args[IR_VALUES];
    if (order_of(in, atomic) & IR_MBARRIER)
        emit_event(b, mask, (IrRequest){.event = IR_EVENT_FENCE, .detail = IR_RELEASES, .scope = request.scope}, 0,
                   NULL);
    IrInst *arguments[] = {atomic->args[IR_BASE], root_of(in, atomic->args[IR_BASE]), operand,
                           taint_bits(in, b, atomic->args[atomic->arg_count - 1]), atomic->args[atomic->arg_count - 1]};
    IrInst *event = emit_event(b, mask, request, COUNT_OF(arguments), arguments);
    in->shadows[atomic->id].taint.bits = or_defined(b, mask, ir_result(b, event, 0, IR_I32));
    if (in->uses[atomic->id] || in->has_fences) observe(in, atomic, request);
}

static void instrument_access(Instrumenter *in, IrBuilder *b, IrInst *access) {
    check_use(in, b, access->args[IR_MASK], access->args[IR_BASE], IR_USE_ADDRESS);
    if (access->space == IR_PARAM) return;
    if (access->op == IR_load) {
        instrument_load(in, b, access);
        return;
    }
    check_use(in, b, ir_bool(b, true), access->args[IR_MASK], IR_USE_BRANCH);
    note_written(in, access->space, access->args[IR_BASE]);
    (access->op == IR_store ? instrument_store : instrument_atomic)(in, b, access);
}

static void instrument_barrier(Instrumenter *in, IrBuilder *b, const IrInst *barrier) {
    IrRequest request = {.event = IR_EVENT_ARRIVE,
                         .detail = barrier->imm | (order_of(in, barrier) & IR_ALIGNED ? IR_EVENT_ALIGNED : 0)};
    emit_event(b, barrier->args[IR_MASK], request, 2, barrier->args + 1);
    if (is_whole_barrier(barrier) || (barrier->imm != IR_BARRIER_SYNC && barrier->imm != IR_BARRIER_CLUSTER_WAIT))
        return;
    IrBuilder after = after_results(in, barrier);
    request.event = IR_EVENT_DEPART;
    emit_event(&after, barrier->args[IR_MASK], request, 2, barrier->args + 1);
}

static IrInst *among_present(IrBuilder *b, IrOp op, IrInst *offered, IrInst *source) {
    IrInst *inst = ir_masked(b, op, IR_I32, 0, source ? 3 : 2, (IrInst *[]){ir_i32(b, UINT32_MAX), offered, source});
    inst->flags |= IR_NO_WAIT;
    return inst;
}

/* A whole warp that votes or shuffles together needs no event. */
static void instrument_meeting(Instrumenter *in, IrBuilder *b, IrInst *inst) {
    bool shuffles = inst->op == IR_shuffle;
    IrInst *mask = inst->args[IR_MASK], *members = inst->args[IR_MEMBERS], *zero = ir_i32(b, 0);
    IrInst *offered = shuffles ? taint_bits(in, b, inst->args[IR_OFFERED]) : zero;
    IrInst *source = shuffles ? inst->args[IR_SOURCE_LANE] : zero;
    IrInst *moved = offered == zero ? zero : among_present(b, IR_shuffle, offered, source);
    if (shuffles) in->shadows[inst->id].taint.bits = moved;
    if (!is_meeting(inst)) return;
    IrMeeting meeting = shuffles ? IR_MEETING_SHUFFLE : inst->op == IR_warp_sync ? IR_MEETING_SYNC : IR_MEETING_VOTE;
    if (meeting != IR_MEETING_SYNC && ir_is_const(members, UINT32_MAX))
        mask = both(b, mask, ir_binary_imm(b, IR_ne, among_present(b, IR_ballot, mask, NULL), UINT32_MAX));
    IrRequest request = {.event = IR_EVENT_MEET, .detail = meeting};
    IrInst *meet = emit_event(b, mask, request, 3, (IrInst *[]){members, offered, source});
    IrInst *at_once = ir_result(b, meet, 0, IR_I32), *waits = ir_result(b, meet, 1, IR_I1);
    waits = ir_select(b, mask, waits, ir_bool(b, false));
    moved = ir_select(b, mask, at_once, moved);
    IrBuilder after = after_results(in, inst);
    request.event = IR_EVENT_PART;
    IrInst *later = ir_result(&after, emit_event(&after, waits, request, 0, NULL), 0, IR_I32);
    if (shuffles) in->shadows[inst->id].taint.bits = ir_select(&after, waits, later, moved);
}

static void pool_taints(Instrumenter *in, IrBuilder *b, const IrInst *inst) {
    IrInst *own = in->shadows[inst->args[IR_OFFERED]->id].taint.bits;
    if (!own) return;
    IrInst *lanes = among_present(b, IR_ballot, both(b, inst->args[IR_MASK], ir_binary_imm(b, IR_ne, own, 0)), NULL);
    lanes = both(b, lanes, inst->args[IR_MEMBERS]);
    IrInst *last = ir_binary(b, IR_sub, ir_i32(b, WARP_SIZE - 1), ir_unary(b, IR_clz, lanes));
    IrInst *bits = or_defined(b, ir_binary_imm(b, IR_ne, lanes, 0), among_present(b, IR_shuffle, own, last));
    in->shadows[inst->id].taint = (Taint){bits, .computed = true, .votes = inst->op == IR_ballot ? lanes : NULL};
}

static void instrument_warp_operation(Instrumenter *in, IrBuilder *b, IrInst *inst) {
    if (inst->op == IR_shuffle) check_use(in, b, inst->args[IR_MASK], inst->args[IR_SOURCE_LANE], IR_USE_ADDRESS);
    if (inst->op == IR_match) propagate_taint(in, inst);
    if (inst->op == IR_ballot || inst->op == IR_reduce) pool_taints(in, b, inst);
    instrument_meeting(in, b, inst);
}

static void access_by_builtin(Instrumenter *in, IrBuilder *b, IrInst *mask, IrEvent event, IrInst *address,
                              IrScope scope) {
    IrRequest request = describe_access(in, event, IR_GENERIC, IR_I64, 2);
    request.scope = scope;
    emit_event(b, mask, request, 4, (IrInst *[]){address, root_of(in, address), address, address});
}

/* Each lane names a line. */
static void instrument_tile_load(Instrumenter *in, IrBuilder *b, const IrInst *call) {
    uint64_t request = call->args[1]->imm;
    if (!(request & IR_TILES_ALIGNED)) return;
    IrInst *names_line = ir_binary_imm(b, IR_lt_u, ir_special(b, IR_LANE_ID), 8 * (request & IR_TILES_COUNT));
    access_by_builtin(in, b, both(b, call->args[IR_MASK], names_line), IR_EVENT_LOAD, call->args[2], IR_WEAK);
}

/* A matrix's load or store starts when the whole warp has come to it, and no lane goes on before all has been loaded.
 */
static void gather_warp_at_matrix(Instrumenter *in, IrBuilder *b, const IrInst *inst) {
    bool loads = inst->op == IR_load || (inst->op == IR_builtin && inst->imm == IR_BUILTIN_load_tiles);
    bool starts = (loads || inst->op == IR_store) && order_of(in, inst) & IR_MATRIX && inst->site != in->matrix_site;
    bool ends = in->matrix_site && inst->site != in->matrix_site && ir_has(inst, OP_MASKED | OP_TERMINATOR);
    IrInst *zero = ir_i32(b, 0);
    if (starts || (ends && in->matrix_loads))
        emit_event(b, ir_bool(b, true), (IrRequest){.event = IR_EVENT_MEET, .detail = IR_MEETING_SYNC}, 3,
                   (IrInst *[]){ir_i32(b, UINT32_MAX), zero, zero});
    if (starts) in->matrix_loads = loads;
    if (starts || ends) in->matrix_site = starts ? inst->site : 0;
}

static void tell_of_runtime(IrBuilder *b, IrInst *mask, IrRuntime what, uint32_t count, IrInst *const *arguments) {
    emit_event(b, mask, (IrRequest){.event = IR_EVENT_RUNTIME, .detail = what}, count, arguments);
}

void ir_mark_frame(IrFunction *function, uint32_t site) {
    IrBuilder b = ir_before(function, ir_entry(function)->first);
    b.site = site;
    IrInst *arguments[] = {ir_emit(&b, IR_frame, IR_I32, 0, 0, NULL), ir_i32(&b, function->frame_bytes)};
    tell_of_runtime(&b, ir_bool(&b, true), IR_RUNTIME_ENTER, COUNT_OF(arguments), arguments);
}

static void instrument_runtime_malloc(Instrumenter *in, IrBuilder *b, IrInst *call) {
    IrInst *mask = call->args[IR_MASK], *pointer;
    tell_of_runtime(b, mask, IR_RUNTIME_DEFINE, 1, call->args + 1);
    *b = after_results(in, call);
    mask = both(b, mask, ir_binary_imm(b, IR_eq, ir_result(b, call, 0, IR_I32), 0));
    ir_load(b, IR_GENERIC, call->args[1], IR_I64, 1, &pointer)->args[IR_MASK] = mask;
    tell_of_runtime(b, mask, IR_RUNTIME_ALLOCATE, 2, (IrInst *[]){pointer, call->args[2]});
}

static void instrument_builtin(Instrumenter *in, IrBuilder *b, IrInst *call) {
    IrInst *mask = call->args[IR_MASK], *const *args = call->args + 1;
    switch (call->imm) {
    case IR_BUILTIN_malloc:
        if (call->next->op != IR_result) break;
        *b = after_results(in, call);
        tell_of_runtime(b, mask, IR_RUNTIME_ALLOCATE, 2, (IrInst *[]){call->next, args[0]});
        break;
    case IR_BUILTIN_runtime_malloc: instrument_runtime_malloc(in, b, call); break;
    case IR_BUILTIN_runtime_free:
    case IR_BUILTIN_free: tell_of_runtime(b, mask, IR_RUNTIME_FREE, 1, args); break;
    case IR_BUILTIN_copy:
        note_written(in, IR_GENERIC, args[0]);
        emit_event(b, mask, describe_access(in, IR_EVENT_COPY, IR_GENERIC, IR_I8, 1), 5,
                   (IrInst *[]){args[0], root_of(in, args[0]), args[1], root_of(in, args[1]), args[2]});
        break;
    case IR_BUILTIN_swap_128:
        note_written(in, IR_GENERIC, args[0]);
        access_by_builtin(in, b, mask, IR_EVENT_STORE, args[0], IR_SCOPE_DEVICE);
        *b = after_results(in, call);
        emit_event(b, mask, (IrRequest){.event = IR_EVENT_OBSERVE, .detail = true, .scope = IR_SCOPE_DEVICE}, 1, args);
        break;
    case IR_BUILTIN_launch_child:
        in->written |= UINT64_C(1) << IR_SOURCE_ANY;
        tell_of_runtime(b, mask, IR_RUNTIME_LAUNCH, 2, args);
        break;
    case IR_BUILTIN_load_tiles: instrument_tile_load(in, b, call); break;
    case IR_BUILTIN_get_device:
    case IR_BUILTIN_get_device_count:
    case IR_BUILTIN_runtime_version:
    case IR_BUILTIN_device_attribute:
    case IR_BUILTIN_device_limit:
    case IR_BUILTIN_create_handle: tell_of_runtime(b, mask, IR_RUNTIME_DEFINE, 1, args); break;
    default: break;
    }
}

static bool is_fence(const IrInst *inst) {
    return inst->op == IR_fence || (inst->op == IR_warp_sync && inst->flags & IR_NO_WAIT);
}

static void instrument(Instrumenter *in, IrInst *inst) {
    IrBuilder b = ir_before(in->function, inst);
    unsigned order = order_of(in, inst);
    gather_warp_at_matrix(in, &b, inst);
    if (is_fence(inst) && order & (IR_COMMITS_COPIES | IR_AWAITS_COPIES)) {
        emit_event(&b, inst->args[IR_MASK], (IrRequest){.event = IR_EVENT_COPIES, .detail = order >> IR_COPIES_SHIFT},
                   1, &inst->args[IR_MEMBERS]);
    } else if (is_fence(inst)) {
        IrRequest request = {
            .event = IR_EVENT_FENCE, .detail = order & (IR_ACQUIRES | IR_RELEASES), .scope = order & IR_SCOPE_MASK};
        if (request.detail) emit_event(&b, inst->args[IR_MASK], request, 0, NULL);
    } else if (ir_has(inst, OP_MEMORY)) {
        instrument_access(in, &b, inst);
    } else if (ir_has(inst, OP_WARP)) {
        instrument_warp_operation(in, &b, inst);
    } else if (inst->op == IR_barrier) {
        instrument_barrier(in, &b, inst);
    } else if (inst->op == IR_builtin) {
        instrument_builtin(in, &b, inst);
    } else if ((inst->op == IR_clock && in->clock_matters) || inst->op == IR_pause) {
        emit_event(&b, inst->args[IR_MASK], (IrRequest){.event = IR_EVENT_IDLE, .detail = inst->op == IR_clock}, 0,
                   NULL);
    } else if (inst->op == IR_branch) {
        check_use(in, &b, ir_bool(&b, true), inst->args[0], IR_USE_BRANCH);
    } else if (ir_has(inst, OP_PURE)) {
        propagate_taint(in, inst);
    }
}

uint64_t ir_add_events(IrFunction *function) {
    excuse_idioms(function);
    IrCfg cfg = ir_analyse_cfg(function);
    Instrumenter in = {function, arena_array(ir_arena(function), Shadow, function->inst_count),
                       .uses = ir_count_uses(function)};
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            vec_push(ir_arena(function), &in.originals, inst);
            in.has_fences |= is_fence(inst);
        }
    }
    find_sources(&in);
    find_calm_loads(&in);
    in.clock_matters = clock_may_end_wait(&in, &cfg);
    mark_counted_waits(&in, &cfg);
    start_taints(&in);
    vec_each(inst, &in.originals) instrument(&in, *inst);
    finish_taints(&in);
    mark_bypasses(function);
    vec_each(inst, &in.originals)
        if ((*inst)->op == IR_object) ir_replace(*inst, (*inst)->args[0]);
    ir_apply_replacements(function);
    ir_settle_blame(function);
    return in.written;
}
