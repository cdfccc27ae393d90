#include "base/compare.h"
#include "base/datetime.h"
#include "base/syntax.h"
#include "tests/unit.h"

#include <math.h>

static const Passage *passage_of(Arena *arena, const char *text) {
    Passage *passage;
    require(text && ALLOCATE(arena, passage, 1));
    *passage = (Passage){text_of(text), .line = 1, .column = 1};
    return passage;
}

static bool parse(Arena *arena, const char *text, Syntax *statement) {
    return syntax_parse_statement(arena, passage_of(arena, text), statement);
}

/* A node as its kind's letter and its name, with its items in brackets. */
static void draw(Buffer *drawing, const Syntax *node) {
    if (node->kind == SYNTAX_LITERAL) {
        require(node->value.type == VALUE_STRING
                    ? buffer_format(drawing, "'%.*s'", TEXT_ARGUMENTS(value_text(node->value)))
                    : buffer_format(drawing, "%ld", node->value.integer));
        return;
    }
    static const char *const MARKS[] = {
        [SYNTAX_CHAIN] = "",   [SYNTAX_WORD] = "",          [SYNTAX_CALL] = "",
        [SYNTAX_CLAUSE] = "",  [SYNTAX_FIELDS] = "fields ", [SYNTAX_LIST] = "list",
        [SYNTAX_SET] = "set",  [SYNTAX_MAP] = "map",        [SYNTAX_SCHEMA] = "@",
        [SYNTAX_OPERATOR] = ""};
    bool is_chain = node->kind == SYNTAX_CHAIN;
    bool bracketed = !is_chain && node->kind != SYNTAX_WORD;
    require(buffer_format(drawing, "%s%s%s", MARKS[node->kind], node->name, bracketed ? "(" : ""));
    for (size_t i = 0; i < node->count; i++) {
        require(i == 0 || buffer_add_byte(drawing, is_chain ? '.' : ' '));
        draw(drawing, &node->items[i]);
    }
    require(!bracketed || buffer_add_byte(drawing, ')'));
}

static void expect_tree(Arena *arena, const char *text, const char *expected) {
    Syntax statement;
    Buffer drawing = {arena};
    if (!parse(arena, text, &statement)) {
        fail_msg("%s", unit_context()->error.message);
        return;
    }
    draw(&drawing, &statement);
    expect_text(buffer_text(&drawing), expected);
}

static void expect_refusal(Arena *arena, const char *text, ErrorKind kind, const char *words) {
    Syntax statement;
    if (parse(arena, text, &statement)) {
        fail_msg("%s was accepted", text);
    }
    expect_error(kind, words);
}

static Value literal(Arena *arena, const char *text) {
    Syntax node;
    Value value;
    require(syntax_parse_expression(arena, passage_of(arena, text), &node));
    require(syntax_to_value(arena, &node, &value));
    return value;
}

static void chains_and_collections_become_trees(void **state) {
    expect_tree(*state, "g.V(1, 'a') /* c */ .by(__.out(), T.id)", "g.V(1 'a').by(__.out() T.id)");
    expect_tree(*state, "f([1, 2,], [], [:], {}, {1})", "f(list(1 2) list() map() set() set(1))");
    expect_tree(*state, "f({a: 1, 'b c': [x: 2], (T.id): 3})",
                "f(map('a' 1 'b c' map('x' 2) T.id 3))");
    expect_tree(*state, "f(new S(1, a: 2, b: 3), 1..3, 2..1)",
                "f(S(1 map('a' 2 'b' 3)) list(1 2 3) list(2 1))");
    expect_tree(*state, "f(@a, @*, @`b c`.d, @*.e)", "f(@a() @*() @b c(d) @*(e))");
}

static void operators_bind_as_in_c_and_clauses_end_the_chain(void **state) {
    expect_tree(*state, "f({@a && b > 1 || !c in [1] && d <=> [2, 3]})",
                "f(set(||(&&(@a() >(b 1)) &&(!(in(c list(1))) <=>(d list(2 3))))))");
    expect_tree(*state, "f((a || b) && c<-1 && d<>[1,2])",
                "f(&&(||(a b) <(c -1) <>(d list(1 2))))");
    expect_tree(*state, "f() as n return n._id as i, n{*}, n{a, b} limit 3",
                "f().as(n).return(as(n._id i) fields n() fields n(a b)).limit(3)");
}

static void a_name_in_backticks_is_never_syntax(void **state) {
    expect_tree(*state, "f(`)`, {`}`: 1}, `in`, `true`)", "f() map('}' 1) in true)");
}

static void numbers_have_the_type_of_their_suffix_or_size(void **state) {
    const struct {
        const char *text;
        Value value;
    } cases[] = {
        {"7", value_of_integer(VALUE_INT, 7)},
        {"+1_000", value_of_integer(VALUE_INT, 1000)},
        {"-0x1F", value_of_integer(VALUE_INT, -31)},
        {"010", value_of_integer(VALUE_INT, 8)},
        {"-128b", value_of_integer(VALUE_BYTE, -128)},
        {"3S", value_of_integer(VALUE_SHORT, 3)},
        {"3L", value_of_long(3)},
        {"2147483648", value_of_long(2147483648)},
        {"-9223372036854775808", value_of_long(INT64_MIN)},
        {"9223372036854775808", value_of_text(VALUE_BIGINT, text_of("9223372036854775808"))},
        {"1.5", value_of_double(1.5)},
        {"2e-3", value_of_double(0.002)},
        {"1d", value_of_double(1)},
        {"0.1f", value_of_float(0.1)},
        {"1.50m", value_of_text(VALUE_BIGDECIMAL, text_of("1.50"))},
        {"-Infinity", value_of_double(-INFINITY)},
        {"NaN", value_of_double(NAN)},
        {"true", value_of_bool(true)},
        {"null", NULL_VALUE},
        {"datetime('1970-01-02')", datetime_of_milliseconds(86400000)},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        Value value = literal(*state, cases[i].text);
        if (value.type != cases[i].value.type || !value_same(value, cases[i].value)) {
            fail_msg("%s", cases[i].text);
        }
    }
    expect_refusal(*state, "f(128b)", ERROR_SYNTAX, "out of range for byte");
    expect_refusal(*state, "f(1e999)", ERROR_SYNTAX, "out of range");
    expect_refusal(*state, "f(12ab)", ERROR_SYNTAX, "not a number");
    expect_refusal(*state, "f(0x)", ERROR_SYNTAX, "not a number");
    expect_refusal(*state, "f(1..2000000)", ERROR_LIMIT, "a range may hold");
}

