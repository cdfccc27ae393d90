#include "base/syntax.h"

#include <ctype.h>
#include <math.h>

typedef struct Parser {
    Arena *arena;
    Context *context;
    Lexer lexer;
    Token token;
    Token next;
    int depth;
    bool returning; /* Within a return clause. */
} Parser;

typedef bool ParseRule(Parser *parser, Syntax *node);

static ParseRule parse_expression;
static ParseRule parse_range;

static bool advance(Parser *parser) {
    parser->token = parser->next;
    return lexer_next(&parser->lexer, &parser->next);
}

static bool token_is(const Token *token, const char *text) {
    return token->value.type == VALUE_ABSENT && text_is(token->text, text);
}

static bool at(const Parser *parser, const char *text) {
    return token_is(&parser->token, text);
}

static Syntax node_here(const Parser *parser, SyntaxKind kind) {
    return (Syntax){kind, parser->lexer.passage, parser->token.offset, ""};
}

static bool fail_lambda(const Parser *parser) {
    Syntax here = node_here(parser, SYNTAX_LITERAL);
    return syntax_fail_lambda(parser->context, &here);
}

static bool fail_expecting(const Parser *parser, const char *expected) {
    Syntax here = node_here(parser, SYNTAX_LITERAL);
    if (at(parser, "->")) {
        return fail_lambda(parser);
    }
    if (parser->token.kind == TOKEN_END) {
        return syntax_fail(parser->context, &here, ERROR_SYNTAX,
                           "expected %s, but the statement ends", expected);
    }
    return syntax_fail(parser->context, &here, ERROR_SYNTAX, "expected %s, but found %.*s",
                       expected, TEXT_ARGUMENTS(parser->token.text));
}

static bool expect(Parser *parser, const char *symbol, const char *expected) {
    return at(parser, symbol) ? advance(parser) : fail_expecting(parser, expected);
}

static bool take_name(Parser *parser, const char **name) {
    return (*name = arena_copy(parser->arena, parser->token.text)) && advance(parser);
}

static bool set_items(Syntax *node, const SyntaxNodes *items) {
    node->items = items->items;
    node->count = items->count;
    return true;
}

static bool parse_into(Parser *parser, SyntaxNodes *items) {
    Syntax item;
    return parse_expression(parser, &item) && VECTOR_PUSH(parser->arena, items, item);
}

static bool at_bare_key(const Parser *parser) {
    return parser->token.kind == TOKEN_NAME && token_is(&parser->next, ":");
}

static bool parse_key(Parser *parser, SyntaxNodes *items) {
    if (!at_bare_key(parser)) {
        return parse_into(parser, items);
    }
    Syntax key = node_here(parser, SYNTAX_LITERAL);
    key.value = value_of_text(VALUE_STRING, parser->token.text);
    return VECTOR_PUSH(parser->arena, items, key) && advance(parser);
}

/* Reads up to and including `closer`. The node becomes a map if its first item is a key. */
static bool parse_items(Parser *parser, const char *closer, Syntax *node) {
    SyntaxNodes items = {0};
    while (!at(parser, closer)) {
        TRY(parse_key(parser, &items));
        if (items.count == 1 && at(parser, ":")) {
            node->kind = SYNTAX_MAP;
        }
        if (node->kind == SYNTAX_MAP) {
            TRY(expect(parser, ":", "a colon") && parse_into(parser, &items));
        }
        if (!at(parser, closer)) {
            const char *expected;
            TRY(at(parser, ",")
                    ? advance(parser)
                    : (expected = arena_format(parser->arena, "a comma or %s", closer)) &&
                          fail_expecting(parser, expected));
        }
    }
    return set_items(node, &items) && advance(parser);
}

static bool parse_arguments(Parser *parser, Syntax *call) {
    SyntaxNodes items = {0};
    while (!at(parser, ")")) {
        if (at_bare_key(parser)) {
            Syntax named = node_here(parser, SYNTAX_MAP);
            return parse_items(parser, ")", &named) && VECTOR_PUSH(parser->arena, &items, named) &&
                   set_items(call, &items);
        }
        TRY(parse_into(parser, &items));
        TRY(at(parser, ")") || expect(parser, ",", "a comma or )"));
    }
    return set_items(call, &items) && advance(parser);
}

