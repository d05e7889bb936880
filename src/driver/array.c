#include "driver/array.h"

CUresult array_storage(CUarray handle, Pitched *storage, Extent *extent) {
    (void)handle, (void)storage, (void)extent;
    return driver_lacks("copying to or from an array");
}
