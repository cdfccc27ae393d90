/* mergeV() and mergeE(). */
#include "programs/traversal/writes/upsert.h"

#include "programs/traversal/operators/find.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/operators/write.h"
#include "programs/traversal/steps/families.h"

typedef enum Option {
    OPTION_OUT_V = SIDE_OUT,
    OPTION_IN_V = SIDE_IN,
    OPTION_ON_CREATE,
    OPTION_ON_MATCH,
    OPTIONS,
} Option;

static const char *const OPTION_NAMES[] = {"Merge.outV", "Merge.inV", "Merge.onCreate",
                                           "Merge.onMatch"};
static const char *const END_NAMES[] = {"Direction.OUT", "Direction.IN"};

typedef struct Merge {
    Upsert upsert;
    const Operand *options[OPTIONS]; /* NULL where there is none. */
    const Operand *cardinality;      /* The cardinality of option(onMatch), or NULL. */
} Merge;

static bool read_option(Lowering *lowering, const Modulator *modulator, Merge *merge) {
    const Operand *operands = modulator->operands.items;
    bool edges = merge->upsert.kind == KIND_EDGE;
    Option option = edges ? OPTION_OUT_V : OPTION_ON_CREATE;
    while (option < OPTIONS && !value_is_token(operands->value, OPTION_NAMES[option])) {
        option++;
    }
    if (option == OPTIONS || modulator->operands.count < 2) {
        return syntax_fail(lowering->context, modulator->syntax, ERROR_INVALID,
                           "expected option(%s, map or traversal)",
                           edges ? "onCreate, onMatch, outV or inV" : "onCreate or onMatch");
    }
    if (edges && modulator->operands.count > 2) {
        return syntax_fail(lowering->context, modulator->syntax, ERROR_INVALID,
                           "only the properties of a vertex have a cardinality");
    }
    merge->options[option] = &operands[1];
    if (option == OPTION_ON_MATCH) {
        merge->cardinality = modulator->operands.count > 2 ? &operands[2] : NULL;
    }
    return true;
}

/* Null stands for an empty map. */
static bool check_map(Context *context, const Step *step, Value *map) {
    Identity identity;
    *map = map->type == VALUE_NULL ? (Value){VALUE_MAP} : *map;
    *map = map->type == VALUE_ENTRY ? value_of_items(VALUE_MAP, map->items, 2) : *map;
    if (map->type != VALUE_MAP) {
        return step_fail(context, step, "%s() needs a map, but got a value of type %s",
                         step->kind->name, value_type_name(map->type));
    }
    return identity_read(context, step, step_is(step, "mergeV") ? KIND_VERTEX : KIND_EDGE, *map,
                         &identity);
}

/* What is wrong in a constant is refused whether or not anything matches. */
static bool check_constants(Lowering *lowering, const Step *step, const Merge *merge) {
    Context *context = lowering->context;
    const Operand *on_create = merge->options[OPTION_ON_CREATE];
    const Operand *on_match = merge->options[OPTION_ON_MATCH];
    Value sought = step_value(step, 0);
    Value extra = on_create ? on_create->value : ABSENT_VALUE;
    Value changes = on_match ? on_match->value : ABSENT_VALUE;
    TRY(!sought.type || check_map(context, step, &sought));
    TRY(!extra.type || check_map(context, step, &extra));
    TRY(!changes.type || check_map(context, step, &changes));
    for (size_t i = 0; i < changes.length; i += 2) {
        TRY(name_check(context, step, "key", changes.items[i]));
    }
    return !sought.type || upsert_check(context, step, sought, extra);
}

static bool give_checked_map(const Row *row, Value *result) {
    *result = row->object;
    return check_map(row->run->context, row->step, result);
}

/* One end of the edges that a lane of maps describes. */
typedef struct End {
    Side side;
    Lane maps;
    Lane vertices;
    bool has_option;
} End;

static Value end_key(const End *end) {
    return value_of_text(VALUE_TOKEN, text_of(END_NAMES[end->side]));
}

static bool defers(const End *end, Value map) {
    return map.type == VALUE_MAP &&
           value_is_token(value_lookup(map, end_key(end)), OPTION_NAMES[end->side]);
}