static void strings_have_the_escapes_of_java(void **state) {
    expect_text(value_text(literal(*state, "'a\\t\\'\\\\\\101\\u00e9\\uD83D\\uDE00\"'")),
                "a\t'\\Aé😀\"");
    expect_refusal(*state, "f('\\d')", ERROR_SYNTAX, "unknown escape");
    expect_refusal(*state, "f('\\uD83D')", ERROR_SYNTAX, "surrogate");
    expect_refusal(*state, "f('a\\", ERROR_SYNTAX, "column 5");
    expect_refusal(*state, "f('a)", ERROR_SYNTAX, "column 3: this ' is never closed");
    expect_refusal(*state, "f(\u201Ca\u201D)", ERROR_SYNTAX, "straight quotes");
    expect_refusal(*state, "f('\xFF')", ERROR_SYNTAX, "column 4: the text is not valid UTF-8");
    expect_tree(*state, "f(a\u00A0, b)", "f(a b)");
}

static void an_error_has_its_line_column_and_caret(void **state) {
    expect_refusal(*state, "g.V()\n\t.has('é' 1)", ERROR_SYNTAX,
                   "line 2, column 11: expected a comma or ), but found 1\n"
                   "     .has('é' 1)\n"
                   "              ^");
    expect_refusal(*state, "g\r.V()\r\n.\r1", ERROR_SYNTAX, "line 4, column 1");
    expect_refusal(*state, "g.V(", ERROR_SYNTAX,
                   "column 5: expected a value, but the statement ends");
    expect_refusal(*state, "g.V() x", ERROR_SYNTAX, "expected a dot or the statement's end");
    expect_refusal(*state, "g /* a", ERROR_SYNTAX, "never closed");
    expect_refusal(*state, "g.V().map{it.get()}", ERROR_UNSUPPORTED, "lambdas");
    expect_refusal(*state, "g.V().map(x -> x)", ERROR_UNSUPPORTED, "lambdas");
}

static const char *nested(Arena *arena, const char *opening, const char *closing, int depth) {
    Buffer text = {arena};
    require(buffer_add_string(&text, "f("));
    for (int i = 0; i < 2 * depth; i++) {
        require(i != depth || buffer_add_byte(&text, '1'));
        require(buffer_add_string(&text, i < depth ? opening : closing));
    }
    require(buffer_add_byte(&text, ')'));
    return arena_copy(arena, buffer_text(&text));
}

static void nesting_stops_at_the_limit(void **state) {
    static const char *const PAIRS[][2] = {{"f(", ")"}, {"[", "]"},     {"{a:", "}"},
                                           {"(", ")"},  {"@a.f(", ")"}, {"!", ""}};
    for (size_t i = 0; i < LENGTH(PAIRS); i++) {
        Syntax statement;
        require(parse(*state, nested(*state, PAIRS[i][0], PAIRS[i][1], SYNTAX_DEEPEST - 1),
                      &statement));
        expect_refusal(*state, nested(*state, PAIRS[i][0], PAIRS[i][1], SYNTAX_DEEPEST),
                       ERROR_LIMIT, "nested more than 200 deep");
        expect_refusal(*state, nested(*state, PAIRS[i][0], PAIRS[i][1], 100000), ERROR_LIMIT,
                       "nested");
    }
}

static void any_mixture_of_tokens_parses_or_is_refused_with_a_place(void **state) {
    static const char *const PIECES[] = {"a",  ".",  "(",    ")",        "[",   "]", "{",  "}",
                                         ",",  ":",  "@",    "*",        "1",   "-", "..", "'",
                                         "`",  "\\", " as ", " return ", "&&",  "!", "<",  "/*",
                                         "\n", "é",  "0x",   "UUID(",    "new "};
    uint64_t seed = 1;
    for (int trial = 0; trial < 20000; trial++) {
        Buffer text = {*state};
        Syntax statement;
        require(buffer_add_string(&text, "f("));
        for (uint64_t left = random_below(&seed, 10); left > 0; left--) {
            require(buffer_add_string(&text, PIECES[random_below(&seed, LENGTH(PIECES))]));
        }
        if (!parse(*state, arena_copy(*state, buffer_text(&text)), &statement)) {
            expect_error(unit_context()->error.kind, ", column ");
        }
        arena_clear(*state);
    }
}

UNIT_MAIN(UNIT(chains_and_collections_become_trees),
          UNIT(operators_bind_as_in_c_and_clauses_end_the_chain),
          UNIT(a_name_in_backticks_is_never_syntax),
          UNIT(numbers_have_the_type_of_their_suffix_or_size),
          UNIT(strings_have_the_escapes_of_java), UNIT(an_error_has_its_line_column_and_caret),
          UNIT(nesting_stops_at_the_limit),
          UNIT(any_mixture_of_tokens_parses_or_is_refused_with_a_place))
