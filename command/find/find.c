/* The statement find(), and its clauses: as, return and limit. */
#include "base/sort.h"
#include "command/find/compiler.h"

static bool add_column(FindCompiler *compiler, const char *title, FindAttribute attribute) {
    Operand cell = find_name_operand(attribute.syntax, attribute.name);
    TRY(title && find_resolve(compiler, &attribute));
    TRY(!attribute.reserved || (find_open_child(compiler, attribute.syntax, &cell) &&
                                find_add_attribute_steps(compiler, cell.traversal, &attribute)));
    return VECTOR_PUSH(compiler->arena, &compiler->cells, cell) &&
           VECTOR_PUSH(compiler->arena, &compiler->query.columns, title);
}

static bool add_all_columns(FindCompiler *compiler, const Syntax *syntax) {
    for (const ReservedAttribute *each = RESERVED_ATTRIBUTES; each->name; each++) {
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
    return find_is_alias(compiler, link) ||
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
    TRY(check_alias(compiler, call->items->items) && find_open_child(compiler, call, &itself));
    TRY(title || (title = arena_format(compiler->arena, "count(%s)", syntax_word(call->items))));
    return find_add_step(compiler, compiler->query.traversal, call, "count", NULL, 0) &&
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
    TRY(read_clauses(compiler) && find_add_source(compiler, call));

    /* A limit before the return clause bounds what count() sees, and one after it the rows. */
    const Syntax *limit = compiler->limit;
    const Syntax *returned = compiler->returned;
    Operand most = {limit ? limit->items->value : ABSENT_VALUE, .syntax = limit};
    bool early = limit && returned && limit < returned;
    TRY(!early || find_add_step(compiler, traversal, limit, "limit", &most, 1));
    for (size_t i = 0; returned && i < returned->count; i++) {
        TRY(add_returned(compiler, &returned->items[i]));
    }
    TRY(returned || add_all_columns(compiler, call));
    TRY(!limit || early || find_add_step(compiler, traversal, limit, "limit", &most, 1));
    return find_add_step(compiler, traversal, call, "cells", compiler->cells.items,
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
