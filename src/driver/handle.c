#include "driver/handle.h"

/* A handle is its slot's index in the low half, and in the high half a count of the slot's uses. */
enum { GENERATION_LIMIT = 1 << 30 };

typedef struct {
    const HandleType *type; /* NULL while the slot is free */
    void *object;
    const Context *owner;
    uint32_t generation;
    uint32_t next_free; /* plus one */
} Slot;

static Slot *slots;
static uint32_t slot_count, slot_capacity, first_free;

static Slot *take_slot(void) {
    if (first_free) {
        Slot *slot = &slots[first_free - 1];
        first_free = slot->next_free;
        return slot;
    }
    if (slot_count == slot_capacity) {
        uint32_t capacity = slot_capacity ? 2 * slot_capacity : 64;
        Slot *grown = capacity ? reallocarray(slots, capacity, sizeof *slots) : NULL;
        if (!grown) return NULL;
        slots = grown;
        slot_capacity = capacity;
    }
    slots[slot_count] = (Slot){0};
    return &slots[slot_count++];
}

void *handle_open(const HandleType *type, void *object, const Context *owner) {
    Slot *slot = take_slot();
    if (!slot) return NULL;
    *slot =
        (Slot){.type = type, .object = object, .owner = owner, .generation = slot->generation % GENERATION_LIMIT + 1};
    return (void *)((uint64_t)slot->generation << 32 | (uint64_t)(slot - slots));
}

static Slot *find_slot(const void *handle) {
    uint32_t index = (uint32_t)(uintptr_t)handle;
    return index < slot_count && slots[index].type && slots[index].generation == (uintptr_t)handle >> 32 ? &slots[index]
                                                                                                         : NULL;
}

void handle_close(const void *handle) {
    Slot *slot = find_slot(handle);
    if (!slot) return;
    *slot = (Slot){.generation = slot->generation, .next_free = first_free};
    first_free = (uint32_t)(slot - slots) + 1;
}

void *handle_new_object(const HandleType *type, size_t bytes, const Context *owner) {
    void *object = calloc(1, bytes), *handle = object ? handle_open(type, object, owner) : NULL;
    if (handle) return memcpy(object, &handle, sizeof handle);
    free(object);
    return NULL;
}

void handle_free_object(void *object) {
    void *handle;
    memcpy(&handle, object, sizeof handle);
    handle_close(handle);
    free(object);
}

void *handle_find(const HandleType *type, const void *handle) {
    const Slot *slot = find_slot(handle);
    return slot && slot->type == type ? slot->object : NULL;
}

void *handle_next(const HandleType *type, uint32_t *cursor) {
    while (*cursor < slot_count)
        if (slots[(*cursor)++].type == type) return slots[*cursor - 1].object;
    return NULL;
}

void handle_destroy_owned(const Context *owner) {
    for (uint32_t i = 0; i < slot_count; i++)
        if (slots[i].type && slots[i].owner == owner) slots[i].type->destroy(slots[i].object);
}
