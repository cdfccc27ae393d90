/* find(): a filter becomes has() steps after V() or E(), and a return clause the cells of a row. */
#include "base/sort.h"
#include "command/statement.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/predicate.h"
#include "programs/traversal/traversal.h"
#include "store/declared.h"

enum {
    /* An && of more terms becomes one and() step, which runs its children in groups. */
    LONGEST_CHAIN = 64
};

typedef struct FindCompiler {
    Statement *statement;
    Arena *arena;
    const Manifest *manifest; /* NULL while the statement is only checked. */
    ElementKind kind;
    const char *schema; /* One that the filter requires, or NULL. */
    const Syntax *as;
    const Syntax *returned;
    const Syntax *limit;
    Query query;
    Operands cells;
} FindCompiler;

/* What an element has besides its properties, and the steps that lead to it. */
typedef struct ReservedAttribute {
    const char *name;
    /* The step to an end of the edge, or NULL if vertices have the attribute too. */
    const char *end;
    const char *step;
    bool listed; /* n{*} includes it. */
} ReservedAttribute;

static const ReservedAttribute RESERVED[] = {
    {"_id", NULL, "id", true},        {"_from", "outV", "id", true}, {"_to", "inV", "id", true},
    {"_schema", NULL, "label", true}, {"_uuid", NULL, "uuid"},       {"_from_uuid", "outV", "uuid"},
    {"_to_uuid", "inV", "uuid"},
};

typedef struct FindAttribute {
    const Syntax *syntax;
    const char *schema; /* NULL for any. */
    const char *name;
    const ReservedAttribute *reserved; /* NULL for a property. */
} FindAttribute;

static bool add_step(const FindCompiler *compiler, Traversal *traversal, const Syntax *syntax,
                     const char *name, const Operand *operands, size_t count) {
    Step *step;
    return (step = step_new(compiler->arena, syntax, name, operands, count)) &&
           VECTOR_PUSH(compiler->arena, &traversal->steps, step);
}

static bool open_child(const FindCompiler *compiler, const Syntax *syntax, Operand *child) {
    *child = (Operand){.syntax = syntax};
    return ALLOCATE_ZEROED(compiler->arena, child->traversal, 1);
}

static Operand operand_of_name(const Syntax *syntax, const char *name) {
    return (Operand){value_of_string(name), .syntax = syntax};
}

static bool check_schema(const FindCompiler *compiler, const Syntax *node, const char **schema) {
    *schema = strcmp(node->name, "*") == 0 ? NULL : node->name;
    return !*schema || !compiler->manifest ||
           schema_require_selected(compiler->statement->context, compiler->manifest, compiler->kind,
                                   *schema, NULL) ||
           statement_locate_error(compiler->statement, node);
}

static bool resolve(const FindCompiler *compiler, FindAttribute *attribute) {
    for (const ReservedAttribute *each = RESERVED; each < RESERVED + LENGTH(RESERVED); each++) {
        if (strcmp(each->name, attribute->name) == 0 &&
            (!each->end || compiler->kind == KIND_EDGE)) {
            attribute->reserved = each;
            return true;
        }
    }
    return !compiler->manifest ||
           schema_require_selected(compiler->statement->context, compiler->manifest, compiler->kind,
                                   attribute->schema, attribute->name) ||
           statement_locate_error(compiler->statement, attribute->syntax);
}

/* Adds the steps from an element to the attribute's values. */
static bool add_attribute_steps(const FindCompiler *compiler, Traversal *traversal,
                                const FindAttribute *attribute) {
    const ReservedAttribute *reserved = attribute->reserved;
    Operand key = operand_of_name(attribute->syntax, attribute->name);
    return (!reserved || !reserved->end ||
            add_step(compiler, traversal, key.syntax, reserved->end, NULL, 0)) &&
           add_step(compiler, traversal, key.syntax, reserved ? reserved->step : "values", &key,
                    !reserved);
}

static bool add_schema_filter(const FindCompiler *compiler, Traversal *traversal,
                              const Syntax *syntax, const char *schema) {
    return !schema || add_step(compiler, traversal, syntax, "hasLabel",
                               (Operand[]){operand_of_name(syntax, schema)}, 1);
}

static bool is_attribute(const Syntax *node) {
    return node->kind == SYNTAX_CHAIN || (node->kind == SYNTAX_SCHEMA && node->count);
}

static bool is_alias(const FindCompiler *compiler, const Syntax *link) {
    return compiler->as && strcmp(link->name, syntax_word(compiler->as->items)) == 0;
}

