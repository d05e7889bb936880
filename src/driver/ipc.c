/* What is shared lives in a memory file. A ticket names the exporter's descriptor for it, which the importer opens
 * through /proc: so only a process that could already read the exporter's memory can use one. */
#include "driver/ipc.h"

#include "driver/allocation.h"
#include "driver/event.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MEMORY_TICKET = 0x6c6b6d31, EVENT_TICKET = 0x6c6b6531 };

typedef struct {
    uint32_t kind;
    int32_t pid, fd, device;
    uint64_t file_system, inode;
    uint64_t offset, bytes;
    uint64_t pool, unused;
} Ticket;

_Static_assert(sizeof(Ticket) == IPC_TICKET_BYTES && IPC_TICKET_BYTES == CU_IPC_HANDLE_SIZE, "a ticket fills a handle");

static CUresult issue(Ticket ticket, void *out) {
    struct stat status;
    REQUIRE_OR(!fstat(ticket.fd, &status), OPERATING_SYSTEM);
    ticket.pid = getpid();
    ticket.file_system = status.st_dev;
    ticket.inode = status.st_ino;
    memcpy(out, &ticket, sizeof ticket);
    return CUDA_SUCCESS;
}

static bool matches(const Ticket *ticket, const struct stat *status) {
    return S_ISREG(status->st_mode) && !status->st_nlink && status->st_dev == ticket->file_system &&
           status->st_ino == ticket->inode && ticket->offset <= (uint64_t)status->st_size &&
           ticket->bytes <= (uint64_t)status->st_size - ticket->offset;
}

/* The number may by now stand for some other file, which must not even be opened. */
static CUresult redeem(const Ticket *ticket, uint32_t kind, int *fd, uint64_t *file_bytes) {
    REQUIRE(ticket->kind == kind && ticket->bytes);
    REQUIRE_OR(ticket->pid != getpid(), INVALID_CONTEXT);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", ticket->pid, ticket->fd);
    struct stat status;
    REQUIRE_OR(!stat(path, &status) && matches(ticket, &status), INVALID_HANDLE);
    REQUIRE_OR((*fd = open(path, O_RDWR | O_CLOEXEC)) >= 0, MAP_FAILED);
    if (!fstat(*fd, &status) && matches(ticket, &status)) return ANSWER(file_bytes, (uint64_t)status.st_size);
    close(*fd);
    return CUDA_ERROR_INVALID_HANDLE;
}

/* Memory. */

typedef struct {
    void *handle;
    Ticket ticket;
    uint64_t start, bytes; /* of the reservation */
    unsigned openings;
} Import;

static void unmap_import(void *object) {
    Import *import = object;
    memory_free(import->start + import->ticket.offset);
    if (import->start) memory_unreserve(import->start);
    free(import);
}

static void destroy_import(void *object) {
    handle_close(((Import *)object)->handle);
    queue_defer(unmap_import, object);
}

static const HandleType import_type = {destroy_import};

CUresult ipc_export(uint64_t address, uint64_t pool, void *ticket) {
    Allocation allocation;
    SharedFile file;
    if (!memory_is_shared(address)) TRY(queue_drain(NULL));
    REQUIRE(memory_find(address, &allocation) && allocation.kind == MEMORY_DEVICE);
    REQUIRE_OR(memory_share(allocation.address, &file), OUT_OF_MEMORY);
    return issue((Ticket){MEMORY_TICKET, .fd = file.fd, .device = allocation.tag.device, .offset = file.offset,
                          .pool = pool, .bytes = allocation.bytes},
                 ticket);
}

static bool map_import(Import *import, int fd) {
    import->start = import->bytes % MEMORY_GRANULE ? 0 : memory_reserve(import->bytes, 0, 0);
    CUdevice device = device_check(import->ticket.device) ? 0 : import->ticket.device;
    Allocation record = {import->start + import->ticket.offset, import->ticket.bytes, .kind = MEMORY_DEVICE,
                         .tag = {.detail = import->handle, .device = device, .use = USE_IMPORTED}};
    return import->start && memory_map(import->start, import->bytes, fd, &record) &&
           memory_protect(import->start, import->bytes, PROT_READ | PROT_WRITE);
}

CUresult ipc_import(const void *ticket, uint64_t pool, Context *owner, CUdeviceptr *address) {
    REQUIRE(!memcmp((const char *)ticket + offsetof(Ticket, pool), &pool, sizeof pool));
    uint32_t cursor = 0;
    Import *import;
    while ((import = handle_next(&import_type, &cursor)) && memcmp(&import->ticket, ticket, sizeof(Ticket))) {
    }
    if (!import) {
        REQUIRE_OR(import = handle_new_object(&import_type, sizeof *import, owner), OUT_OF_MEMORY);
        memcpy(&import->ticket, ticket, sizeof(Ticket));
        int fd;
        CUresult result = redeem(&import->ticket, MEMORY_TICKET, &fd, &import->bytes);
        if (!result) {
            result = map_import(import, fd) ? CUDA_SUCCESS : CUDA_ERROR_MAP_FAILED;
            close(fd);
        }
        if (result) {
            handle_close(import->handle);
            unmap_import(import);
            return result;
        }
    }
    import->openings++;
    return ANSWER(address, import->start + import->ticket.offset);
}

CUresult ipc_close(uint64_t address) {
    Allocation allocation;
    REQUIRE(allocation_at(address, &allocation));
    FIND_OR(Import, import, import_type, allocation.tag.detail, INVALID_VALUE);
    if (!--import->openings) destroy_import(import);
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr) {
    ENTER_CONTEXT(context);
    Allocation allocation;
    REQUIRE(pHandle && memory_find(dptr, &allocation) && allocation.tag.use == USE_PLAIN);
    return ipc_export(dptr, 0, pHandle);
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned Flags) {
    ENTER_CONTEXT(context);
    REQUIRE(pdptr && Flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    return ipc_import(&handle, 0, context, pdptr);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr dptr) {
    ENTER_CONTEXT(context);
    TRY(context_wait_for_users(context));
    return ipc_close(dptr);
}

/* Events. */

CUresult cuIpcGetEventHandle(CUipcEventHandle *pHandle, CUevent event) {
    ENTER();
    FIND(Event, found, event_type, event);
    REQUIRE(pHandle);
    REQUIRE_OR(found->shared, INVALID_HANDLE);
    return issue((Ticket){EVENT_TICKET, .fd = found->shared_fd, .bytes = sizeof(SharedEvent)}, pHandle);
}

CUresult cuIpcOpenEventHandle(CUevent *phEvent, CUipcEventHandle handle) {
    ENTER_CONTEXT(context);
    Ticket ticket;
    memcpy(&ticket, &handle, sizeof ticket);
    REQUIRE(phEvent && ticket.bytes == sizeof(SharedEvent));
    int fd;
    TRY(redeem(&ticket, EVENT_TICKET, &fd, &(uint64_t){0}));
    return event_create(context, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING, fd, phEvent);
}