static bool parse_link(Parser *parser, SyntaxNodes *links) {
    if (parser->token.kind != TOKEN_NAME) {
        return fail_expecting(parser, "a name");
    }
    Syntax link = node_here(parser, SYNTAX_WORD);
    link.value = parser->token.value;
    TRY(take_name(parser, &link.name));
    if (at(parser, "(")) {
        link.kind = SYNTAX_CALL;
        TRY(advance(parser) && parse_arguments(parser, &link));
    } else if (at(parser, "{") && parser->returning) {
        link.kind = SYNTAX_FIELDS;
        TRY(advance(parser) && (!at(parser, "*") || advance(parser)));
        TRY(parse_items(parser, "}", &link));
    }
    return at(parser, "{") ? fail_lambda(parser) : VECTOR_PUSH(parser->arena, links, link);
}

static bool descend(Parser *parser) {
    Syntax here = node_here(parser, SYNTAX_LITERAL);
    return ++parser->depth <= SYNTAX_DEEPEST ||
           syntax_fail(parser->context, &here, ERROR_LIMIT,
                       "the statement is nested more than %d deep", SYNTAX_DEEPEST);
}

/* As in Groovy, x[key] is x.getAt(key). A range stays an operator, since 1..-1 counts from the end.
 */
static bool parse_subscript(Parser *parser, SyntaxNodes *links) {
    Syntax link = node_here(parser, SYNTAX_CALL);
    Syntax key;
    TRY(descend(parser) && advance(parser) && parse_range(parser, &key) &&
        expect(parser, "]", "]"));
    parser->depth--;
    return syntax_make(parser->arena, &link, SYNTAX_CALL, "getAt", &key, 1, &link) &&
           VECTOR_PUSH(parser->arena, links, link);
}

/* Reads the links that follow `*node`, which is a first link or any other operand. */
static bool parse_links(Parser *parser, Syntax *node) {
    bool is_link =
        node->kind == SYNTAX_WORD || node->kind == SYNTAX_CALL || node->kind == SYNTAX_FIELDS;
    if (!is_link && !at(parser, ".") && !at(parser, "[")) {
        return true;
    }
    SyntaxNodes links = {0};
    bool is_chain = node->kind == SYNTAX_CHAIN;
    for (size_t i = 0; i < (is_chain ? node->count : 1); i++) {
        TRY(VECTOR_PUSH(parser->arena, &links, is_chain ? node->items[i] : *node));
    }
    while (at(parser, ".") || at(parser, "[")) {
        TRY(at(parser, "[") ? parse_subscript(parser, &links)
                            : advance(parser) && parse_link(parser, &links));
    }
    *node = syntax_node(node, SYNTAX_CHAIN, "", links.items, links.count);
    return true;
}

static bool parse_first_link(Parser *parser, Syntax *node) {
    SyntaxNodes link = {node, 0, 1};
    TRY(!at(parser, "new") || parser->next.kind != TOKEN_NAME || advance(parser));
    TRY(parse_link(parser, &link));
    return node->value.type != VALUE_ABSENT || syntax_resolve_literal(parser->arena, node);
}

static bool parse_schema(Parser *parser, Syntax *node) {
    *node = node_here(parser, SYNTAX_SCHEMA);
    TRY(advance(parser));
    if (parser->token.kind != TOKEN_NAME && !at(parser, "*")) {
        return fail_expecting(parser, "the name of a schema");
    }
    SyntaxNodes property = {0};
    TRY(take_name(parser, &node->name));
    TRY(!at(parser, ".") || (advance(parser) && parse_link(parser, &property)));
    return set_items(node, &property);
}

