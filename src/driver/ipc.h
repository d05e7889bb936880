/* Device memory shared between processes. */
#pragma once

#include "driver/context.h"

enum { IPC_TICKET_BYTES = 64 };

/* Writes a ticket for the allocation that holds `address`. May wait for the device. */
CUresult ipc_export(uint64_t address, void *ticket);

/* `owner` may be NULL. */
CUresult ipc_import(const void *ticket, Context *owner, CUdeviceptr *address);
CUresult ipc_close(uint64_t address);
