#include "programs/traversal/groovy/idioms.h"

#include "programs/traversal/groovy/chain.h"

#include <ctype.h>

static const Syntax NO_LINK = {SYNTAX_LITERAL, .name = ""};

static const Syntax *link_at(const Syntax *chain, size_t place) {
    return place < chain->count ? &chain->items[place] : &NO_LINK;
}

/* Replaces the first `count` links of a chain by `beginning`. */
static bool replace_links(Chain *beginning, size_t count, Syntax *chain) {
    TRY(chain_add_links(beginning, chain->items + count, chain->count - count));
    *chain = chain_syntax(beginning);
    return true;
}

/* traversal().with(x) is x.traversal(). */
static bool rewrite_anonymous_source(Arena *arena, Syntax *chain) {
    size_t first = chain_begins_with(chain, "AnonymousTraversalSource");
    const Syntax *with = link_at(chain, first + 1);
    if (!syntax_calls(link_at(chain, first), "traversal") ||
        !link_calls(with, "with withEmbedded withGraph") || with->count != 1) {
        return true;
    }
    Chain beginning = {arena, chain->items};
    const Syntax *graph = with->items;
    return (graph->kind == SYNTAX_CHAIN ? chain_add_links(&beginning, graph->items, graph->count)
                                        : chain_add_links(&beginning, graph, 1)) &&
           chain_add_call(&beginning, "traversal", NULL, 0) &&
           replace_links(&beginning, first + 2, chain);
}

static bool rewrite_graph(Arena *arena, Syntax *chain) {
    Chain beginning = {arena, chain->items};
    const Syntax *method = &chain->items[1];
    TRY(chain_add_word(&beginning, "g"));
    if (syntax_calls(method, "addVertex")) {
        size_t labels = method->count == 1;
        TRY(chain_add_call(&beginning, "addV", method->items, labels) &&
            chain_add_properties(&beginning, method, labels) &&
            chain_add_call(&beginning, "next", NULL, 0));
    } else if (link_calls(method, "vertices edges")) {
        TRY(chain_add_call(&beginning, syntax_calls(method, "edges") ? "E" : "V", method->items,
                           method->count));
    } else if (syntax_calls(method, "tx")) {
        TRY(chain_add_links(&beginning, method, 1));
    } else if (!syntax_calls(method, "traversal") || method->count) {
        return syntax_fail(
            arena_context(arena), method, ERROR_UNSUPPORTED,
            "graph has traversal(), tx(), addVertex(), vertices() and edges(); for "
            "files there are `shoal import` and `shoal export`, and indexes are automatic");
    }
    return replace_links(&beginning, 2, chain);
}

static bool rewrite_source(Arena *arena, Syntax *chain) {
    size_t length = chain_source_length(chain);
    const Syntax *next = link_at(chain, length);
    Chain beginning = {arena, chain->items};
    if (syntax_calls(next, "getGraph") || syntax_is(next, SYNTAX_WORD, "graph")) {
        return chain_add_word(&beginning, "graph") && replace_links(&beginning, length + 1, chain);
    }
    return true;
}

/* Adds the option that one call of a strategy's builder sets: true, its argument, or the list of
 * its arguments. */
static bool add_option(Arena *arena, const Syntax *call, SyntaxNodes *options) {
    bool adds = syntax_calls(call, "addReadPartition");
    const char *name = adds                                 ? "readPartitions"
                       : syntax_calls(call, "reservedKeys") ? "keys"
                                                            : call->name;
    bool is_list = name_among(name, "readPartitions productiveKeys") &&
                   (call->count != 1 || call->items->value.type == VALUE_STRING);
    Syntax value = is_list || call->count > 1
                       ? syntax_node(call, SYNTAX_LIST, "", call->items, call->count)
                   : call->count ? call->items[0]
                                 : syntax_literal(call, value_of_bool(true));
    for (size_t i = 0; is_list && i < options->count; i += 2) {
        Syntax *former = &options->items[i + 1];
        if (text_is(value_text(options->items[i].value), name) && former->kind == SYNTAX_LIST) {
            Syntax both[] = {*former, value};
            return syntax_make(arena, call, SYNTAX_OPERATOR, "+", both, 2, former);
        }
    }
    return VECTOR_PUSH(arena, options, syntax_literal(call, value_of_string(name))) &&
           VECTOR_PUSH(arena, options, value);
}

static bool rewrite_strategy(Arena *arena, Syntax *chain) {
    const Syntax *last = &chain->items[chain->count - 1];
    if (chain->count == 2 &&
        (syntax_calls(last, "instance") || syntax_is(last, SYNTAX_WORD, "class"))) {
        chain->count = 1;
    } else if (syntax_calls(&chain->items[1], "build") && syntax_calls(last, "create")) {
        SyntaxNodes options = {0};
        for (const Syntax *call = &chain->items[2]; call < last; call++) {
            TRY(add_option(arena, call, &options));
        }
        Chain strategy = {arena, chain->items};
        Syntax map = syntax_node(chain, SYNTAX_MAP, "", options.items, options.count);
        TRY(chain_add_call(&strategy, chain->items->name, &map, 1));
        *chain = chain_syntax(&strategy);
    }
    return true;
}

