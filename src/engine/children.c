#include "engine/children.h"

#include "base/journal.h"
#include "engine/memory.h"

#include <search.h>
#include <stdlib.h>
#include <utlist.h>

static void discard(Child *list) {
    for (Child *child = list, *next; child; child = next) {
        next = child->next;
        memory_free(child->buffer);
        free(child);
    }
}

/* Puts the grid's children at the front of `pending`. */
static Status run_grid(Launch launch, GridRunner *run, Child **pending, Error *error) {
    Children children = {0};
    launch.children = &children;
    journal_count_launch();
    Status status = run(&launch, error);
    discard(children.drafts);
    if (children.last_errors) tdestroy(children.last_errors, free);
    DL_CONCAT(children.launched, children.tails);
    DL_CONCAT(children.launched, *pending);
    *pending = children.launched;
    return status;
}

Status launch_run_with_children(const Launch *launch, GridRunner *run, Error *error) {
    Child *pending = NULL;
    Status status = run_grid(*launch, run, &pending, error);
    while (pending && !status && !(launch->cancel && *launch->cancel)) {
        Child *child = pending;
        DL_DELETE(pending, child);
        child->next = NULL;
        if (child->launch.kernel)
            status = run_grid(child->launch, run, &pending, error);
        else
            transfer_run(&child->transfer);
        discard(child);
    }
    discard(pending);
    return status;
}
