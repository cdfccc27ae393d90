#include "command/expression.h"

#include "base/cluster.h"
#include "programs/traversal/collection.h"
#include "programs/traversal/groovy/chain.h"
#include "programs/traversal/groovy/results.h"
#include "programs/traversal/groovy/substitute.h"
#include "programs/traversal/parse.h"

bool expression_is_statement(const Syntax *node) {
    if (node->kind != SYNTAX_CHAIN || !link_is_named(node->items) ||
        chain_begins_with(node, "Geoshape")) {
        return true;
    }
    size_t terminal = chain_is_traversal(node) ? chain_terminal(node) : node->count;
    const Syntax *last = &node->items[node->count - 1];
    return syntax_calls(last, "estimate")
               ? terminal + 2 < node->count
               : terminal + 1 < node->count ||
                     (terminal < node->count && syntax_calls(last, "size"));
}

/* Whether a node is a value or a collection of values, rather than Gremlin that is yet to run. */
static bool is_value(Arena *arena, const Syntax *node, bool *is) {
    Operand operand = {0};
    *is = node->kind != SYNTAX_SCHEMA && node->kind != SYNTAX_OPERATOR;
    if (node->kind != SYNTAX_CHAIN) {
        for (size_t i = 0; *is && i < node->count; i++) {
            TRY(is_value(arena, &node->items[i], is));
        }
        return true;
    }
    const char *head = node->items->name;
    bool configures =
        name_among(head, "g graph") || text_ends_with(text_of(head), text_of("Strategy"));
    TRY(configures || operand_parse(arena, node, &operand));
    *is = operand.value.type != VALUE_ABSENT;
    return true;
}

/* As in the Gremlin Console, a collection is a row for each member. Gremlin is shown as written. */
static bool print_result(const Statement *statement, const Syntax *node) {
    Arena *arena = statement->arena;
    Buffer text = {arena};
    Value value;
    bool is;
    TRY(is_value(arena, node, &is) &&
        (is ? evaluated_value(arena, node, &value) : chain_describe(&text, node)));
    value = is ? value : value_of_text(VALUE_STRING, buffer_text(&text));
    Value list = value_of_items(VALUE_LIST, &value, 1);
    TRY(!value_is_collection(value) || collection_to_list(arena, value, &list));

    enum {
        ROWS = 4096
    };
    Results *results = statement->session->results;
    TRY(!results_take_properties(results) ||
        elements_fetch_properties(arena, &statement->session->instance->projections, node, &list));
    TRY(results_begin(results, NULL, 0));
    for (size_t done = 0; done < list.length; done += ROWS) {
        size_t count = statement->context->rank == 0 ? SMALLER(list.length - done, ROWS) : 0;
        TRY(results_write(results, (ResultRows){list.items + done, NULL, count}));
    }
    return true;
}

/* Checks or runs a chain that is a statement of its own. */
static bool take_inner_statement(Statement *statement, const Syntax *chain, bool runs) {
    Statement inner = *statement;
    const StatementKind *kind;
    TRY((kind = statement_take_chain(&inner, chain)) && (runs ? kind->run : kind->check)(&inner));
    statement->may_add_data = inner.may_add_data;
    return true;
}

static bool refuse_uql(const Statement *statement, const Syntax *node) {
    const StatementKind *kind;
    for (size_t i = 0; node->kind == SYNTAX_CHAIN && (kind = statement_kind_at(i)); i++) {
        if (syntax_calls(node->items, kind->head) && node->count > 1 &&
            (!kind->second || syntax_calls(&node->items[1], kind->second))) {
            return syntax_fail(statement->context, node, ERROR_UNSUPPORTED,
                               "a statement of UQL has no value; write its results to the graph, "
                               "and read them with Gremlin");
        }
    }
    return true;
}

static bool assign(Statement *statement, const Syntax *node) {
    return !statement->target ||
           variables_prepare(statement->variables, statement->arena, statement->target, node,
                             &statement->assignment) ||
           statement_locate_error(statement, statement->links);
}

/* A traversal that is assigned and silenced waits for its variable to be used, as in Groovy. */
static bool take_traversal(Statement *statement, const Syntax *node, bool runs) {
    bool waits = statement->target && statement->is_silent;
    bool writes = chain_may_write(node);
    TRY(assign(statement, node));
    statement->assignment.variable.is_spent = writes && !waits;
    if (waits && writes && runs) {
        warn(statement->context,
             "the traversal in \"%s\" has not run, and so has written nothing yet; "
             "end it with next() or iterate()",
             statement->target);
    }
    return (waits && runs) || take_inner_statement(statement, node, runs);
}

/* begin() gives the source that it was called on, as it does in the drivers. */
static bool take_transaction_call(Statement *statement, const Syntax *node, bool runs) {
    const Syntax *method = &node->items[node->count - 1];
    bool is_open = statement->session->transaction != TRANSACTION_NONE;
    Syntax result =
        syntax_calls(method, "begin")
            ? syntax_node(node, SYNTAX_CHAIN, "", node->items, chain_source_length(node))
            : syntax_literal(node,
                             syntax_calls(method, "isOpen") ? value_of_bool(is_open) : NULL_VALUE);
    return assign(statement, &result) && take_inner_statement(statement, node, runs);
}

static bool take_expression(Statement *statement, Evaluator evaluator) {
    bool runs = evaluator.projections;
    Syntax node = statement->links[0];
    bool is;
    TRY(refuse_uql(statement, &node) && evaluate_expression(&evaluator, &node));
    statement->may_add_data |= evaluator.writes;
    if (chain_is_traversal(&node)) {
        return take_traversal(statement, &node, runs);
    }
    if (chain_is_transaction_call(&node)) {
        return take_transaction_call(statement, &node, runs);
    }
    return is_value(statement->arena, &node, &is) && assign(statement, &node) &&
           (!runs || statement->is_silent || print_result(statement, &node));
}

static bool check_expression(Statement *statement) {
    return take_expression(statement, statement_evaluator(statement, false));
}

/* An expression may write and then fail, as g.addV().next().value("key") does. So its writes are a
 * transaction, unless the session has one. */
typedef struct OwnTransaction {
    const Statement *statement;
    bool has_begun;
} OwnTransaction;

static bool begin_own_transaction(void *closure) {
    OwnTransaction *own = closure;
    Session *session = own->statement->session;
    if (session->transaction == TRANSACTION_NONE) {
        TRY(own->has_begun = session_begin_transaction(session));
    }
    return statement_check_transaction(own->statement);
}

static bool run_expression(Statement *statement) {
    Session *session = statement->session;
    Evaluator checker = statement_evaluator(statement, false);
    Syntax node = statement->links[0];
    TRY(refuse_uql(statement, &node) && evaluate_expression(&checker, &node));

    OwnTransaction own = {statement};
    Evaluator evaluator = statement_evaluator(statement, true);
    evaluator.prepare_write = begin_own_transaction;
    evaluator.closure = &own;
    bool succeeded = take_expression(statement, evaluator);
    if (own.has_begun) {
        succeeded = cluster_agree(statement->context) && succeeded;
        cache_end_statement(evaluator.projections);
        succeeded = succeeded && session_commit(session, statement->arena);
        session_roll_back(session);
    }
    return succeeded;
}

const StatementKind EXPRESSION_STATEMENT = {
    "", NULL, "traversal", check_expression, run_expression, .is_often_brief = true};