bool idioms_rewrite_chain(Arena *arena, Syntax *chain) {
    TRY(rewrite_anonymous_source(arena, chain));
    TRY(!chain_begins_with(chain, "g") || rewrite_source(arena, chain));
    const Syntax *head = chain->items;
    if (head->kind != SYNTAX_WORD || chain->count == 1) {
        return true;
    }
    if (name_among(head->name, "TinkerGraph TinkerFactory JanusGraphFactory GraphFactory")) {
        return syntax_fail(
            arena_context(arena), head, ERROR_UNSUPPORTED,
            "a script cannot open a graph; `graph` and `g` are already that of --db");
    }
    return strcmp(head->name, "graph") == 0
               ? rewrite_graph(arena, chain)
               : !text_ends_with(text_of(head->name), text_of("Strategy")) ||
                     rewrite_strategy(arena, chain);
}

/* g.V().fill(list) is list = list + g.V().toList(). */
static bool rewrite_fill(Arena *arena, Syntax *statement) {
    const Syntax *fill = &statement->items[statement->count - 1];
    Chain results = {arena, statement};
    TRY(chain_add_links(&results, statement->items, statement->count - 1) &&
        chain_add_call(&results, "toList", NULL, 0));
    Syntax sides[] = {fill->items[0], chain_syntax(&results)};
    return syntax_make(arena, fill, SYNTAX_OPERATOR, "+", sides, 2, &sides[1]) &&
           syntax_make(arena, fill, SYNTAX_OPERATOR, "=", sides, 2, statement);
}

/* Parses a part of an interpolated string. Errors will show that part in place of the line. */
static bool add_part(Arena *arena, const Syntax *string, Text text, const char *quote,
                     SyntaxNodes *parts) {
    Passage *passage;
    Syntax part;
    const char *source;
    TRY(ALLOCATE(arena, passage, 1) &&
        (source = arena_format(arena, "%s%.*s%s", quote, (int)text.length, text.data, quote)));
    *passage = *string->passage;
    passage->text = text_of(source);
    return syntax_parse_expression(arena, passage, &part) && VECTOR_PUSH(arena, parts, part);
}

/* The length of the ${expression} or $name.name that `rest` begins with, or 0. */
static size_t measure_placeholder(Text rest) {
    size_t length = 1;
    if (rest.data[0] != '$' || isdigit((unsigned char)rest.data[1])) {
        return 0;
    }
    if (rest.data[1] == '{') {
        const char *end = memchr(rest.data, '}', rest.length);
        return end ? (size_t)(end - rest.data) + 1 : 0;
    }
    while (
        isalnum((unsigned char)rest.data[length]) || rest.data[length] == '_' ||
        (length > 1 && rest.data[length] == '.' && isalpha((unsigned char)rest.data[length + 1]))) {
        length++;
    }
    return length > 1 ? length : 0;
}

/* Turns a string in double quotes into the sum of its parts. */
static bool interpolate(Arena *arena, Syntax *string) {
    Lexer lexer = {arena, string->passage, string->offset};
    Token token;
    SyntaxNodes parts = {0};
    TRY(lexer_next(&lexer, &token));
    /* `rest` ends with the closing quote, at which every scan stops. */
    Text rest = text_from(token.text, 1);
    for (size_t at = 0; at < rest.length;) {
        size_t length = measure_placeholder(text_from(rest, at));
        if (!length && at + 1 < rest.length) {
            at += rest.data[at] == '\\' ? 2 : 1;
            continue;
        }
        size_t braces = length && rest.data[at + 1] == '{';
        TRY(add_part(arena, string, (Text){rest.data, at}, "\"", &parts));
        TRY(!length ||
            add_part(arena, string, (Text){rest.data + at + 1 + braces, length - 1 - 2 * braces},
                     "", &parts));
        rest = text_from(rest, at + LARGER(length, 1));
        at = 0;
    }
    *string = parts.count == 1
                  ? *string
                  : syntax_node(string, SYNTAX_OPERATOR, "+", parts.items, parts.count);
    return true;
}

static bool interpolate_terms(Arena *arena, Syntax *node) {
    if (node->kind == SYNTAX_LITERAL && node->passage->text.data[node->offset] == '"') {
        return interpolate(arena, node);
    }
    for (size_t i = 0; syntax_is(node, SYNTAX_OPERATOR, "+") && i < node->count; i++) {
        /* Nothing else points to the item, so it may be changed. */
        TRY(interpolate_terms(arena, (Syntax *)&node->items[i]));
    }
    return true;
}

bool idioms_rewrite_statement(Arena *arena, Syntax *statement) {
    if (syntax_is(statement, SYNTAX_OPERATOR, "println")) {
        Syntax terms[] = {syntax_literal(statement, value_of_string("")), statement->items[0]};
        return interpolate_terms(arena, &terms[1]) &&
               syntax_make(arena, statement, SYNTAX_OPERATOR, "+", terms, 2, statement);
    }
    const Syntax *last =
        statement->kind == SYNTAX_CHAIN ? &statement->items[statement->count - 1] : &NO_LINK;
    return !syntax_calls(last, "fill") || statement->count == 1 || last->count != 1 ||
           !syntax_word(last->items) || rewrite_fill(arena, statement);
}
