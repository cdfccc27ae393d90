#include "programs/traversal/janusgraph.h"

#include "base/number.h"
#include "loader/geoshape/geoshape.h"
#include "loader/writers/display.h"
#include "programs/traversal/functions/text_search.h"

typedef struct TextTest {
    Arena *arena;
    const TextSearch *search;
    bool is_negated;
} TextTest;

bool janusgraph_prepare_text(Arena *arena, Predicate *predicate) {
    const char *name = predicate_name(predicate);
    TextSearchKind kind = strstr(name, "Prefix")   ? TEXT_PREFIX
                          : strstr(name, "Regex")  ? TEXT_REGEX
                          : strstr(name, "Fuzzy")  ? TEXT_FUZZY
                          : strstr(name, "Phrase") ? TEXT_PHRASE
                                                   : TEXT_WORDS;
    TextTest *test;
    if (predicate->argument.type != VALUE_STRING) {
        return true;
    }
    TRY(predicate->prepared = ALLOCATE(arena, test, 1));
    *test = (TextTest){arena, .is_negated = strstr(name, "Not")};
    return text_search_open(arena, predicate->syntax, kind, strstr(name, "Contains"),
                            value_text(predicate->argument), &test->search);
}

/* Whether a property could hold the value, which can then be displayed without the graph. */
static bool is_storable(Value value) {
    for (size_t i = 0; value.type <= VALUE_MAP && value_has_items(value) && i < value.length; i++) {
        TRY(is_storable(value.items[i]));
    }
    return value.type <= VALUE_MAP;
}

/* Any other value than a string is searched as Java would show it. Null fails even a negation. */
bool janusgraph_test_text(const Predicate *predicate, Value value, bool *passes) {
    const TextTest *test = predicate->prepared;
    if (value.type == VALUE_STRING) {
        return text_search_test(test->search, value_text(value), passes);
    }
    *passes = test->is_negated;
    if (value.type <= VALUE_NULL || !is_storable(value)) {
        return true;
    }
    Buffer text = {arena_child(test->arena)};
    TRY(text.arena && display_add(&text, value) &&
        text_search_test(test->search, buffer_text(&text), passes));
    arena_close(text.arena);
    return true;
}

typedef struct ShapeTest {
    Arena *arena;
    Geoshape shape;     /* None for a string, which where() takes as a label. */
    unsigned relations; /* A bit for each GeoshapeRelation that passes. */
} ShapeTest;

bool janusgraph_prepare_shape(Arena *arena, Predicate *predicate) {
    const char *name = predicate_name(predicate);
    Arena *parts = NULL;
    ShapeTest *test;
    TRY(predicate->prepared = ALLOCATE(arena, test, 1));
    *test =
        (ShapeTest){arena, .relations = strstr(name, "Within")     ? 1U << GEOSHAPE_WITHIN
                                        : strstr(name, "Contains") ? 1U << GEOSHAPE_CONTAINS
                                        : strstr(name, "Disjoint") ? 1U << GEOSHAPE_DISJOINT
                                                                   : ~(1U << GEOSHAPE_DISJOINT)};
    return geoshape_of_value(arena, &parts, predicate->argument, &test->shape);
}

bool janusgraph_test_shape(const Predicate *predicate, Value value, bool *passes) {
    const ShapeTest *test = predicate->prepared;
    Context *context = arena_context(test->arena);
    Arena *scratch = NULL;
    Geoshape shape;
    TRY(test->shape.kind ||
        syntax_fail(context, predicate->syntax, ERROR_INVALID,
                    "%s() takes a shape, such as Geoshape.circle(latitude, longitude, km)",
                    predicate_name(predicate)));
    TRY(geoshape_of_value(test->arena, &scratch, value, &shape));
    GeoshapeRelation relation =
        shape.kind ? geoshape_relate(&shape, &test->shape) : GEOSHAPE_DISJOINT;
    *passes = shape.kind && (test->relations >> relation & 1);
    arena_close(scratch);
    return relation != GEOSHAPE_UNDECIDED ||
           syntax_fail(context, predicate->syntax, ERROR_UNSUPPORTED,
                       "%s() compares a point with any shape, and two circles or two boxes; it met "
                       "the shapes %s and %s",
                       predicate_name(predicate), GEOSHAPE_NAMES[shape.kind],
                       GEOSHAPE_NAMES[test->shape.kind]);
}

/* Makes a line or a polygon from points, which are pairs of a longitude and a latitude. */
static bool join_points(Arena *arena, GeoshapeKind kind, Value points, Geoshape *shape) {
    Value geojson[] = {value_of_string("type"), value_of_string(GEOSHAPE_NAMES[kind]),
                       value_of_string("coordinates"),
                       kind == GEOSHAPE_POLYGON ? value_of_items(VALUE_LIST, &points, 1) : points};
    Arena *parts = NULL;
    return geoshape_of_value(arena, &parts, value_of_items(VALUE_MAP, geojson, LENGTH(geojson)),
                             shape);
}

bool janusgraph_make_shape(Arena *arena, const Syntax *call, const Value *arguments, Value *shape) {
    double reals[4];
    size_t count = 0;
    for (; count < SMALLER(call->count, LENGTH(reals)) && value_is_number(arguments[count]);
         count++) {
        reals[count] = number_to_real(arguments[count]);
    }
    count = count == call->count ? count : 0;

    Arena *parts = NULL;
    Geoshape made = {GEOSHAPE_NONE};
    if (count == 2 && syntax_calls(call, "point")) {
        made = (Geoshape){GEOSHAPE_POINT, reals[1], reals[0]};
    } else if (count == 3 && syntax_calls(call, "circle") && reals[2] > 0) {
        made = (Geoshape){GEOSHAPE_CIRCLE, reals[1], reals[0], .radius = reals[2]};
    } else if (count == 4 && syntax_calls(call, "box")) {
        made = (Geoshape){GEOSHAPE_BOX, reals[1], reals[0], reals[3], reals[2]};
    } else if (call->count == 1 && name_among(call->name, "line polygon")) {
        TRY(join_points(arena, syntax_calls(call, "line") ? GEOSHAPE_LINE : GEOSHAPE_POLYGON,
                        arguments[0], &made));
    } else if (call->count == 1 && syntax_calls(call, "fromWkt")) {
        TRY(geoshape_of_value(arena, &parts, arguments[0], &made));
    }
    return geoshape_is_valid(&made)
               ? geoshape_to_value(arena, &made, shape)
               : syntax_fail(
                     arena_context(arena), call, ERROR_INVALID,
                     "expected point(latitude, longitude), circle(latitude, longitude, km), "
                     "box(south, west, north, east), line([[longitude, latitude], …]), a closed "
                     "polygon(…) or fromWkt(text), "
                     "with latitudes from -90 to 90, longitudes from -180 to 180 and a positive "
                     "radius");
}
