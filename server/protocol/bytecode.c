#include "server/protocol/bytecode.h"

#include "loader/writers/display.h"
#include "loader/writers/json_value.h"
#include "partition/id.h"

static Syntax node_of(const SyntaxMaker *maker, SyntaxKind kind, const char *name) {
    return (Syntax){kind, maker->passage, 0, name};
}

bool bytecode_check_depth(const SyntaxMaker *maker, int depth) {
    return depth <= SYNTAX_DEEPEST ||
           fail(arena_context(maker->arena), ERROR_LIMIT, "the request is nested more than %d deep",
                SYNTAX_DEEPEST);
}

Syntax bytecode_literal(const SyntaxMaker *maker, Value value) {
    return (Syntax){SYNTAX_LITERAL, maker->passage, 0, "", value};
}

Syntax bytecode_collection(const SyntaxMaker *maker, SyntaxKind kind, SyntaxNodes items) {
    return (Syntax){kind, maker->passage, 0, "", .items = items.items, items.count};
}

static bool make_link(const SyntaxMaker *maker, SyntaxKind kind, Text name, Syntax *link) {
    *link = node_of(maker, kind, arena_copy(maker->arena, name));
    TRY(link->name);
    return (strlen(link->name) == name.length && lexer_is_name(link->name)) ||
           maker_fail(maker, "\"%.*s\" is not a name of Gremlin", TEXT_ARGUMENTS(name));
}

static bool make_chain(const SyntaxMaker *maker, const Syntax *links, size_t count, Syntax *node) {
    SyntaxNodes copy = {.count = count};
    TRY(ALLOCATE(maker->arena, copy.items, count));
    memcpy(copy.items, links, count * sizeof *links);
    *node = bytecode_collection(maker, SYNTAX_CHAIN, copy);
    return true;
}

bool bytecode_call(const SyntaxMaker *maker, Text name, SyntaxNodes arguments, Syntax *call) {
    /* Before 3.8, a driver's iterate() added none(). */
    bool discards = text_is(name, "none") && arguments.count == 0;
    TRY(make_link(maker, SYNTAX_CALL, discards ? text_of("discard") : name, call));
    call->items = arguments.items;
    call->count = arguments.count;
    return true;
}

static bool is_enum_of(const Syntax *node, const char *family) {
    return node->kind == SYNTAX_CHAIN && node->count == 2 &&
           syntax_is(node->items, SYNTAX_WORD, family) && node->items[1].kind == SYNTAX_WORD;
}

/* Makes a node such as Cardinality.list(value). */
static bool make_cardinality_value(const SyntaxMaker *maker, const Syntax *source, Syntax *node) {
    TRY((source->count == 2 && is_enum_of(source->items, "Cardinality")) ||
        maker_fail(maker, "%s takes a cardinality and a value", source->name));
    Syntax links[] = {source->items->items[0], source->items->items[1]};
    links[1].kind = SYNTAX_CALL;
    links[1].items = &source->items[1];
    links[1].count = 1;
    return make_chain(maker, links, LENGTH(links), node);
}

/* tx("commit") is tx().commit(). */
static bool add_source(const SyntaxMaker *maker, Syntax source, SyntaxNodes *links) {
    if (strcmp(source.name, "tx") == 0 && source.count == 1 &&
        source.items->value.type == VALUE_STRING) {
        TRY(VECTOR_PUSH(maker->arena, links, node_of(maker, SYNTAX_CALL, "tx")) &&
            make_link(maker, SYNTAX_CALL, value_text(source.items->value), &source));
    }
    return VECTOR_PUSH(maker->arena, links, source);
}

bool bytecode_traversal(const SyntaxMaker *maker, SyntaxNodes sources, SyntaxNodes steps,
                        Syntax *node) {
    if (sources.count == 1 && strcmp(sources.items->name, "CardinalityValueTraversal") == 0) {
        return make_cardinality_value(maker, sources.items, node);
    }
    SyntaxNodes links = {0};
    TRY(VECTOR_RESERVE(maker->arena, &links, sources.count + steps.count + 2) &&
        VECTOR_PUSH(maker->arena, &links, node_of(maker, SYNTAX_WORD, "__")));
    VECTOR_EACH(source, &sources) {
        TRY(add_source(maker, *source, &links));
    }
    VECTOR_EACH(step, &steps) {
        TRY(VECTOR_PUSH(maker->arena, &links, *step));
    }
    TRY(links.count > 1 ||
        VECTOR_PUSH(maker->arena, &links, node_of(maker, SYNTAX_CALL, "identity")));
    *node = bytecode_collection(maker, SYNTAX_CHAIN, links);
    return true;
}

bool bytecode_enum(const SyntaxMaker *maker, Text family, Text name, Syntax *node) {
    Syntax links[2];
    return make_link(maker, SYNTAX_WORD, family, &links[0]) &&
           make_link(maker, SYNTAX_WORD, name, &links[1]) &&
           make_chain(maker, links, LENGTH(links), node);
}

/* and(a, b, c) is a.and(b).and(c). */
static bool connect(const SyntaxMaker *maker, Syntax call, Syntax *node) {
    const Syntax *first = call.items;
    TRY((call.count && first->kind == SYNTAX_CHAIN && syntax_is(first->items, SYNTAX_WORD, "P")) ||
        maker_fail(maker, "the predicate %s() takes predicates", call.name));
    SyntaxNodes links = {0};
    for (size_t i = 0; i < first->count; i++) {
        TRY(VECTOR_PUSH(maker->arena, &links, first->items[i]));
    }
    for (size_t i = 1; i < call.count; i++) {
        Syntax link = call;
        link.items += i;
        link.count = 1;
        TRY(VECTOR_PUSH(maker->arena, &links, link));
    }
    *node = bytecode_collection(maker, SYNTAX_CHAIN, links);
    return true;
}

