#include "programs/traversal/groovy/evaluate.h"

#include "programs/traversal/groovy/methods.h"
#include "programs/traversal/groovy/operators.h"
#include "programs/traversal/groovy/results.h"
#include "programs/traversal/janusgraph.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/strategy.h"

/* Where a node stands. */
typedef enum Position {
    POSITION_STATEMENT, /* Outside the arguments of any step. */
    /* Within a step's arguments, where a traversal may only read, and comparisons are left to the
     * step. */
    POSITION_ARGUMENT,
} Position;

static bool evaluate(Evaluator *evaluator, Position position, Syntax *node);

static bool evaluate_items(Evaluator *evaluator, Position position, Syntax *node) {
    Syntax *copy = NULL;
    for (size_t i = 0; i < node->count; i++) {
        Syntax item = node->items[i];
        TRY(evaluate(evaluator, position, &item) &&
            syntax_replace_item(evaluator->arena, node, i, &item, &copy));
    }
    return true;
}

static bool leave_pending(Evaluator *evaluator, Syntax *node) {
    *node = syntax_literal(node, ABSENT_VALUE);
    evaluator->is_pending = true;
    return true;
}

bool evaluated_value(Arena *arena, const Syntax *node, Value *value) {
    Operand operand;
    if (chain_is_traversal(node)) {
        return syntax_fail(arena_context(arena), node, ERROR_INVALID,
                           "a traversal is no value; end it with next() or toList()");
    }
    TRY(operand_parse(arena, node, &operand));
    *value = operand.value;
    return (!operand.traversal && !operand.predicate) ||
           syntax_fail(arena_context(arena), node, ERROR_INVALID,
                       "expected a value, not a %s; to calculate for each traverser, use math()",
                       operand.traversal ? "traversal" : "predicate");
}

/* Evaluates a node's items to values. `*known` is false if one of them is pending. */
static bool evaluate_values(Evaluator *evaluator, Position position, const Syntax *node,
                            Value **values, bool *known) {
    TRY(ALLOCATE(evaluator->arena, *values, node->count));
    *known = true;
    for (size_t i = 0; i < node->count; i++) {
        Syntax item = node->items[i];
        TRY(evaluate(evaluator, position, &item) &&
            evaluated_value(evaluator->arena, &item, &(*values)[i]));
        *known &= (*values)[i].type != VALUE_ABSENT;
    }
    return true;
}

/* && and || stop at the first operand that decides. */
static bool evaluate_connective(Evaluator *evaluator, Syntax *node) {
    bool deciding = strcmp(node->name, "||") == 0;
    bool truth = !deciding;
    for (size_t i = 0; i < node->count && truth != deciding; i++) {
        Syntax item = node->items[i];
        Value value;
        TRY(evaluate(evaluator, POSITION_STATEMENT, &item) &&
            evaluated_value(evaluator->arena, &item, &value));
        if (value.type == VALUE_ABSENT) {
            return leave_pending(evaluator, node);
        }
        truth = value_is_truthy(value);
    }
    *node = syntax_literal(node, value_of_bool(truth));
    return true;
}

static bool evaluate_operator(Evaluator *evaluator, Position position, Syntax *node) {
    Arena *arena = evaluator->arena;
    Value *operands;
    Value result;
    bool known;
    if (position == POSITION_ARGUMENT && !operator_is_arithmetic(node)) {
        return evaluate_items(evaluator, position, node);
    }
    if (name_among(node->name, "&& ||")) {
        return evaluate_connective(evaluator, node);
    }
    TRY(evaluate_values(evaluator, position, node, &operands, &known));
    if (!known) {
        return leave_pending(evaluator, node);
    }
    if (syntax_is_range(node)) {
        Syntax ends[] = {syntax_literal(node, operands[0]), syntax_literal(node, operands[1])};
        return syntax_make(arena, node, node->kind, node->name, ends, 2, node) &&
               syntax_expand_range(arena, node);
    }
    TRY(operator_apply(arena, node, operands, &result));
    *node = syntax_literal(node, result);
    return true;
}

static bool parse_query(Evaluator *evaluator, Arena *arena, Syntax chain, Query *query) {
    bool attached;
    TRY(evaluate_items(evaluator, POSITION_ARGUMENT, &chain) &&
        elements_attach(evaluator->arena, evaluator->projections, &chain, &attached) &&
        query_parse(arena, chain.items, chain.count, query));
    evaluator->is_pending |= attached && !evaluator->projections;
    query->plugins = evaluator->plugins;
    query->has_references = attached;
    return true;
}