/* Reads age, @user.age or this.age, and adds the filter for its schema. */
static bool read_attribute(const FindCompiler *compiler, Traversal *traversal, const Syntax *node,
                           FindAttribute *attribute) {
    const Syntax *link = &node->items[node->count - 1];
    bool prefixed = node->count == 2 && node->items->kind == SYNTAX_WORD &&
                    (strcmp(node->items->name, "this") == 0 || is_alias(compiler, node->items));
    *attribute = (FindAttribute){link, .name = link->name};
    if (link->kind != SYNTAX_WORD || (node->count > 1 && !prefixed)) {
        return statement_fail(compiler->statement, node,
                              "expected a property, such as age or @user.age, or a value");
    }
    return (node->kind != SYNTAX_SCHEMA || check_schema(compiler, node, &attribute->schema)) &&
           resolve(compiler, attribute) &&
           add_schema_filter(compiler, traversal, node, attribute->schema);
}

/* A literal is read as insert() would have stored it: 0.1 as a float, or text as a datetime. */
static bool adapt_literal(const FindCompiler *compiler, const FindAttribute *attribute,
                          Value *value) {
    if (value->type == VALUE_LIST || value->type == VALUE_SET) {
        TRY(value_collect(compiler->arena, VALUE_LIST, value->items, value->length, value));
        for (size_t i = 0; i < value->length; i++) {
            TRY(adapt_literal(compiler, attribute, (Value *)&value->items[i]));
        }
        return true;
    }
    if (!compiler->manifest) {
        return true;
    }
    const Elements *elements = compiler->manifest->elements[compiler->kind];
    const char *schema = attribute->schema ? attribute->schema : compiler->schema;
    TypeSet types = 0;
    for (size_t i = 0; i < elements->n_labels; i++) {
        const Key *key = schema_key(elements->labels[i], attribute->name);
        types |= key && schema_selects(compiler->kind, schema, elements->labels[i]->name)
                     ? key->types
                     : 0;
    }
    types &= ~TYPE_BIT(MULTI);
    const DeclaredType *type = types == TYPE_BIT(FLOAT)      ? declared_type("float")
                               : types == TYPE_BIT(DATETIME) ? declared_type("timestamp")
                                                             : NULL;
    Value converted = *value;
    bool fits = false;
    TRY(!type || declared_convert(compiler->arena, type, &converted, &fits));
    *value = fits ? converted : *value;
    return true;
}

typedef struct Comparison {
    const char *symbol;
    const char *predicate;
    /* The predicate if the value is on the left. NULL if the right side is a list. */
    const char *mirrored;
    const char *upper; /* The predicate for the upper bound of a range. */
} Comparison;

static const Comparison COMPARISONS[] = {
    {"==", "eq", "eq"},          {"!=", "neq", "neq"},     {"<", "lt", "gt"}, {"<=", "lte", "gte"},
    {">", "gt", "lt"},           {">=", "gte", "lte"},     {"in", "within"},  {"nin", "without"},
    {"<=>", "gte", NULL, "lte"}, {"<>", "gt", NULL, "lt"},
};

static Predicate *make_predicate(const FindCompiler *compiler, const Syntax *node, const char *name,
                                 Value value) {
    return predicate_new(compiler->arena, node, name,
                         &(Operands){&(Operand){value, .syntax = node}, 1});
}

static bool add_test(const FindCompiler *compiler, Traversal *traversal,
                     const FindAttribute *attribute, Predicate *predicate) {
    const Syntax *syntax = attribute->syntax;
    const ReservedAttribute *reserved = attribute->reserved;
    Operand operands[] = {operand_of_name(syntax, attribute->name),
                          {.predicate = predicate, .syntax = syntax}};
    TRY(predicate);
    if (!reserved) {
        return add_step(compiler, traversal, syntax, "has", operands, 2);
    }
    bool by_id = strcmp(reserved->step, "id") == 0;
    if (by_id && !reserved->end) {
        return add_step(compiler, traversal, syntax, "hasId", &operands[1], 1);
    }
    Operand child;
    TRY(open_child(compiler, syntax, &child));
    TRY(by_id ? add_step(compiler, child.traversal, syntax, reserved->end, NULL, 0)
              : add_attribute_steps(compiler, child.traversal, attribute));
    return add_step(compiler, child.traversal, syntax, by_id ? "hasId" : "is", &operands[1], 1) &&
           add_step(compiler, traversal, syntax, "filter", &child, 1);
}

