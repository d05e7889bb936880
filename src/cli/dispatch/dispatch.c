#include "cli/dispatch/dispatch.h"

#include "base/bits.h"
#include "base/journal.h"
#include "cli/dispatch/outputs.h"
#include "cli/environment.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The room in an append buffer that has no size. */
enum { APPENDS_PER_THREAD = 16, LEAST_APPENDS = 1 << 16, MOST_APPEND_BYTES = 1 << 30 };

static void require(bool succeeded) {
    if (!succeeded) quit("%s", lockstep_error());
}

static Binding *find_binding(const Dispatch *dispatch, const char *name) {
    vec_each(binding, &dispatch->bindings) {
        if (!strcmp(binding->name, name)) return binding;
    }
    return NULL;
}

Binding *dispatch_binding(Dispatch *dispatch, const char *name) {
    if (!find_binding(dispatch, name)) vec_push(&command_arena, &dispatch->bindings, (Binding){.name = name});
    return find_binding(dispatch, name);
}

static Binding *counter_of(const Dispatch *dispatch, const Binding *binding) {
    return find_binding(dispatch, text_format("%s.counter", binding->name));
}

/* A .npy file gives a constant its numbers, and gives a whole constant buffer its bytes. */
static void set_from_file(const Dispatch *dispatch, const Binding *binding) {
    Array array = array_read(&binding->in);
    if (binding->in.type == FILE_PNG) array_file_fail(&binding->in, "is a picture, and this is a constant");
    if (!array.scalar.kind || array.scalar.kind == 'V' ||
        (!strcmp(binding->name, binding->resource->name) && array.scalar.bytes < 8)) {
        require(lockstep_set_bytes(dispatch->shader, binding->name, array_bytes(&array), array.data));
        return;
    }
    uint64_t count = array_count(&array);
    double *numbers = arena_array(&command_arena, double, count);
    for (uint64_t i = 0; i < count; i++)
        numbers[i] = (double)scalar_get(array.scalar, array.data + i * array.scalar.bytes);
    require(lockstep_set_numbers(dispatch->shader, binding->name, count, numbers));
}

static bool holds_memory(const LockstepResource *resource) {
    return resource->kind != LOCKSTEP_CONSTANTS && resource->kind != LOCKSTEP_SAMPLER;
}

static void resolve(const Dispatch *dispatch, Binding *binding) {
    const LockstepResource *resource = binding->resource = lockstep_resource_named(dispatch->shader, binding->name);
    require(resource);
    if (binding->out.path && !resource->is_writable)
        quit("`%s` is read-only, so it cannot be an output; give it with %s", binding->name,
             holds_memory(resource) ? "--in" : "--set");
    if (resource->kind == LOCKSTEP_SAMPLER || (resource->kind == LOCKSTEP_CONSTANTS && binding->size.rank))
        quit("`%s` is a constant or a sampler; give it with --set", binding->name);
    if (binding->out.path) output_check(&binding->out);
}

/* Counters need no file. */
static void add_missing(Dispatch *dispatch) {
    const LockstepResource *resource;
    bool is_complete = true;
    for (size_t i = 0; (resource = lockstep_resource_at(dispatch->shader, i)); i++) {
        if (resource->kind == LOCKSTEP_COUNTER) dispatch_binding(dispatch, resource->name)->resource = resource;
        if (!resource->is_used || !holds_memory(resource) || find_binding(dispatch, resource->name)) continue;
        bool is_output = resource->is_writable && resource->kind != LOCKSTEP_CONSUME_BUFFER;
        say("the shader uses `%s`, which is missing; add %s %s=FILE", resource->name,
            is_output ? "--in or --out" : "--in", resource->name);
        is_complete = false;
    }
    if (!is_complete) exit(EXIT_LOCKSTEP);
}

static Extent threads_of(const Dispatch *dispatch, uint32_t rank) {
    Extent threads = {.rank = rank};
    for (uint32_t i = 0; i < rank; i++)
        threads.lengths[rank - 1 - i] = (uint64_t)dispatch->groups[i] * lockstep_group_size(dispatch->shader)[i];
    return threads;
}

