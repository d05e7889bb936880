#include "cli/processes.h"

#include "tool/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    pid_t id, parent;
    uint64_t resident_bytes;
} Process;

typedef Vec(Process) Processes;

void processes_adopt_orphans(void) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

static bool read_proc_file(pid_t id, const char *name, char *text, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", id, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* The next entry whose name is a number, or 0. */
static pid_t next_id(DIR *listing) {
    for (struct dirent *entry; (entry = readdir(listing));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0) return id;
    }
    return 0;
}

/* A field of /proc/PID/stat, numbered as in proc(5). The second is the name, which can hold anything. */
static uint64_t stat_field(const char *stat, int number) {
    const char *field = strrchr(stat, ')');
    for (int i = 2; field && i < number; i++) field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

static void list_all(Processes *all) {
    enum { PARENT_FIELD = 4, RESIDENT_FIELD = 24 };
    DIR *listing = opendir("/proc");
    if (!listing) return;
    char stat[1024];
    for (pid_t id; (id = next_id(listing));) {
        if (!read_proc_file(id, "stat", stat, sizeof stat)) continue;
        uint64_t resident_bytes = stat_field(stat, RESIDENT_FIELD) * (uint64_t)getpagesize();
        vec_push(&command_arena, all, {id, (pid_t)stat_field(stat, PARENT_FIELD), resident_bytes});
    }
    closedir(listing);
}

/* Valid until the next call, which reuses the storage. */
static const Processes *descendants(void) {
    static Processes all, found;
    all.count = found.count = 0;
    list_all(&all);
    for (uint32_t visited = 0; visited <= found.count; visited++) {
        pid_t parent = visited ? found.items[visited - 1].id : getpid();
        vec_each(process, &all) {
            if (process->parent == parent) vec_push(&command_arena, &found, *process);
        }
    }
    return &found;
}

static uint64_t proportional_bytes(const Process *process) {
    char text[2048];
    const char *line = read_proc_file(process->id, "smaps_rollup", text, sizeof text) ? strstr(text, "\nPss:") : NULL;
    return line ? 1024 * strtoull(line + strlen("\nPss:"), NULL, 10) : process->resident_bytes;
}

bool processes_exceed(uint64_t limit) {
    const Processes *processes = descendants();
    uint64_t total = 0;
    vec_each(process, processes) total += process->resident_bytes;
    if (total <= limit) return false;

    /* Exact, but it walks their page tables. */
    total = 0;
    vec_each(process, processes) total += proportional_bytes(process);
    return total > limit;
}

void processes_signal_threads(int signal) {
    const Processes *processes = descendants();
    vec_each(process, processes) {
        DIR *threads = opendir(text_format("/proc/%d/task", process->id));
        if (!threads) continue;
        for (pid_t thread; (thread = next_id(threads));) tgkill(process->id, thread, signal);
        closedir(threads);
    }
}

void processes_kill(void) {
    /* Again and again, since they may fork meanwhile. One that belongs to another user cannot be killed. */
    for (bool killed_any = true; killed_any;) {
        killed_any = false;
        const Processes *processes = descendants();
        vec_each(process, processes) {
            if (kill(process->id, SIGKILL) || process->parent != getpid()) continue;
            killed_any = true;
        }
        if (killed_any) wait(NULL);
        while (waitpid(-1, NULL, WNOHANG) > 0) {
        }
    }
}