static bool compare_with_value(const FindCompiler *compiler, Traversal *traversal,
                               const Syntax *node, const Comparison *comparison, bool mirrored) {
    const Syntax *literal = &node->items[!mirrored];
    const char *name = mirrored ? comparison->mirrored : comparison->predicate;
    FindAttribute attribute;
    Value value;
    TRY(read_attribute(compiler, traversal, &node->items[mirrored], &attribute));
    TRY(syntax_to_value(compiler->arena, literal, &value) &&
        adapt_literal(compiler, &attribute, &value));
    if (!comparison->mirrored &&
        (value.type != VALUE_LIST || (comparison->upper && value.length != 2))) {
        return statement_fail(compiler->statement, literal, "%s needs %s", node->name,
                              comparison->upper ? "two bounds, such as [1, 9]" : "a list");
    }
    if (value.type == VALUE_NULL && !attribute.reserved && strstr("== !=", node->name)) {
        return add_step(compiler, traversal, node, node->name[0] == '=' ? "hasNot" : "has",
                        (Operand[]){operand_of_name(node, attribute.name)}, 1);
    }
    Predicate *predicate;
    TRY(predicate =
            make_predicate(compiler, node, name, comparison->upper ? value.items[0] : value));
    if (comparison->upper) {
        const Predicate *upper;
        TRY(upper = make_predicate(compiler, node, comparison->upper, value.items[1]));
        predicate = predicate_connect(compiler->arena, CONNECTIVE_AND, predicate, upper);
    }
    return add_test(compiler, traversal, &attribute, predicate);
}

/* Compares two attributes of one element, as as("it").where(P("it")).by(left).by(right). */
static bool compare_attributes(const FindCompiler *compiler, Traversal *traversal,
                               const Syntax *node, const Comparison *comparison) {
    Operand label = operand_of_name(node, "it");
    Operand test = {.syntax = node};
    Operand *sides;
    TRY(ALLOCATE(compiler->arena, sides, 2));
    for (size_t i = 0; i < 2; i++) {
        FindAttribute attribute;
        TRY(read_attribute(compiler, traversal, &node->items[i], &attribute));
        TRY(open_child(compiler, node, &sides[i]) &&
            add_attribute_steps(compiler, sides[i].traversal, &attribute));
    }
    TRY(test.predicate = make_predicate(compiler, node, comparison->predicate, label.value));
    TRY(add_step(compiler, traversal, node, "as", &label, 1) &&
        add_step(compiler, traversal, node, "where", &test, 1));
    Step *where = traversal->steps.items[traversal->steps.count - 1];
    return step_modulate(compiler->arena, where, node, "by", (Operands){&sides[0], 1, 1}) &&
           step_modulate(compiler->arena, where, node, "by", (Operands){&sides[1], 1, 1});
}

static bool add_comparison(const FindCompiler *compiler, Traversal *traversal, const Syntax *node) {
    const Comparison *comparison = COMPARISONS;
    while (strcmp(comparison->symbol, node->name) != 0) {
        comparison++;
    }
    bool left = is_attribute(&node->items[0]);
    bool right = is_attribute(&node->items[1]);
    if (!left && !(right && comparison->mirrored)) {
        return statement_fail(compiler->statement, node->items, "expected a property before %s",
                              node->name);
    }
    return left && right && comparison->mirrored
               ? compare_attributes(compiler, traversal, node, comparison)
               : compare_with_value(compiler, traversal, node, comparison, !left);
}

static bool add_filter(const FindCompiler *compiler, Traversal *traversal, const Syntax *node) {
    if (is_attribute(node)) {
        FindAttribute attribute;
        return read_attribute(compiler, traversal, node, &attribute) &&
               add_test(compiler, traversal, &attribute,
                        make_predicate(compiler, node, "eq", value_of_bool(true)));
    }
    if (node->kind == SYNTAX_SCHEMA) {
        const char *schema;
        return check_schema(compiler, node, &schema) &&
               add_schema_filter(compiler, traversal, node, schema);
    }
    if (node->kind != SYNTAX_OPERATOR) {
        return statement_fail(compiler->statement, node,
                              "expected a condition, such as @user or age > 30");
    }
    bool all = strcmp(node->name, "&&") == 0;
    bool chained = all && node->count <= LONGEST_CHAIN;
    if (!all && strcmp(node->name, "||") != 0 && strcmp(node->name, "!") != 0) {
        return add_comparison(compiler, traversal, node);
    }
    Operand *children;
    TRY(ALLOCATE(compiler->arena, children, node->count));
    for (size_t i = 0; i < node->count; i++) {
        TRY(chained || open_child(compiler, node, &children[i]));
        TRY(add_filter(compiler, chained ? traversal : children[i].traversal, &node->items[i]));
    }
    return chained || add_step(compiler, traversal, node,
                               all               ? "and"
                               : node->count > 1 ? "or"
                                                 : "not",
                               children, node->count);
}