/* The input with the most elements; for a texture, among those with as many axes. */
static const Binding *largest_input(const Dispatch *dispatch, const LockstepResource *output) {
    const Binding *largest = NULL;
    vec_each(input, &dispatch->bindings) {
        if (!input->in.path || !input->resource->is_used || !holds_memory(input->resource) ||
            input->resource->kind == LOCKSTEP_COUNTER)
            continue;
        if (output->kind == LOCKSTEP_TEXTURE &&
            (input->extent.rank != output->dimensions ||
             (input->resource->kind != LOCKSTEP_TEXTURE && input->in.type != FILE_PNG)))
            continue;
        if (!largest || extent_count(&input->extent) > extent_count(&largest->extent)) largest = input;
    }
    return largest;
}

/* Whether there is work for each group: the input is as large as the dispatch, but for rounding up. */
static bool fills_groups(const Dispatch *dispatch, const Extent *input) {
    const uint32_t *size = lockstep_group_size(dispatch->shader);
    uint64_t least = 1;
    for (int i = 0; i < 3; i++) least *= (uint64_t)(MAX(dispatch->groups[i], 1) - 1) * size[i] + 1;
    return extent_count(input) >= least && (extent_count(input) > 1 || size[0] * size[1] * size[2] == 1);
}

static Extent default_extent(const Dispatch *dispatch, const Binding *binding) {
    const LockstepResource *resource = binding->resource;
    const Binding *input = largest_input(dispatch, resource);
    Extent threads = threads_of(dispatch, 3), extent = {1, {extent_count(&threads)}};
    if (resource->kind == LOCKSTEP_COUNTER) return (Extent){1, {1}};
    if (resource->kind == LOCKSTEP_CONSUME_BUFFER)
        quit("`%s` is consumed, so it needs --in %s=FILE", binding->name, binding->name);
    if (resource->kind == LOCKSTEP_APPEND_BUFFER) {
        uint64_t most = MOST_APPEND_BYTES / resource->stride, room = MIN(extent.lengths[0], most) * APPENDS_PER_THREAD;
        return (Extent){1, {MIN(MAX(MAX(room, LEAST_APPENDS), input ? extent_count(&input->extent) : 0), most)}};
    }
    if (resource->kind == LOCKSTEP_TEXTURE)
        extent = threads_of(dispatch, resource->dimensions);
    else if (binding->out.type == FILE_PNG && threads.lengths[0] == 1)
        extent = threads_of(dispatch, 2);
    bool follows_input = input && (resource->kind == LOCKSTEP_TEXTURE || fills_groups(dispatch, &input->extent));
    if (follows_input) extent = input->extent;
    const char *size = "";
    for (uint32_t i = extent.rank; i--;) size = text_format("%s%" PRIu64 "%s", size, extent.lengths[i], i ? "x" : "");
    say("`%s` gets the size %s, %s; --size %s=... gives another", binding->name, *size ? size : "1",
        follows_input ? text_format("like `%s`", input->name) : "an element for each thread", binding->name);
    return extent;
}

static void bind(const Dispatch *dispatch, Binding *binding) {
    binding->buffer = lockstep_buffer_create(array_bytes(&binding->array), binding->array.data);
    require(binding->buffer);
    if (!binds_image(binding)) {
        require(lockstep_bind(dispatch->shader, binding->name, binding->buffer));
        return;
    }
    uint32_t size[3] = {MIN(extent_count(&binding->extent), UINT32_MAX), 1, 1}, rank = binding->extent.rank;
    for (uint32_t i = 0; i < rank && binding->resource->kind == LOCKSTEP_TEXTURE; i++)
        size[i] = binding->extent.lengths[rank - 1 - i];
    require(lockstep_bind_texture(dispatch->shader, binding->name, binding->buffer, binding_format(binding), size));
}

static void set_counter(const Binding *counter, uint32_t count) {
    require(lockstep_buffer_write(counter->buffer, 0, sizeof count, &count));
}

static void assign(const Dispatch *dispatch, Assignment assignment) {
    const LockstepResource *resource = lockstep_resource_named(dispatch->shader, assignment.name);
    require(resource);
    if (resource->kind == LOCKSTEP_COUNTER) {
        char *end;
        unsigned long long count = strtoull(assignment.value, &end, 10);
        if (*end || end == assignment.value || count > UINT32_MAX)
            quit("`%s` takes a whole number, not `%s`", assignment.name, assignment.value);
        set_counter(find_binding(dispatch, assignment.name), (uint32_t)count);
    } else if (holds_memory(resource) && !ends_with(assignment.name, ".counter")) {
        quit("`%s` is a buffer or a texture; give it with --in or --out, not --set", assignment.name);
    } else {
        require(lockstep_set(dispatch->shader, assignment.name, assignment.value));
    }
}

