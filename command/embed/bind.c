/* shoal_bind and shoal_bind_object. */
#include "base/cluster.h"
#include "base/lexer.h"
#include "command/embed/objects.h"
#include "command/embed/session.h"
#include "programs/plugin/values.h"

/* All ranks take rank 0's name and value, as they take its script. */
static bool bind_variable(shoal_database *database, const char *name, Value value,
                          const char *allowed) {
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
    Variables *variables = &database->session.variables;
    Syntax meaning = {SYNTAX_LITERAL, .name = ""};
    PreparedAssignment assignment;
    TRY(value_decode(&cursor, &meaning.value) &&
        variables_prepare(variables, binding.arena, name, &meaning, &assignment) &&
        cluster_agree(database->context));
    variables_assign(variables, &assignment);
    return true;
}

bool shoal_bind(shoal_database *database, const char *name, shoal_value value) {
    Value imported = value.type == SHOAL_NONE ? NULL_VALUE : value_import(value);
    return embed_is_open(database) &&
           embed_conclude(database, bind_variable(database, name, imported,
                                                  "a bool, a number, UTF-8 or none"));
}

bool shoal_bind_object(shoal_database *database, const char *name, shoal_object object) {
    TRY(embed_is_open(database));
    Value value = ABSENT_VALUE;
    return embed_conclude(
        database,
        (database->context->rank != 0 || object_import(database->statement, object, &value)) &&
            bind_variable(database, name, value,
                          "a well-formed scalar, or a list, set or map of such"));
}
