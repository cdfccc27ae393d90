#include "command/preflight.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "command/statement.h"

static bool check_script(Preflight *preflight, Arena *scratch, Variables *variables,
                         Script *script) {
    Context *context = preflight->session->context;
    for (;; arena_clear(scratch)) {
        Passage passage;
        TRY(script_preview(script, &passage) && cancellation_process_goes_on(context));
        if (passage.text.length == 0) {
            return script_rewind(script);
        }
        TRY(statement_check(preflight->session, scratch, &passage, variables, &preflight->fills));
    }
}

/* Stdin may assign any variable, so the scripts after it cannot be checked either. */
static bool check_scripts(Preflight *preflight, Arena *arena, Script *const *scripts,
                          size_t count) {
    Variables variables = {{{arena}}, .outer = &preflight->session->variables};
    Arena *scratch;
    TRY(scratch = arena_child(arena));
    for (size_t i = 0; i < count; i++) {
        if (script_is_awaited(scripts[i])) {
            preflight->fills = true;
            break;
        }
        TRY(check_script(preflight, scratch, &variables, scripts[i]));
    }
    return true;
}

bool preflight_run(Preflight *preflight, Arena *arena, Script *const *scripts, size_t count) {
    Context *context = arena_context(arena);
    Arena *scratch = arena_child(arena);
    bool sound =
        scratch && (context->rank != 0 || check_scripts(preflight, scratch, scripts, count));
    arena_close(scratch);
    Reducer fills = {REDUCE_OR, .word = preflight->fills};
    TRY(cluster_reduce(context, &fills, 1) && sound);
    preflight->fills = fills.word;
    return true;
}