bool evaluate_query(Evaluator *evaluator, Arena *arena, const Syntax *chain, Query *query) {
    Context *context = arena_context(arena);
    Evaluator checker = {evaluator->arena, NULL, evaluator->plugins};
    TRY(parse_query(&checker, arena, *chain, query));
    bool writes = query_writes(query);
    evaluator->writes |= writes;
    if (!evaluator->projections) {
        evaluator->is_pending |= checker.is_pending;
        bool muted = context->muted;
        context->muted = true;
        bool checked = checker.is_pending || query_check(arena, query);
        context->muted = muted;
        return checked;
    }

    Commit *commit = NULL;
    if (writes) {
        cache_end_statement(evaluator->projections); /* The version is chosen under the lock. */
        TRY(!evaluator->prepare_write || evaluator->prepare_write(evaluator->closure));
    }
    TRY(!checker.is_pending || !writes ||
        (commit = commit_begin(evaluator->projections->database, arena)));
    TRY(!checker.is_pending || parse_query(evaluator, arena, *chain, query));
    query->commit = commit;
    return true;
}

/* Parses a traversal that is an argument. Before a run it has been checked with the statement
 * around it, so that check is not repeated. */
static bool read_argument(Evaluator *evaluator, Arena *arena, const Syntax *chain, Query *query) {
    TRY(evaluator->projections ? parse_query(evaluator, arena, *chain, query)
                               : evaluate_query(evaluator, arena, chain, query));
    return !(evaluator->projections ? query_writes(query) : evaluator->writes) ||
           syntax_fail(arena_context(arena), chain, ERROR_UNSUPPORTED,
                       "a traversal that is an argument may only read; assign its result to a "
                       "variable first, or write in a child");
}

bool evaluate_argument(Arena *arena, ProjectionCache *projections, const Syntax *chain,
                       Query *query) {
    return chain_begins_with(chain, "g")
               ? read_argument(&(Evaluator){arena, projections}, arena, chain, query)
               : syntax_fail(
                     arena_context(arena), chain, ERROR_INVALID,
                     "expected a traversal that begins with g, as in g.V().has(\"fraud\", true)");
}

/* Runs a chain that ends with a terminal step, such as next(), and gives its results as a value. */
static bool run_traversal(Evaluator *evaluator, Position position, const Syntax *chain,
                          Value *value) {
    const Syntax *terminal = &chain->items[chain->count - 1];
    Evaluator own = *evaluator;
    own.writes = false;
    Arena *scratch;
    Query query;
    TRY((scratch = arena_child(evaluator->arena)) &&
        (position == POSITION_ARGUMENT ? read_argument : evaluate_query)(&own, scratch, chain,
                                                                         &query));
    evaluator->writes |= own.writes;
    *value = ABSENT_VALUE;
    if (evaluator->projections) {
        ValueType type = syntax_calls(terminal, "toSet")       ? VALUE_SET
                         : syntax_calls(terminal, "toBulkSet") ? VALUE_BAG
                                                               : VALUE_LIST;
        TRY(query_collect(evaluator->arena, &query, evaluator->projections, type, value));
        *value =
            link_calls(terminal, "next hasNext") && terminal->count == 0 ? value->items[0] : *value;
    }
    arena_close(scratch);
    if (own.writes && evaluator->projections) {
        cache_end_statement(evaluator->projections); /* What follows reads the new version. */
    }
    return true;
}

/* Gives the traversal up to its terminal step, and in `*taken` the number of links that it stands
 * for. A size() of the results becomes count(), so that they are not collected. */
static bool cut_traversal(Arena *arena, const Syntax *chain, Syntax *traversal, size_t *taken) {
    size_t place = chain_terminal(chain);
    const Syntax *terminal = &chain->items[place];
    bool lists = link_calls(terminal, "toList toSet toBulkSet") && !terminal->count;
    const Syntax *size = terminal + (lists && place + 1 < chain->count);
    if (strcmp(size->name, "size") != 0 || size->count) {
        *taken = place + 1;
        *traversal = syntax_node(chain, SYNTAX_CHAIN, "", chain->items, *taken);
        return true;
    }

    Chain counting = {arena, chain};
    TRY(chain_add_links(&counting, chain->items, place) &&
        (!syntax_calls(terminal, "toSet") || chain_add_call(&counting, "dedup", NULL, 0)) &&
        chain_add_call(&counting, "count", NULL, 0) && chain_add_call(&counting, "next", NULL, 0));
    *taken = (size_t)(size - chain->items) + 1;
    *traversal = chain_syntax(&counting);
    return true;
}

/* Adds the strategies that confine a source to the elements of a subgraph(), read-only. */
static bool add_subgraph_source(Chain *source, Value graph) {
    Arena *arena = source->arena;
    Syntax options[2 * ELEMENT_KINDS];
    for (size_t kind = 0; kind < ELEMENT_KINDS; kind++) {
        Chain filter = {arena, source->at};
        Syntax elements = syntax_literal(source->at, graph.items[kind]);
        TRY(chain_add_call(&filter, "hasId", &elements, 1));
        options[2 * kind] =
            syntax_literal(source->at, value_of_string(kind == KIND_VERTEX ? "vertices" : "edges"));
        options[2 * kind + 1] = chain_syntax(&filter);
    }
    Chain view = {arena, source->at};
    Chain guard = {arena, source->at};
    Syntax map;
    return syntax_make(arena, source->at, SYNTAX_MAP, "", options, LENGTH(options), &map) &&
           elements_to_uql(arena, &map) && chain_add_call(&view, STRATEGY_OF_SUBGRAPH, &map, 1) &&
           chain_add_word(&guard, "ReadOnlyStrategy") &&
           chain_add_call(source, "withStrategies",
                          (Syntax[]){chain_syntax(&view), chain_syntax(&guard)}, 2);
}

