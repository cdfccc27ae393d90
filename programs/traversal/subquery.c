/* A reference to an element means nothing in the projection of another traversal, so elements are
 * handed on only as ids, to the steps that take those. */
#include "programs/traversal/subquery.h"

#include "base/cluster.h"
#include "programs/traversal/executor.h"
#include "programs/traversal/operators/collect.h"
#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/traversal.h"

typedef struct Resolving {
    Arena *arena;
    ProjectionCache *projections; /* NULL if they are only checked. */
    const Syntax *call;           /* The nearest around the nodes at hand. */
} Resolving;

static bool calls(const Syntax *link, const char *names) {
    return link->kind == SYNTAX_CALL && name_among(link->name, names);
}

static bool is_subquery(const Syntax *node) {
    return node->kind == SYNTAX_CHAIN && syntax_is(node->items, SYNTAX_WORD, "g") &&
           calls(&node->items[node->count - 1], "next hasNext toList toSet toBulkSet");
}

typedef struct Capture {
    ValueType type;
    Buffer *bytes;
} Capture;

static bool encode_collection(OperatorState *run, const Batches *wave) {
    const Capture *capture = run->settings;
    VECTOR_EACH(batch, wave) {
        TRY((*batch)->count == 0 ||
            value_encode(capture->bytes, batch_get(*batch, LANE_OBJECT, 0)));
    }
    return true;
}

static bool lower_capture(Lowering *lowering, void *closure) {
    static const OperatorKind CAPTURE = {"capture", .take = encode_collection};
    const Capture *capture = closure;
    return lower_detach(lowering, LANE_OBJECT) && lower_gather(lowering, capture->type) &&
           lowering_add(lowering, (Operator){&CAPTURE, .reads = LANE(LANE_OBJECT)}, capture,
                        sizeof *capture);
}

static bool parse_subquery(Arena *arena, const Syntax *node, Query *query) {
    TRY(query_parse(arena, node->items, node->count, query));
    return !traversal_has(query->traversal, STEP_WRITES) ||
           syntax_fail(arena_context(arena), node, ERROR_UNSUPPORTED,
                       "a traversal that stands for a value may only read; write in a statement "
                       "before this one, or in a child");
}

static bool check_subquery(Arena *arena, Syntax *node, bool has_subqueries) {
    Query query;
    TRY(parse_subquery(arena, node, &query) && (has_subqueries || query_check(arena, &query)));
    *node = (Syntax){SYNTAX_LITERAL, node->passage, node->offset, "", ABSENT_VALUE};
    return true;
}

/* Gives all ranks the collection of the results, which the root's parent has on rank 0. */
static bool collect_results(Resolving resolving, const Syntax *node, ValueType type, Value *all) {
    Buffer encoded = {resolving.arena};
    Arena *scratch;
    Query query;
    TRY((scratch = arena_child(resolving.arena)) && parse_subquery(scratch, node, &query));
    TRY(query_drain(scratch, &query, resolving.projections, lower_capture,
                    &(Capture){type, &encoded}));
    cache_unpin(resolving.projections);
    arena_close(scratch);

    Cursor cursor = {resolving.arena, buffer_text(&encoded)};
    return cluster_broadcast(resolving.arena, 0, &cursor.rest) && value_decode(&cursor, all);
}

/* The value has just been decoded, so nothing else points to its items. */
static bool replace_elements(Resolving resolving, const Syntax *node, Value *value) {
    if (value_is_element(*value) && calls(resolving.call, "V E hasId from to mergeE")) {
        *value = value->items[ELEMENT_ID];
        return true;
    }
    if (value_is_element(*value) || value_is_property(*value)) {
        return syntax_fail(arena_context(resolving.arena), node, ERROR_UNSUPPORTED,
                           "%s() cannot take the elements or properties of another traversal; "
                           "pass on their id() or value()",
                           resolving.call->name);
    }
    for (size_t i = 0; value_has_items(*value) && i < value->length; i++) {
        TRY(replace_elements(resolving, node, (Value *)&value->items[i]));
    }
    return true;
}

/* Puts a look-up in place of a literal id, which from() and to() would take for a label. */
static bool wrap_in_look_up(Arena *arena, Syntax *node) {
    Syntax *parts;
    TRY(ALLOCATE(arena, parts, 2));
    parts[0] = (Syntax){SYNTAX_CALL, node->passage, node->offset, "V", .items = &parts[1], 1};
    parts[1] = *node;
    *node = (Syntax){SYNTAX_CHAIN, node->passage, node->offset, "", .items = parts, 1};
    return true;
}

static bool run_subquery(Resolving resolving, Syntax *node) {
    const Syntax *terminal = &node->items[node->count - 1];
    ValueType type = calls(terminal, "toSet")       ? VALUE_SET
                     : calls(terminal, "toBulkSet") ? VALUE_BAG
                                                    : VALUE_LIST;
    Value value;
    TRY(collect_results(resolving, node, type, &value));
    if (calls(terminal, "next hasNext") && terminal->count == 0) {
        value = value.items[0];
    }
    bool is_end = value.type == VALUE_VERTEX && calls(resolving.call, "from to");
    TRY(replace_elements(resolving, node, &value));
    *node = (Syntax){SYNTAX_LITERAL, node->passage, node->offset, "", value};
    return !is_end || wrap_in_look_up(resolving.arena, node);
}

/* The nodes are copied only if one of them changes. */
static bool resolve_nodes(Resolving resolving, const Syntax **nodes, size_t count) {
    Syntax *copy = NULL;
    for (size_t i = 0; i < count; i++) {
        Syntax node = (*nodes)[i];
        Resolving inner = resolving;
        inner.call = node.kind == SYNTAX_CALL ? &(*nodes)[i] : resolving.call;
        TRY(resolve_nodes(inner, &node.items, node.count));
        if (is_subquery(&node)) {
            TRY(resolving.projections
                    ? run_subquery(resolving, &node)
                    : check_subquery(resolving.arena, &node, node.items != (*nodes)[i].items));
        }
        if (!copy && node.items != (*nodes)[i].items) {
            TRY(ALLOCATE(resolving.arena, copy, count));
            *nodes = memcpy(copy, *nodes, count * sizeof node);
        }
        if (copy) {
            copy[i] = node;
        }
    }
    return true;
}

bool subqueries_check(Arena *arena, const Syntax **links, size_t count) {
    return resolve_nodes((Resolving){arena, NULL, *links}, links, count);
}

bool subqueries_resolve(Arena *arena, ProjectionCache *projections, const Syntax **links,
                        size_t count) {
    return resolve_nodes((Resolving){arena, projections, *links}, links, count);
}

static bool require_start(Arena *arena, const Syntax *node) {
    return syntax_is(node->items, SYNTAX_WORD, "g") ||
           syntax_fail(arena_context(arena), node, ERROR_INVALID,
                       "expected a traversal that begins with g, as in g.V().has(\"fraud\", true)");
}

bool subquery_check_argument(Arena *arena, const Syntax *node) {
    Syntax copy = *node;
    return require_start(arena, node) && subqueries_check(arena, &copy.items, copy.count) &&
           check_subquery(arena, &copy, copy.items != node->items);
}

bool subquery_parse_argument(Arena *arena, ProjectionCache *projections, const Syntax *node,
                             Query *query) {
    Syntax copy = *node;
    return require_start(arena, node) &&
           subqueries_resolve(arena, projections, &copy.items, copy.count) &&
           parse_subquery(arena, &copy, query);
}