static bool parse_list(Parser *parser, Syntax *node) {
    *node = node_here(parser, SYNTAX_LIST);
    TRY(advance(parser));
    if (at(parser, ":") && token_is(&parser->next, "]")) {
        node->kind = SYNTAX_MAP;
        TRY(advance(parser));
    }
    return parse_items(parser, "]", node);
}

static bool parse_primary(Parser *parser, Syntax *node) {
    *node = node_here(parser, SYNTAX_LITERAL);
    if (parser->token.kind == TOKEN_LITERAL) {
        node->value = parser->token.value;
        return advance(parser);
    }
    if (parser->token.kind == TOKEN_NAME) {
        return parse_first_link(parser, node);
    }
    if ((at(parser, "-") || at(parser, "+")) && token_is(&parser->next, "Infinity")) {
        node->value = value_of_double(at(parser, "-") ? -INFINITY : INFINITY);
        TRY(advance(parser));
        return advance(parser);
    }
    if (at(parser, "(")) {
        return advance(parser) && parse_expression(parser, node) && expect(parser, ")", ")");
    }
    if (at(parser, "{")) {
        node->kind = SYNTAX_SET;
        return advance(parser) && parse_items(parser, "}", node);
    }
    return at(parser, "[")   ? parse_list(parser, node)
           : at(parser, "@") ? parse_schema(parser, node)
                             : fail_expecting(parser, "a value");
}

static bool parse_operand(Parser *parser, Syntax *node) {
    return parse_primary(parser, node) && parse_links(parser, node);
}

/* Makes `*node` the first operand of the operator at hand, and reads the others. */
static bool parse_operator(Parser *parser, ParseRule *parse, bool repeats, Syntax *node) {
    SyntaxNodes operands = {0};
    TRY(VECTOR_PUSH(parser->arena, &operands, *node));
    *node = node_here(parser, SYNTAX_OPERATOR);
    do {
        Syntax operand;
        TRY(take_name(parser, &node->name) && parse(parser, &operand));
        TRY(VECTOR_PUSH(parser->arena, &operands, operand));
    } while (repeats && at(parser, node->name));
    return set_items(node, &operands);
}

static bool parse_prefix(Parser *parser, ParseRule *parse, Syntax *node) {
    Syntax *operand;
    TRY(ALLOCATE(parser->arena, operand, 1));
    *node = node_here(parser, SYNTAX_OPERATOR);
    node->items = operand;
    node->count = 1;
    TRY(descend(parser) && take_name(parser, &node->name) && parse(parser, operand));
    parser->depth--;
    return true;
}

/* The lexer takes a sign for part of the number after it. Where the sign is an operator, as in
 * n -1, this makes it a token of its own. */
static bool split_sign(Parser *parser) {
    Token *token = &parser->token;
    if (token->kind != TOKEN_LITERAL ||
        (token->text.data[0] != '-' && token->text.data[0] != '+')) {
        return true;
    }
    *token = (Token){TOKEN_SYMBOL, token->offset, {token->text.data, 1}};
    parser->lexer.offset = token->offset + 1;
    return lexer_next(&parser->lexer, &parser->next);
}

static bool parse_power(Parser *parser, Syntax *node) {
    TRY(!token_is(&parser->next, "**") || split_sign(parser));
    if (at(parser, "-") && !token_is(&parser->next, "Infinity")) {
        return parse_prefix(parser, parse_power, node);
    }
    return parse_operand(parser, node) &&
           (!at(parser, "**") || parse_operator(parser, parse_operand, true, node));
}

/* Operators of one precedence, which are single characters, from left to right. */
static bool parse_series(Parser *parser, const char *symbols, ParseRule *parse, Syntax *node) {
    int depth = parser->depth;
    TRY(parse(parser, node) && split_sign(parser));
    while (parser->token.kind == TOKEN_SYMBOL && parser->token.text.length == 1 &&
           strchr(symbols, parser->token.text.data[0])) {
        TRY(descend(parser) && parse_operator(parser, parse, true, node));
    }
    parser->depth = depth;
    return true;
}

static bool parse_product(Parser *parser, Syntax *node) {
    return parse_series(parser, "*/%", parse_power, node);
}

