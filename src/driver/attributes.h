/* The attributes of a stream or a kernel node: an array by CUlaunchAttributeID, which is NULL until one is set. Those
 * that tune a GPU's caches and scheduling are kept, and change nothing here. */
#pragma once

#include "driver/driver.h"

enum { STREAM_GREATEST_PRIORITY = -5 };

typedef enum { ATTRIBUTES_OF_STREAM = 1, ATTRIBUTES_OF_NODE = 2 } AttributeHolder;

bool attribute_applies(CUlaunchAttributeID id, AttributeHolder holder);
CUlaunchAttributeValue attribute_get(const CUlaunchAttributeValue *attributes, CUlaunchAttributeID id);
CUresult attribute_set(CUlaunchAttributeValue **attributes, CUlaunchAttributeID id,
                       const CUlaunchAttributeValue *value);
CUresult attributes_copy(CUlaunchAttributeValue **to, const CUlaunchAttributeValue *from);
