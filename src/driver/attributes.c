#include "driver/attributes.h"

enum { BOTH = ATTRIBUTES_OF_STREAM | ATTRIBUTES_OF_NODE };

static const struct {
    unsigned holders;
    size_t bytes;
} known[] = {
#define ATTRIBUTE(name, holders, member)                                                                               \
    [CU_LAUNCH_ATTRIBUTE_##name] = {holders, sizeof(((CUlaunchAttributeValue *)NULL)->member)}
    ATTRIBUTE(ACCESS_POLICY_WINDOW, BOTH, accessPolicyWindow),
    ATTRIBUTE(COOPERATIVE, ATTRIBUTES_OF_NODE, cooperative),
    ATTRIBUTE(SYNCHRONIZATION_POLICY, ATTRIBUTES_OF_STREAM, syncPolicy),
    ATTRIBUTE(CLUSTER_DIMENSION, ATTRIBUTES_OF_NODE, clusterDim),
    ATTRIBUTE(CLUSTER_SCHEDULING_POLICY_PREFERENCE, ATTRIBUTES_OF_NODE, clusterSchedulingPolicyPreference),
    ATTRIBUTE(PRIORITY, BOTH, priority),
    ATTRIBUTE(MEM_SYNC_DOMAIN_MAP, BOTH, memSyncDomainMap),
    ATTRIBUTE(MEM_SYNC_DOMAIN, BOTH, memSyncDomain),
    ATTRIBUTE(PREFERRED_CLUSTER_DIMENSION, ATTRIBUTES_OF_NODE, preferredClusterDim),
    ATTRIBUTE(PREFERRED_SHARED_MEMORY_CARVEOUT, ATTRIBUTES_OF_NODE, sharedMemCarveout),
#undef ATTRIBUTE
};

bool attribute_applies(CUlaunchAttributeID id, AttributeHolder holder) {
    return (unsigned)id < COUNT_OF(known) && known[id].holders & holder;
}

CUlaunchAttributeValue attribute_get(const CUlaunchAttributeValue *attributes, CUlaunchAttributeID id) {
    CUlaunchAttributeValue value = attributes ? attributes[id] : (CUlaunchAttributeValue){0};
    if (id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY && !value.syncPolicy) value.syncPolicy = CU_SYNC_POLICY_AUTO;
    return value;
}

static CUresult make_room(CUlaunchAttributeValue **attributes) {
    if (!*attributes) *attributes = calloc(COUNT_OF(known), sizeof **attributes);
    return *attributes ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult attribute_set(CUlaunchAttributeValue **attributes, CUlaunchAttributeID id,
                       const CUlaunchAttributeValue *value) {
    if (id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW) {
        const CUaccessPolicyWindow *window = &value->accessPolicyWindow;
        REQUIRE(window->num_bytes <= (size_t)GPU(MAX_ACCESS_POLICY_WINDOW_SIZE));
        REQUIRE(window->hitRatio >= 0 && window->hitRatio <= 1);
    }
    TRY(make_room(attributes));
    CUlaunchAttributeValue *kept = memcpy(&(*attributes)[id], value, known[id].bytes);
    if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY) kept->priority = MAX(STREAM_GREATEST_PRIORITY, MIN(kept->priority, 0));
    return CUDA_SUCCESS;
}

CUresult attributes_copy(CUlaunchAttributeValue **to, const CUlaunchAttributeValue *from) {
    if (!from) {
        free(*to);
        *to = NULL;
        return CUDA_SUCCESS;
    }
    TRY(make_room(to));
    memmove(*to, from, COUNT_OF(known) * sizeof *from);
    return CUDA_SUCCESS;
}
