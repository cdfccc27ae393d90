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
        TRY(statement_check(preflight->session, scratch, &passage, variables,
                            &preflight->may_add_data));
    }
}

/* Stdin may assign any variable, so the scripts after it cannot be checked either. */
static bool check_scripts(Preflight *preflight, Arena *arena, Script *const *scripts,
                          size_t count) {
    Variables variables = {{{arena}}, .outer = &preflight->session->variables};
    Arena *scratch;
    TRY(scratch = arena_child(arena));
    for (size_t i = 0; i < count; i++) {
        if (script_is_interactive(scripts[i])) {
            preflight->may_add_data = true;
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
    Reducer may_add_data = {REDUCE_OR, .word = preflight->may_add_data};
    TRY(cluster_reduce(context, &may_add_data, 1) && sound);
    preflight->may_add_data = may_add_data.word;
    return true;
}
