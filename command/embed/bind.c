/* Variables that an embedding program binds, for the session or for one query. */
#include "base/cluster.h"
#include "base/lexer.h"
#include "command/embed/objects.h"
#include "command/embed/session.h"
#include "programs/plugin/values.h"

/* All ranks take rank 0's name and value, as they take its script. */
static bool prepare_value(shoal_database *database, const char *name, Value value,
                          const char *allowed, PreparedAssignment *assignment) {
    Buffer binding = {database->statement};
    if (database->context->rank == 0) {
        TRY((lexer_is_name(name) && value.type != VALUE_ABSENT && value.type != VALUE_VERTEX) ||
            fail(database->context, ERROR_INVALID,
                 "cannot bind \"%s\": it must be one word, for %s", name, allowed));
        TRY(buffer_append(&binding, name, strlen(name) + 1) && value_encode(&binding, value));
    }
    Cursor cursor = {binding.arena, buffer_text(&binding)};
    TRY(cluster_broadcast(binding.arena, 0, &cursor.rest));
    name = cursor.rest.data;
    cursor.rest = text_from(cursor.rest, strlen(name) + 1);
    Syntax meaning = {SYNTAX_LITERAL, .name = ""};
    return value_decode(&cursor, &meaning.value) &&
           variables_prepare(&database->session.variables, binding.arena, name, &meaning,
                             assignment) &&
           cluster_agree(database->context);
}

static bool prepare_object(shoal_database *database, const char *name, shoal_object object,
                           PreparedAssignment *assignment) {
    Value value = ABSENT_VALUE;
    return (database->context->rank != 0 || object_import(database->statement, object, &value)) &&
           prepare_value(database, name, value,
                         "a well-formed scalar, or a list, set or map of such", assignment);
}

static bool conclude_binding(shoal_database *database, bool prepared,
                             const PreparedAssignment *assignment) {
    if (prepared) {
        variables_assign(&database->session.variables, assignment);
    }
    return embed_conclude(database, prepared);
}

bool shoal_bind(shoal_database *database, const char *name, shoal_value value) {
    TRY(embed_is_open(database));
    Value imported = value.type == SHOAL_NONE ? NULL_VALUE : value_import(value);
    PreparedAssignment assignment;
    bool prepared =
        prepare_value(database, name, imported, "a bool, a number, UTF-8 or none", &assignment);
    return conclude_binding(database, prepared, &assignment);
}

bool shoal_bind_object(shoal_database *database, const char *name, shoal_object object) {
    TRY(embed_is_open(database));
    PreparedAssignment assignment;
    return conclude_binding(database, prepare_object(database, name, object, &assignment),
                            &assignment);
}

bool shoal_query_with(shoal_database *database, const char *script, const shoal_binding *parameters,
                      size_t count, shoal_placement placement, shoal_result **result) {
    *result = NULL;
    TRY(embed_is_open(database));
    Variables *variables = &database->session.variables;
    Arena *arena = arena_child(database->arena);
    PreparedAssignment *undoings;
    size_t bound = 0;
    bool is_ready = arena && ALLOCATE(arena, undoings, count + 1);
    while (is_ready && bound < count &&
           (is_ready = prepare_object(database, parameters[bound].name, parameters[bound].object,
                                      &undoings[bound]))) {
        variables_swap(variables, &undoings[bound++]);
    }
    bool succeeded =
        embed_conclude(database, is_ready) && shoal_query(database, script, placement, result);
    while (bound) {
        variables_assign(variables, &undoings[--bound]);
    }
    arena_close(arena);
    return succeeded;
}