static bool give_if_deferred(const Row *row, Value *result) {
    const End *end = row->settings;
    *result = defers(end, row_lane(row, end->maps)) ? row->object : ABSENT_VALUE;
    return true;
}

static bool give_end(const Row *row, Value *result) {
    const End *end = row->settings;
    const char *option = OPTION_NAMES[end->side];
    if (defers(end, row->object)) {
        *result = end->has_option ? row_lane(row, end->vertices) : ABSENT_VALUE;
        return result->type != VALUE_ABSENT ||
               row_fail(row, "the map has %s, but no option(%s, …) gives a vertex", option, option);
    }
    *result = value_lookup(row->object, end_key(end));
    return result->type != VALUE_TOKEN ||
           row_fail(row, "%s takes a vertex, its id, or %s", END_NAMES[end->side], option);
}

static bool put_end(const Row *row, Value *result) {
    const End *end = row->settings;
    TRY(value_collect(row->arena, VALUE_MAP, row->object.items, row->object.length, result));
    for (size_t i = 0; i < result->length; i += 2) {
        if (value_is_token(result->items[i], END_NAMES[end->side])) {
            ((Value *)result->items)[i + 1] = value_reference(row_lane(row, end->vertices));
        }
    }
    return true;
}

/* Resolves one end to a vertex, in each map that names it. */
static bool lower_end(Lowering *lowering, const Merge *merge, Side side, Lane maps) {
    const Operand *option = merge->options[side];
    End *end;
    Lane deferring;
    TRY(ALLOCATE(lowering->arena, end, 1) && lowering_temporary(lowering, &deferring));
    *end = (End){side, maps, deferring, option != NULL};
    TRY(!option || (lower_compute(lowering, give_if_deferred, end, LANE(maps), LANE_OBJECT,
                                  deferring, lowering_types(lowering)) &&
                    lower_operand(lowering, option, deferring, &end->vertices)));
    TRY(lower_compute(lowering, give_end, end, option ? LANE(end->vertices) : 0, maps,
                      end->vertices, TYPES_ANY));
    return lower_find_vertices(lowering, end->vertices) &&
           lower_compute(lowering, put_end, end, LANE(end->vertices), maps, maps, TYPE_BIT(MAP));
}

static bool may_name_ends(const Merge *merge, const Operand *operand) {
    bool may = operand->value.type == VALUE_ABSENT;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        may |= operand->value.type == VALUE_MAP &&
               value_lookup(operand->value, end_key(&(End){side})).type != VALUE_ABSENT;
    }
    return may && merge->upsert.kind == KIND_EDGE;
}

static bool lower_maps(Lowering *lowering, const Merge *merge, const Operand *operand, Lane from,
                       Lane *maps) {
    TRY(lower_operand(lowering, operand, from, maps) &&
        lower_compute(lowering, give_checked_map, NULL, 0, *maps, *maps, TYPE_BIT(MAP)));
    LaneSet temporaries = lowering->temporaries;
    for (Side side = SIDE_OUT; may_name_ends(merge, operand) && side < SIDES; side++) {
        TRY(lower_end(lowering, merge, side, *maps));
        lowering->temporaries = temporaries;
    }
    return true;
}

static bool check_sought(const Row *row, bool *passes) {
    *passes = row_lane(row, ((const Upsert *)row->settings)->sought).type != VALUE_ABSENT;
    return *passes || row_fail(row, "the child of %s() has no result", row->step->kind->name);
}

/* Lowers option(onCreate). If that could fail or have an effect, it runs only for rows without a
 * match. */
static bool lower_extra(Lowering *lowering, Merge *merge) {
    static const Operand NOTHING = {{VALUE_MAP}};
    const Operand *operand = merge->options[OPTION_ON_CREATE];
    Upsert *upsert = &merge->upsert;
    Lane from = LANE_OBJECT;
    if (operand && (operand->traversal || may_name_ends(merge, operand))) {
        Lane match;
        TRY(lowering_temporary(lowering, &match) && lowering_temporary(lowering, &from));
        TRY(lower_copy(lowering, upsert->sought, match) &&
            lower_find_match(lowering, upsert->kind, match));
        TRY(lower_copy(lowering, LANE_OBJECT, from) && lower_unless(lowering, from, match));
    }
    return lower_maps(lowering, merge, operand ? operand : &NOTHING, from, &upsert->extra);
}