static bool parse_sum(Parser *parser, Syntax *node) {
    return parse_series(parser, "+-", parse_product, node);
}

static bool parse_range(Parser *parser, Syntax *node) {
    return parse_sum(parser, node) && ((!at(parser, "..") && !at(parser, "..<")) ||
                                       parse_operator(parser, parse_sum, false, node));
}

/* A range between two literals is expanded to a list while parsing. */
static bool parse_comparand(Parser *parser, Syntax *node) {
    TRY(parse_range(parser, node));
    return !syntax_is_range(node) || node->items[0].kind != SYNTAX_LITERAL ||
           node->items[1].kind != SYNTAX_LITERAL || syntax_expand_range(parser->arena, node);
}

static bool parse_comparison(Parser *parser, Syntax *node) {
    static const char *const OPERATORS[] = {"==", "!=",  "<",  "<=", ">",
                                            ">=", "<=>", "<>", "in", "nin"};
    if (at(parser, "!")) {
        return parse_prefix(parser, parse_comparison, node);
    }
    TRY(parse_comparand(parser, node));
    for (size_t i = 0; i < LENGTH(OPERATORS); i++) {
        if (at(parser, OPERATORS[i])) {
            return parse_operator(parser, parse_comparand, false, node);
        }
    }
    return true;
}

static bool parse_conjunction(Parser *parser, Syntax *node) {
    return parse_comparison(parser, node) &&
           (!at(parser, "&&") || parse_operator(parser, parse_comparison, true, node));
}

static bool parse_expression(Parser *parser, Syntax *node) {
    TRY(descend(parser) && parse_conjunction(parser, node));
    TRY(!at(parser, "||") || parse_operator(parser, parse_conjunction, true, node));
    parser->depth--;
    return true;
}

static bool parse_clause(Parser *parser, SyntaxNodes *links) {
    Syntax clause = node_here(parser, SYNTAX_CLAUSE);
    SyntaxNodes items = {0};
    parser->returning = at(parser, "return");
    TRY(take_name(parser, &clause.name));
    do {
        TRY((items.count == 0 || advance(parser)) && parse_into(parser, &items));
        if (parser->returning && at(parser, "as")) {
            TRY(parse_operator(parser, parse_operand, false, &items.items[items.count - 1]));
        }
    } while (parser->returning && at(parser, ","));
    return set_items(&clause, &items) && VECTOR_PUSH(parser->arena, links, clause);
}

static bool begin_parsing(Arena *arena, const Passage *passage, Parser *parser) {
    *parser = (Parser){arena, arena_context(arena), .lexer = {arena, passage}};
    size_t valid = text_valid_length(passage->text);
    if (valid < passage->text.length) {
        return passage_fail(parser->context, passage, valid, ERROR_SYNTAX,
                            "the text is not valid UTF-8");
    }
    return lexer_next(&parser->lexer, &parser->next) && advance(parser);
}

static bool at_clause(const Parser *parser) {
    return at(parser, "as") || at(parser, "return") || at(parser, "limit");
}

static bool parse_clauses(Parser *parser, Syntax *chain) {
    SyntaxNodes links = {0};
    for (size_t i = 0; i < chain->count; i++) {
        TRY(VECTOR_PUSH(parser->arena, &links, chain->items[i]));
    }
    while (at_clause(parser)) {
        TRY(parse_clause(parser, &links));
    }
    return set_items(chain, &links);
}

static bool at_any(const Parser *parser, const char *const *texts, size_t count) {
    while (count && !at(parser, texts[count - 1])) {
        count--;
    }
    return count;
}

/* Passes over `def`, or the type that Java would write in its place. */
static bool skip_declaration(Parser *parser, bool *declares) {
    static const char *const WORDS[] = {"def",  "var",   "final",  "int",
                                        "long", "float", "double", "boolean"};
    for (*declares = false; parser->token.kind == TOKEN_NAME && parser->next.kind == TOKEN_NAME;
         *declares = true) {
        if (!at_any(parser, WORDS, LENGTH(WORDS)) &&
            (!parser->token.text.length || !isupper((unsigned char)parser->token.text.data[0]))) {
            break;
        }
        TRY(advance(parser));
    }
    return true;
}

