/* The settings that refer to the graph: directions, properties, weights and vertices. */
#include "programs/settings.h"

#include "compute/id_lookup.h"

void settings_check_direction(const Settings *settings, const Manifest *manifest) {
    const Setting *direction = settings_find(settings, text_of("direction"));
    const Label *undirected = schema_find_direction(manifest, true);
    if (undirected && direction && direction->given &&
        settings_direction(settings) != DIRECTION_BOTH) {
        warn(arena_context(settings->arena),
             "%s: the \"%s\" edges are undirected, and `direction` takes each only the way that it "
             "was imported; leave it out to follow them both ways",
             settings->subject, undirected->name);
    }
}

bool settings_properties(const Settings *settings, const char *name, PropertyNames *names) {
    Value list = settings_value(settings, name);
    *names = (PropertyNames){0};
    for (size_t i = 0; i < list.length; i++) {
        char *text;
        TRY(text = arena_copy(settings->arena, value_text(list.items[i])));
        PropertyName property = {NULL, text};
        char *dot = text[0] == '@' ? strchr(text, '.') : NULL;
        if (dot) {
            *dot = '\0';
            property = (PropertyName){strcmp(text, "@*") == 0 ? NULL : text + 1, dot + 1};
        }
        TRY(VECTOR_PUSH(settings->arena, names, property));
    }
    return true;
}

bool settings_weighting(const Settings *settings, const char *name, Weighting *weighting) {
    Value given = settings_value(settings, "default_weight");
    weighting->missing = given.type == VALUE_ABSENT   ? MISSING_IS_ERROR
                         : given.type == VALUE_STRING ? MISSING_IS_SKIPPED
                                                      : MISSING_IS_DEFAULT;
    weighting->default_weight = given.type == VALUE_DOUBLE ? given.real : 0;
    return settings_properties(settings, name, &weighting->names);
}

static bool find_traversed(const Settings *settings, const char *name, Projection *projection,
                           Indexes *vertices) {
    Engine engine = engine_of(settings->arena, projection);
    const char *place = projection->name ? "projection" : "graph";
    IdLookup lookup;
    TRY(id_lookup(&engine, &settings_find(settings, text_of(name))->found, &lookup));
    TRY(lookup.found ||
        fail(engine.context, ERROR_INVALID, "%s: the traversal of `%s` gives no vertex of the %s",
             settings->subject, name, place));
    if (lookup.found < lookup.sought) {
        warn(engine.context, "%s: the %s lacks %lu of the %lu vertices that `%s` gives",
             settings->subject, place, lookup.sought - lookup.found, lookup.sought, name);
    }
    *vertices = lookup.vertices;
    return true;
}

bool settings_vertices(const Settings *settings, const char *name, Projection *projection,
                       Indexes *vertices) {
    Arena *arena = settings->arena;
    Value ids = settings_value(settings, name);
    if (settings_traversal(ids)) {
        return find_traversed(settings, name, projection, vertices);
    }
    HashTable seen = {arena};
    uint64_t *found;
    *vertices = (Indexes){0};
    TRY(ALLOCATE_ZEROED(arena, found, bitmap_words(ids.length)));
    TRY(projection_load(projection, KIND_VERTEX, &(Wanted){.ids = true}));
    for (size_t i = 0; i < ids.length; i++) {
        VertexIndex vertex = projection_find(projection, ids.items[i]);
        uint32_t ordinal;
        if (vertex != NOT_FOUND) {
            bitmap_set(found, i);
            TRY(hash_table_intern(&seen, vertex, &ordinal));
            TRY(ordinal < vertices->count || VECTOR_PUSH(arena, vertices, vertex));
        }
    }
    TRY(cluster_reduce_words(arena_context(arena), REDUCE_OR, found, bitmap_words(ids.length)));
    for (size_t i = 0; i < ids.length; i++) {
        if (!bitmap_has(found, i)) {
            return fail(arena_context(arena), ERROR_INVALID,
                        "%s: `%s` names %s, which is no vertex of the %s", settings->subject, name,
                        id_describe(arena, ids.items[i]),
                        projection->name ? "projection" : "graph");
        }
    }
    return true;
}
