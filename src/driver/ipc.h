/* Device memory shared between processes. */
#pragma once

#include "driver/context.h"

enum { IPC_TICKET_BYTES = 64 };

/* Writes a ticket for the allocation that holds `address`. May wait for the device. The importer must give the same
 * `pool`, which is 0 for memory that came from none. */
CUresult ipc_export(uint64_t address, uint64_t pool, void *ticket);

/* `owner` may be NULL. */
CUresult ipc_import(const void *ticket, uint64_t pool, Context *owner, CUdeviceptr *address);
CUresult ipc_close(uint64_t address);