/* `*node` is what stands before the operator. x += y becomes x = x + y. */
static bool parse_assignment(Parser *parser, Syntax *node) {
    Syntax sides[] = {*node, syntax_literal(node, NULL_VALUE)};
    Syntax here = node_here(parser, SYNTAX_OPERATOR);
    Text sign = parser->token.text;
    if (!syntax_word(node) || at(parser, "<<")) {
        return syntax_fail(parser->context, &here, ERROR_UNSUPPORTED,
                           "only a variable can be assigned, and as a whole; write as in "
                           "list += [item] or map += [key: value]");
    }
    if (text_ends_with(sign, text_of("="))) {
        TRY(advance(parser) && parse_expression(parser, &sides[1]));
        const char *name;
        TRY(sign.length == 1 ||
            ((name = arena_copy(parser->arena, (Text){sign.data, 1})) &&
             syntax_make(parser->arena, &here, SYNTAX_OPERATOR, name, sides, 2, &sides[1])));
    }
    return syntax_make(parser->arena, node, SYNTAX_OPERATOR, "=", sides, 2, node);
}

/* println takes its argument with or without brackets. */
static bool parse_printing(Parser *parser, Syntax *node) {
    Syntax here = node_here(parser, SYNTAX_OPERATOR);
    Syntax text = syntax_literal(&here, value_of_string(""));
    TRY(advance(parser));
    if (at(parser, "(") && token_is(&parser->next, ")")) {
        TRY(advance(parser) && expect(parser, ")", ")"));
    } else {
        TRY(parser->token.kind == TOKEN_END || parse_expression(parser, &text));
    }
    return syntax_make(parser->arena, &here, SYNTAX_OPERATOR, "println", &text, 1, node);
}

static bool parse_statement(Parser *parser, Syntax *node) {
    static const char *const CONTROLS[] = {"for",    "while", "if",    "try",
                                           "switch", "class", "import"};
    static const char *const ASSIGNMENTS[] = {"=", "+=", "-=", "*=", "/=", "<<"};
    Syntax here = node_here(parser, SYNTAX_OPERATOR);
    bool declares;
    TRY(skip_declaration(parser, &declares));
    if (at_any(parser, CONTROLS, LENGTH(CONTROLS)) || (declares && token_is(&parser->next, "("))) {
        return syntax_fail(
            parser->context, &here, ERROR_UNSUPPORTED,
            "of Groovy there are only variables and expressions; say it with steps, "
            "such as g.inject(list).unfold() for a loop and choose() for a condition");
    }
    if (at(parser, "println")) {
        return parse_printing(parser, node);
    }

    TRY(parse_expression(parser, node));
    if (declares || at_any(parser, ASSIGNMENTS, LENGTH(ASSIGNMENTS))) {
        return parse_assignment(parser, node);
    }
    return node->kind != SYNTAX_CHAIN || !at_clause(parser) || parse_clauses(parser, node);
}

bool syntax_parse_statement(Arena *arena, const Passage *passage, Syntax *statement) {
    Parser parser;
    TRY(begin_parsing(arena, passage, &parser));
    parser.depth = -1; /* The statement itself is not nested. */
    TRY(parse_statement(&parser, statement));
    if (at(&parser, ";")) {
        TRY(advance(&parser) && expect(&parser, "[", "[]") && expect(&parser, "]", "]") &&
            syntax_make(arena, statement, SYNTAX_OPERATOR, ";[]", statement, 1, statement));
    }
    return parser.token.kind == TOKEN_END ||
           fail_expecting(&parser, "a dot or the statement's end");
}

bool syntax_parse_expression(Arena *arena, const Passage *passage, Syntax *expression) {
    Parser parser;
    TRY(begin_parsing(arena, passage, &parser) && parse_expression(&parser, expression));
    return parser.token.kind == TOKEN_END || fail_expecting(&parser, "nothing more");
}