bool bytecode_predicate(const SyntaxMaker *maker, Text name, SyntaxNodes arguments, Syntax *node) {
    Syntax links[] = {node_of(maker, SYNTAX_WORD, "P"), {0}};
    TRY(bytecode_call(maker, name, arguments, &links[1]));
    return text_is(name, "and") || text_is(name, "or") ? connect(maker, links[1], node)
                                                       : make_chain(maker, links, 2, node);
}

/* Drivers send options that were not set as null, and Java's repeats the class among them. */
static bool add_option(const SyntaxMaker *maker, Syntax key, Syntax value, SyntaxNodes *options) {
    if (value.value.type == VALUE_NULL ||
        (key.value.type == VALUE_STRING && text_is(value_text(key.value), "strategy"))) {
        return true;
    }
    value.kind = value.kind == SYNTAX_SET ? SYNTAX_LIST : value.kind;
    return VECTOR_PUSH(maker->arena, options, key) && VECTOR_PUSH(maker->arena, options, value);
}

bool bytecode_strategy(const SyntaxMaker *maker, Text class, SyntaxNodes configuration,
                       Syntax *node) {
    if (!text_ends_with(class, text_of("Strategy"))) {
        *node = bytecode_literal(maker, value_of_text(VALUE_STRING, class));
        return true;
    }
    const char *dot = class.length ? memrchr(class.data, '.', class.length) : NULL;
    SyntaxNodes options = {0};
    SyntaxNodes arguments = {0};
    for (size_t i = 0; i + 1 < configuration.count; i += 2) {
        TRY(add_option(maker, configuration.items[i], configuration.items[i + 1], &options));
    }
    TRY(!options.count ||
        VECTOR_PUSH(maker->arena, &arguments, bytecode_collection(maker, SYNTAX_MAP, options)));
    Syntax call;
    return bytecode_call(maker, text_from(class, dot ? (size_t)(dot + 1 - class.data) : 0),
                         arguments, &call) &&
           make_chain(maker, &call, 1, node);
}

/* The element has the form in which a variable holds one. */
bool bytecode_element(const SyntaxMaker *maker, const Syntax *id, Text label, const Syntax *ends,
                      Syntax *node) {
    ValueType type = ends ? VALUE_EDGE : VALUE_VERTEX;
    Value items[ELEMENT_IN_VERTEX + 1] = {
        {type}, id_sought(id->value), value_of_text(VALUE_STRING, label)};
    TRY(id_is_valid(items[ELEMENT_ID]) ||
        maker_fail(maker, "the id of an element must be an integer or a text"));
    items[ELEMENT_REFERENCE].word = id_key(id_normal(items[ELEMENT_ID]));
    if (ends) {
        items[ELEMENT_OUT_VERTEX] = ends[0].value;
        items[ELEMENT_IN_VERTEX] = ends[1].value;
    }
    *node = bytecode_literal(maker, NULL_VALUE);
    TRY(value_collect(maker->arena, type, items, ends ? LENGTH(items) : ELEMENT_OUT_VERTEX,
                      &node->value));
    node->value.variant = VARIANT_DETACHED;
    return true;
}

bool bytecode_property(const SyntaxMaker *maker, Syntax *node) {
    Syntax word = node_of(maker, SYNTAX_WORD, "Property");
    return make_chain(maker, &word, 1, node);
}

bool bytecode_lambda(const SyntaxMaker *maker, Syntax *node) {
    Syntax word = node_of(maker, SYNTAX_WORD, "Lambda");
    return make_chain(maker, &word, 1, node);
}

static bool spell(Buffer *text, Syntax *node);

static bool spell_items(Buffer *text, const Syntax *node, const char *opening, const char *between,
                        const char *closing) {
    TRY(buffer_add_string(text, opening));
    for (size_t i = 0; i < node->count; i++) {
        TRY(i == 0 || buffer_add_string(text, node->kind == SYNTAX_MAP && i % 2 ? ": " : between));
        TRY(spell(text, (Syntax *)&node->items[i]));
    }
    return buffer_add_string(text, closing);
}

static bool spell_literal(Buffer *text, Value value) {
    if (value_is_element(value)) {
        return buffer_add_string(text, value.type == VALUE_VERTEX ? "v[" : "e[") &&
               spell_literal(text, value.items[ELEMENT_ID]) && buffer_add_byte(text, ']');
    }
    return value.type == VALUE_STRING ? json_add_string(text, text_excerpt(value_text(value)))
                                      : display_add(text, value);
}

static bool spell(Buffer *text, Syntax *node) {
    node->offset = text->count;
    TRY(buffer_add_string(text, node->name));
    switch (node->kind) {
    case SYNTAX_LITERAL:
        return spell_literal(text, node->value);
    case SYNTAX_CHAIN:
        return spell_items(text, node, "", ".", "");
    case SYNTAX_CALL:
        return spell_items(text, node, "(", ", ", ")");
    case SYNTAX_SET:
        return spell_items(text, node, "{", ", ", "}");
    case SYNTAX_LIST:
    case SYNTAX_MAP:
        return spell_items(text, node, "[", ", ", "]");
    default:
        return true;
    }
}

static void move_to(Syntax *node, const Passage *passage) {
    node->passage = passage;
    for (size_t i = 0; i < node->count; i++) {
        move_to((Syntax *)&node->items[i], passage);
    }
}

bool bytecode_make_statement(Arena *arena, Syntax *traversal, Passage *passage) {
    Buffer text = {arena};
    ((Syntax *)traversal->items)->name = "g";
    move_to(traversal, passage);
    TRY(spell(&text, traversal));
    passage->text = buffer_text(&text);
    return true;
}