static const char *required_schema(const Syntax *node) {
    const char *schema =
        node->kind == SYNTAX_SCHEMA && strcmp(node->name, "*") != 0 ? node->name : NULL;
    bool narrows = node->kind == SYNTAX_OPERATOR && strcmp(node->name, "||") != 0 &&
                   strcmp(node->name, "!") != 0;
    for (size_t i = 0; narrows && !schema && i < node->count; i++) {
        schema = required_schema(&node->items[i]);
    }
    return schema;
}

static bool add_source(FindCompiler *compiler, const Syntax *call) {
    Traversal *traversal = compiler->query.traversal;
    TRY(statement_arity(compiler->statement, call, 0, 1) &&
        add_step(compiler, traversal, call, compiler->kind == KIND_VERTEX ? "V" : "E", NULL, 0));
    const Syntax *filter = call->items;
    if (call->count && (filter->kind != SYNTAX_SET || filter->count > 1)) {
        return statement_fail(compiler->statement, filter,
                              "expected one filter in braces, such as {@user && age > 30}");
    }
    if (call->count == 0 || filter->count == 0) {
        return true;
    }
    compiler->schema = required_schema(filter->items);
    return add_filter(compiler, traversal, filter->items);
}

static bool add_column(FindCompiler *compiler, const char *title, FindAttribute attribute) {
    Operand cell = operand_of_name(attribute.syntax, attribute.name);
    TRY(title && resolve(compiler, &attribute));
    TRY(!attribute.reserved || (open_child(compiler, attribute.syntax, &cell) &&
                                add_attribute_steps(compiler, cell.traversal, &attribute)));
    return VECTOR_PUSH(compiler->arena, &compiler->cells, cell) &&
           VECTOR_PUSH(compiler->arena, &compiler->query.columns, title);
}

static bool add_all_columns(FindCompiler *compiler, const Syntax *syntax) {
    for (const ReservedAttribute *each = RESERVED; each < RESERVED + LENGTH(RESERVED); each++) {
        TRY(!each->listed || (each->end && compiler->kind == KIND_VERTEX) ||
            add_column(compiler, each->name, (FindAttribute){syntax, .name = each->name}));
    }
    if (!compiler->manifest) {
        return true;
    }
    const Elements *elements = compiler->manifest->elements[compiler->kind];
    Dictionary keys = {{compiler->arena}};
    for (size_t i = 0; i < elements->n_labels; i++) {
        const Label *label = elements->labels[i];
        bool wanted = schema_selects(compiler->kind, compiler->schema, label->name);
        for (uint32_t k = 0, ordinal; wanted && k < label->n_keys; k++) {
            TRY(dictionary_intern(&keys, text_of(label->keys[k]->name), &ordinal));
        }
    }
    uint32_t *order;
    TRY(order = sort_identity(compiler->arena, keys.keys.count));
    sort_indexes(order, keys.keys.count, sort_order_of_texts, keys.keys.items);
    for (size_t i = 0; i < keys.keys.count; i++) {
        const char *name = keys.keys.items[order[i]].data;
        TRY(add_column(compiler, name, (FindAttribute){syntax, .name = name}));
    }
    return true;
}

static bool check_alias(const FindCompiler *compiler, const Syntax *link) {
    return is_alias(compiler, link) ||
           statement_fail(compiler->statement, link,
                          "nothing is named %s; write as %s before return", link->name, link->name);
}

/* Adds the columns of n, n{*} or n{a, b}. */
static bool add_fields(FindCompiler *compiler, const Syntax *link) {
    for (const Syntax *field = link->items; field && field < link->items + link->count; field++) {
        const char *name = syntax_word(field);
        TRY(name || statement_fail(compiler->statement, field, "expected the name of a property"));
        TRY(add_column(compiler, name, (FindAttribute){field, .name = name}));
    }
    return link->count || add_all_columns(compiler, link);
}

static bool add_count(FindCompiler *compiler, const Syntax *call, const char *title) {
    TRY(statement_arity(compiler->statement, call, 1, 1));
    if (compiler->returned->count > 1 || !syntax_word(call->items)) {
        return statement_fail(compiler->statement, call,
                              "count() takes the alias, and must be all that is returned");
    }
    Operand itself;
    TRY(check_alias(compiler, call->items->items) && open_child(compiler, call, &itself));
    TRY(title || (title = arena_format(compiler->arena, "count(%s)", syntax_word(call->items))));
    return add_step(compiler, compiler->query.traversal, call, "count", NULL, 0) &&
           VECTOR_PUSH(compiler->arena, &compiler->cells, itself) &&
           VECTOR_PUSH(compiler->arena, &compiler->query.columns, title);
}