/* Checks the methods from `place` on, whose receiver is pending. It stops where steps may begin. */
static bool check_methods(Evaluator *evaluator, Syntax *chain, size_t place) {
    for (; place < chain->count; place++) {
        const Syntax *link = &chain->items[place];
        TRY(method_check(evaluator->arena, link));
        if (method_needs_graph(link) || syntax_calls(link, "traversal")) {
            break;
        }
    }
    return leave_pending(evaluator, chain);
}

/* Applies the links from `place` on to a value. Where one needs the graph, `*chain` becomes a
 * traversal that goes on from there, and otherwise the result. */
static bool call_methods(Evaluator *evaluator, Position position, Value value, size_t place,
                         Syntax *chain) {
    Arena *arena = evaluator->arena;
    TRY(chain->count - place <= MOST_STEPS ||
        syntax_fail(arena_context(arena), chain, ERROR_LIMIT, "a chain may have at most %d methods",
                    MOST_STEPS));
    for (; place < chain->count && value.type != VALUE_ABSENT; place++) {
        const Syntax *link = &chain->items[place];
        bool opens_subgraph = value.type == VALUE_GRAPH && syntax_calls(link, "traversal");
        if (opens_subgraph || (value_is_element(value) && method_needs_graph(link))) {
            Chain rest = {arena, link};
            TRY(chain_add_plain_source(&rest, chain_begins_with(chain, "g") ? chain : NULL));
            TRY(opens_subgraph ? add_subgraph_source(&rest, value) &&
                                     chain_add_links(&rest, link + 1, chain->count - place - 1)
                               : method_to_traversal(&rest, value, link, chain->count - place));
            *chain = chain_syntax(&rest);
            return true;
        }

        bool slices =
            syntax_calls(link, "getAt") && link->count == 1 && syntax_is_range(link->items);
        const Syntax *arguments = slices ? link->items : link;
        Value *values;
        bool known;
        TRY(evaluate_values(evaluator, position, arguments, &values, &known));
        MethodCall call = {arena, link, value, values, arguments->count, place == 1};
        value = ABSENT_VALUE;
        TRY(!known || method_call(&call, &value));
    }
    if (value.type == VALUE_ABSENT) {
        return check_methods(evaluator, chain, place);
    }
    *chain = syntax_literal(chain, value);
    return true;
}

static bool make_shape(Evaluator *evaluator, Position position, const Syntax *call, Value *shape) {
    Value *arguments;
    bool known;
    *shape = ABSENT_VALUE;
    return evaluate_values(evaluator, position, call, &arguments, &known) &&
           (!known || janusgraph_make_shape(evaluator->arena, call, arguments, shape));
}

static bool evaluate_chain(Evaluator *evaluator, Position position, Syntax *chain) {
    while (chain->kind == SYNTAX_CHAIN) {
        Syntax head = chain->items[0];
        size_t taken = 1;
        Value value;
        if (chain_is_traversal(chain) && chain_terminal(chain) < chain->count) {
            TRY(cut_traversal(evaluator->arena, chain, &head, &taken) &&
                run_traversal(evaluator, position, &head, &value));
        } else if (chain_begins_with(chain, "Geoshape") && chain->count > 1) {
            TRY(make_shape(evaluator, position, &chain->items[taken++], &value));
        } else if (head.kind != SYNTAX_FIELDS && !link_is_named(&head)) {
            TRY(evaluate(evaluator, position, &head) &&
                evaluated_value(evaluator->arena, &head, &value));
        } else {
            return evaluate_items(evaluator, POSITION_ARGUMENT, chain);
        }
        TRY(call_methods(evaluator, position, value, taken, chain));
    }
    return true;
}

static bool evaluate(Evaluator *evaluator, Position position, Syntax *node) {
    switch (node->kind) {
    case SYNTAX_LITERAL:
        evaluator->is_pending |= node->value.type == VALUE_ABSENT;
        return true;
    case SYNTAX_CHAIN:
        return evaluate_chain(evaluator, position, node);
    case SYNTAX_OPERATOR:
        return evaluate_operator(evaluator, position, node);
    default:
        return evaluate_items(evaluator, position, node);
    }
}

bool evaluate_expression(Evaluator *evaluator, Syntax *node) {
    return evaluate(evaluator, POSITION_STATEMENT, node);
}

bool evaluate_uql(Evaluator *evaluator, Syntax *chain) {
    return evaluate_items(evaluator, POSITION_ARGUMENT, chain) &&
           elements_to_uql(evaluator->arena, chain);
}
