#include "loader/load/match_keys.h"

#include "base/cluster.h"
#include "base/protobuf.h"

static bool add_packed(Arena *arena, Text packed, Elements *edges) {
    for (Cursor cursor = {arena, packed}; cursor.rest.length;) {
        const char *names[2];
        for (size_t i = 0; i < LENGTH(names); i++) {
            Text name;
            TRY(cursor_sized(&cursor, &name) && (names[i] = arena_copy(arena, name)));
        }
        Label *label;
        TRY((label = schema_add_label(arena, edges, names[0], 0)) &&
            schema_add_key(arena, label, names[1], 0));
    }
    return true;
}

static bool require_key(Context *context, const Elements *edges, const char *name) {
    Suggestion suggestion = {name};
    for (size_t i = 0; i < edges->n_labels; i++) {
        const Label *label = edges->labels[i];
        if (schema_key(label, name)) {
            return true;
        }
        for (size_t k = 0; k < label->n_keys; k++) {
            suggestion_offer(&suggestion, label->keys[k]->name);
        }
    }
    return fail(context, ERROR_INVALID,
                "--match-edges names \"%s\", and no edge in the files has that property%s", name,
                suggestion_advice(&suggestion));
}

bool load_list_match_keys(Arena *arena, Appender *const *appenders, LoadOptions *options) {
    if (options->edge_match != MATCH_KEYS && options->edge_match != MATCH_ALL) {
        return true;
    }
    Context *context = arena_context(arena);
    Buffer mine = {arena};
    Reducer saw_edge = reducer_empty(REDUCE_OR);
    for (int thread = 0; thread < context->threads; thread++) {
        TRY(appender_pack_edge_keys(appenders[thread], &mine));
        saw_edge.word |= appenders[thread]->batches[KIND_EDGE].count > 0;
    }
    Text *all;
    Elements *edges;
    TRY(cluster_reduce(context, &saw_edge, 1) &&
        cluster_gather_all(arena, buffer_text(&mine), &all));
    TRY(options->record_keys = edges = message_new(arena, &disk__elements__descriptor));
    for (int rank = 0; rank < context->ranks; rank++) {
        TRY(add_packed(arena, all[rank], edges));
    }
    VECTOR_EACH(key, &options->match_keys) {
        TRY(!saw_edge.word || require_key(context, edges, *key));
    }
    return true;
}