static bool add_returned(FindCompiler *compiler, const Syntax *item) {
    const char *title = NULL;
    if (syntax_is(item, SYNTAX_OPERATOR, "as")) {
        TRY((title = syntax_word(&item->items[1])) ||
            statement_fail(compiler->statement, &item->items[1], "expected the name of a column"));
        item = item->items;
    }
    const Syntax *links = item->kind == SYNTAX_CHAIN ? item->items : NULL;
    if (links && item->count == 1 && syntax_is(links, SYNTAX_CALL, "count")) {
        return add_count(compiler, links, title);
    }
    if (links && item->count == 1 && links->kind != SYNTAX_CALL && !title) {
        return check_alias(compiler, links) && add_fields(compiler, links);
    }
    if (!links || item->count != 2 || links[0].kind != SYNTAX_WORD ||
        links[1].kind != SYNTAX_WORD) {
        return statement_fail(compiler->statement, item,
                              "expected n.name, n.name as title, n{name, age}, n{*} or count(n)");
    }
    return check_alias(compiler, links) &&
           add_column(compiler,
                      title ? title
                            : arena_format(compiler->arena, "%s.%s", links[0].name, links[1].name),
                      (FindAttribute){&links[1], .name = links[1].name});
}

static bool read_clauses(FindCompiler *compiler) {
    const Statement *statement = compiler->statement;
    for (size_t i = 2; i < statement->count; i++) {
        const Syntax *link = &statement->links[i];
        const Syntax **clause = syntax_is(link, SYNTAX_CLAUSE, "as")       ? &compiler->as
                                : syntax_is(link, SYNTAX_CLAUSE, "return") ? &compiler->returned
                                : strcmp(link->name, "limit") == 0         ? &compiler->limit
                                                                           : NULL;
        if (!clause || *clause) {
            return syntax_fail(statement->context, link, ERROR_SYNTAX,
                               "find() takes as, return and limit, each at most once");
        }
        *clause = link;
    }
    const Syntax *limit = compiler->limit;
    if (limit && (limit->count != 1 || !value_is_integer(limit->items->value) ||
                  limit->items->value.integer < -1)) {
        return statement_fail(statement, limit, "limit needs a number of rows, or -1 for all");
    }
    return !compiler->as || syntax_word(compiler->as->items) ||
           statement_fail(statement, compiler->as->items, "expected a name, as in: as n");
}

static bool compile(FindCompiler *compiler) {
    const Syntax *call = &compiler->statement->links[1];
    Traversal *traversal;
    TRY(compiler->query.traversal = ALLOCATE_ZEROED(compiler->arena, traversal, 1));
    TRY(read_clauses(compiler) && add_source(compiler, call));

    /* A limit before the return clause bounds what count() sees, and one after it the rows. */
    const Syntax *limit = compiler->limit;
    const Syntax *returned = compiler->returned;
    Operand most = {limit ? limit->items->value : ABSENT_VALUE, .syntax = limit};
    bool early = limit && returned && limit < returned;
    TRY(!early || add_step(compiler, traversal, limit, "limit", &most, 1));
    for (size_t i = 0; returned && i < returned->count; i++) {
        TRY(add_returned(compiler, &returned->items[i]));
    }
    TRY(returned || add_all_columns(compiler, call));
    TRY(!limit || early || add_step(compiler, traversal, limit, "limit", &most, 1));
    return add_step(compiler, traversal, call, "cells", compiler->cells.items,
                    compiler->cells.count);
}

static FindCompiler compiler_of(Statement *statement, const Manifest *manifest) {
    return (FindCompiler){statement, statement->arena, manifest,
                          strcmp(statement->links[1].name, "nodes") == 0 ? KIND_VERTEX : KIND_EDGE};
}

static bool check_find(Statement *statement) {
    FindCompiler compiler = compiler_of(statement, NULL);
    return compile(&compiler);
}

static bool run_find(Statement *statement) {
    Session *session = statement->session;
    const Snapshot *snapshot;
    TRY(snapshot = cache_snapshot(&session->instance->projections));
    FindCompiler compiler = compiler_of(statement, snapshot->manifest);
    return compile(&compiler) &&
           query_run(statement->arena, &compiler.query, &session->instance->projections,
                     session->results, session->options);
}

const StatementKind FIND_STATEMENTS[] = {
    {"find", "nodes", NULL, check_find, run_find},
    {"find", "edges", NULL, check_find, run_find},
    {NULL},
};
