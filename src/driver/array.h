/* CUDA arrays, as copies see them. */
#pragma once

#include "driver/driver.h"
#include "engine/transfer.h"

/* Where an array's elements lie on the host, and how far it extends, with its width in bytes. */
CUresult array_storage(CUarray handle, Pitched *storage, Extent *extent);
