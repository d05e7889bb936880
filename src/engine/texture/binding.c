#include "engine/texture/binding.h"

#include "engine/texture/table.h"

#include <string.h>

static const Texture *texture_at(const void *params, uint32_t offset) {
    uint64_t word;
    memcpy(&word, (const char *)params + offset, sizeof word);
    return word <= UINT32_MAX ? texture_find((uint32_t)word) : NULL;
}

void texture_bind(const Launch *launch, IrVariant *variant) {
    uint32_t end = texture_table[0] ? launch->kernel->ptx->param_bytes : 0;
    for (uint32_t offset = 0; offset + sizeof(uint64_t) <= end && variant->binding_count < IR_MAX_BINDINGS;
         offset += sizeof(uint64_t)) {
        const Texture *texture = texture_at(launch->params, offset);
        if (texture && texture->can_bind)
            variant->bindings[variant->binding_count++] =
                (IrBinding){.offset = (uint16_t)offset, .mode = texture->mode};
    }
}

void texture_pass_images(const IrVariant *variant, char *params) {
    for (uint32_t i = 0; i < variant->binding_count; i++) {
        IrImage image = texture_describe(texture_at(params, variant->bindings[i].offset));
        memcpy(params + ir_bound_image_offset(i), &image, sizeof image);
    }
}
