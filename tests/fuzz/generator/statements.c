/* Chooses statements, and applies the shrinker's edits to them. */
#include "writer.h"

#include <assert.h>

static const struct {
    StatementWriter *write;
    int weight;
    Feature feature;
    Level level;
    bool compound;
} kinds[] = {
#define STATEMENT(...) {__VA_ARGS__},
#include "statements.def"
};

static bool is_edited(const Writer *w, Edit edit) {
    for (int i = 0; w->edits && i < w->edits->count; i++)
        if (w->edits->items[i].statement == edit.statement && w->edits->items[i].kind == edit.kind) return true;
    return false;
}

static void offer(Writer *w, Edit edit) {
    Edits *possible = &w->program->possible;
    assert(possible->count < MAX_STATEMENTS);
    possible->items[possible->count++] = edit;
}

void write_statement(Writer *w, const Scope *scope, StatementWriter *write) {
    uint64_t id = next_random(&w->random), resume = w->random;
    Edit drop = {id, EDIT_DROP}, unwrap = {id, EDIT_UNWRAP};
    if (is_edited(w, drop)) return;
    offer(w, drop);
    Scope own = *scope;
    own.unwrapped = is_edited(w, unwrap);
    if (scope->size > 1 && !own.unwrapped) offer(w, unwrap);
    w->random = id;
    write(w, &own);
    w->random = resume;
}

static void any_statement(Writer *w, const Scope *scope) {
    int weights[LENGTH(kinds)], total = 0;
    for (int i = 0; i < LENGTH(kinds); i++) {
        bool allowed = w->features[kinds[i].feature] && scope->level >= kinds[i].level;
        weights[i] = allowed && kinds[i].compound == (scope->size > 1) ? kinds[i].weight : 0;
        total += weights[i];
    }
    int chosen = 0;
    for (int ticket = below(w, total); ticket >= weights[chosen]; chosen++) ticket -= weights[chosen];
    kinds[chosen].write(w, scope);
}

void write_statements(Writer *w, const Scope *scope, int size) {
    Scope inner = *scope;
    inner.depth++;
    for (; size > 0; size -= inner.size) {
        bool compound = size > 1 && inner.depth <= MAX_DEPTH && chance(w, 40);
        inner.size = compound ? between(w, 2, size) : 1;
        write_statement(w, &inner, any_statement);
    }
}