static void prepare(Dispatch *dispatch) {
    vec_each(binding, &dispatch->bindings) resolve(dispatch, binding);
    vec_each(assignment, &dispatch->assignments) {
        if (!strstr(assignment->name, ".counter"))
            assign(dispatch, *assignment); /* to report it before what is missing */
    }
    add_missing(dispatch);
    vec_each(binding, &dispatch->bindings) {
        if (!holds_memory(binding->resource))
            set_from_file(dispatch, binding);
        else if (binding->in.path)
            binding_read(binding);
    }
    vec_each(binding, &dispatch->bindings) {
        if (!holds_memory(binding->resource)) continue;
        if (!binding->in.path)
            binding_make_empty(binding, binding->size.rank ? binding->size : default_extent(dispatch, binding));
        if (binding->out.path) binding_check_output(binding);
        bind(dispatch, binding);
    }
    vec_each(binding, &dispatch->bindings) {
        const Binding *counter = counter_of(dispatch, binding);
        if (binding->resource->kind == LOCKSTEP_CONSUME_BUFFER && counter && !counter->in.path)
            set_counter(counter, extent_count(&binding->extent));
    }
    vec_each(assignment, &dispatch->assignments) assign(dispatch, *assignment); /* these win over files */
}

/* An append buffer that came from no file is cut to what was appended. */
static void trim_appended(const Dispatch *dispatch, Binding *binding) {
    const Binding *counter = counter_of(dispatch, binding);
    uint32_t count = 0;
    if (counter) require(lockstep_buffer_read(counter->buffer, 0, sizeof count, &count));
    uint64_t room = extent_count(&binding->extent);
    if (count > room && !binding->in.path && !binding->size.rank)
        quit("`%s` overflowed: it has room for %" PRIu64 " of %u elements; add --size %s=%u", binding->name, room,
             count, binding->name, count);
    if (count > room)
        say("`%s` has room for %" PRIu64 " of %u elements; the rest were dropped", binding->name, room, count);
    if (!binding->in.path && binding->out.type != FILE_PNG)
        binding_make_empty(binding, (Extent){1, {MIN(count, room)}});
}

/* `lockstep compare` runs first on the GPU, and must find the same inputs for its second run. */
static bool is_kept_for_second_run(const Dispatch *dispatch, const Binding *binding) {
    struct stat out, in;
    if (!getenv("LOCKSTEP_MEASURE") || device_is_cpu() || stat(binding->out.path, &out)) return false;
    vec_each(input, &dispatch->bindings) {
        if (input->in.path && !stat(input->in.path, &in) && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
            return true;
    }
    return false;
}

static void collect(const Dispatch *dispatch, Binding *binding) {
    if (binding->resource->kind == LOCKSTEP_APPEND_BUFFER) trim_appended(dispatch, binding);
    Array output = binding_output(binding);
    output_draft(&binding->out, &output, !is_kept_for_second_run(dispatch, binding));
}

static void report_crash(int number) {
    static const char message[] = "lockstep: Slang, the HLSL compiler, crashed on this shader\n";
    _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? number : EXIT_LOCKSTEP);
}

static void load_shader(Dispatch *dispatch) {
    static char stack[1 << 16]; /* the usual one may be what ran out */
    stack_t old_stack;
    struct sigaction old_action;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &old_stack);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_crash, .sa_flags = SA_ONSTACK}, &old_action);
    dispatch->shader = lockstep_shader_load(dispatch->path, &dispatch->options);
    sigaction(SIGSEGV, &old_action, NULL);
    sigaltstack(&old_stack, NULL);
    require(dispatch->shader);
}

void dispatch_run(Dispatch *dispatch) {
    load_shader(dispatch);
    fputs(lockstep_warnings(dispatch->shader), stderr);
    prepare(dispatch);
    require(lockstep_dispatch(dispatch->shader, dispatch->groups[0], dispatch->groups[1], dispatch->groups[2]));
    require(lockstep_finish());
    vec_each(binding, &dispatch->bindings) {
        if (binding->out.path) collect(dispatch, binding);
    }
    outputs_commit();
    vec_each(binding, &dispatch->bindings) lockstep_buffer_free(binding->buffer);
    lockstep_shader_free(dispatch->shader);
}