/* Lowers option(onMatch) as a child property(map) that runs from each match. */
static bool lower_on_match(Lowering *lowering, const Step *step, const Merge *merge) {
    const Operand *changes = merge->options[OPTION_ON_MATCH];
    Operand operands[] = {merge->cardinality ? *merge->cardinality : *changes, *changes};
    Traversal *child;
    Lane done;
    TRY(child =
            traversal_of_step(lowering->arena, step_new(lowering->arena, step->syntax, "property",
                                                        operands, merge->cardinality ? 2 : 1)));
    child->scoped = true;
    return lower_exists(lowering, child, merge->upsert.matched, &done);
}

static bool give_source(const Row *row, Value *result) {
    *result = value_lookup(row->object, end_key(&(End){SIDE_OUT}));
    return true;
}

/* An edge lies with its source, so where every map names that, no other rank needs to look. */
static bool lower_routing(Lowering *lowering, const Step *step, Upsert *upsert, Lane *at) {
    Value sought = step_value(step, 0);
    upsert->routed = upsert->kind == KIND_EDGE && sought.type == VALUE_MAP &&
                     value_lookup(sought, end_key(&(End){SIDE_OUT})).type != VALUE_ABSENT;
    *at = -1;
    return !upsert->routed ||
           (lowering_temporary(lowering, at) &&
            lower_compute(lowering, give_source, NULL, 0, upsert->sought, *at, TYPE_BIT(VERTEX)));
}

static bool lower_upsert(Lowering *lowering, Step *step) {
    Operand object = {0};
    Merge *merge;
    TRY(ALLOCATE_ZEROED(lowering->arena, merge, 1));
    Upsert *upsert = &merge->upsert;
    upsert->kind = step_is(step, "mergeV") ? KIND_VERTEX : KIND_EDGE;
    VECTOR_EACH(modulator, &step->modulators) {
        TRY(strcmp(modulator->name, "option") != 0 || read_option(lowering, modulator, merge));
    }
    TRY(check_constants(lowering, step, merge) && lower_unbulk(lowering));
    TRY(lower_maps(lowering, merge, step->operands.count ? step->operands.items : &object,
                   LANE_OBJECT, &upsert->sought));
    TRY(lower_filter(lowering, check_sought, upsert, LANE(upsert->sought)) &&
        lower_extra(lowering, merge) && lowering_temporary(lowering, &upsert->matched));
    Lane at;
    TRY(lower_routing(lowering, step, upsert, &at));
    TRY(lower_write(lowering,
                    (Write){upsert_rows, upsert, at, LANE(upsert->sought) | LANE(upsert->extra),
                            LANE(LANE_OBJECT) | LANE(upsert->matched)}));

    PhysicalProperties *stream = &lowering->stream;
    TypeSet types = types_of_kind(upsert->kind);
    lowering_assign(lowering, LANE_OBJECT, types);
    lowering_assign(lowering, upsert->matched, types);
    stream->owned = LANE(LANE_OBJECT) | LANE(upsert->matched);
    stream->order = stream_is_keyed(stream) ? stream->order : ORDER_NONE;
    lowering->graph->has_edges |= upsert->kind == KIND_EDGE;
    lowering->graph->named |= upsert->kind == KIND_EDGE ? DIRECTION_OUT : DIRECTION_NONE;
    return !merge->options[OPTION_ON_MATCH] || lower_on_match(lowering, step, merge);
}

const StepKind UPSERT_STEPS[] = {
    {"mergeV", "map/null/traversal?", "option*",
     "the vertices that match the map, or else a new one; options are onCreate and onMatch",
     STEP_STARTS | STEP_WRITES | STEP_CHANGES_TOPOLOGY, .lower = lower_upsert},
    {"mergeE", "map/null/traversal?", "option*",
     "as mergeV() for edges, with the options outV and inV too",
     STEP_STARTS | STEP_WRITES | STEP_CHANGES_TOPOLOGY, .lower = lower_upsert},
    {NULL},
};
