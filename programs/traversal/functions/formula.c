#include "programs/traversal/functions/formula.h"

#include "base/number.h"

#include <ctype.h>
#include <math.h>

/* Codes of instructions. Any other code is the character of a binary operator. */
enum {
    PUSH_NUMBER,
    PUSH_VARIABLE,
    CALL,
};

struct Instruction {
    char code;
    union {
        double number;
        uint32_t variable;
        double (*function)(double);
    };
};

static double negate(double x) {
    return -x;
}

static double signum(double x) {
    return COMPARE(x, 0);
}

static double cotangent(double x) {
    return 1 / tan(x);
}

static const struct {
    const char *name;
    double (*function)(double);
} FUNCTIONS[] = {
    {"abs", fabs},    {"acos", acos},     {"asin", asin}, {"atan", atan},     {"cbrt", cbrt},
    {"ceil", ceil},   {"cos", cos},       {"cosh", cosh}, {"cot", cotangent}, {"exp", exp},
    {"expm1", expm1}, {"floor", floor},   {"log", log},   {"log10", log10},   {"log1p", log1p},
    {"log2", log2},   {"signum", signum}, {"sin", sin},   {"sinh", sinh},     {"sqrt", sqrt},
    {"tan", tan},     {"tanh", tanh},
};

typedef struct FormulaReader {
    Arena *arena;
    const Syntax *syntax;
    Formula *formula;
    Text rest;
    size_t height;
    int depth;
} FormulaReader;

static bool read_sum(FormulaReader *reader);

static char byte_at(const FormulaReader *reader, size_t at) {
    return at < reader->rest.length ? reader->rest.data[at] : '\0';
}

/* Takes the next character if it is one of these, and returns it; otherwise 0. */
static char take(FormulaReader *reader, const char *characters) {
    reader->rest = text_trim(reader->rest);
    char next = byte_at(reader, 0);
    if (!next || !strchr(characters, next)) {
        return 0;
    }
    reader->rest = text_from(reader->rest, 1);
    return next;
}

static bool refuse(const FormulaReader *reader, const char *expected) {
    Context *context = arena_context(reader->arena);
    return reader->rest.length ? syntax_fail(context, reader->syntax, ERROR_INVALID,
                                             "expected %s in the formula, but found \"%.*s\"",
                                             expected, TEXT_ARGUMENTS(reader->rest))
                               : syntax_fail(context, reader->syntax, ERROR_INVALID,
                                             "expected %s, but the formula ends", expected);
}

static bool emit(FormulaReader *reader, Instruction instruction) {
    reader->height += instruction.code < CALL;
    reader->height -= instruction.code > CALL;
    reader->formula->height = LARGER(reader->formula->height, reader->height);
    return VECTOR_PUSH(reader->arena, &reader->formula->program, instruction);
}

static bool read_number(FormulaReader *reader) {
    size_t size = 0;
    while (isdigit((unsigned char)byte_at(reader, size)) || byte_at(reader, size) == '.' ||
           (byte_at(reader, size) | 0x20) == 'e') {
        bool signs = byte_at(reader, size + 1) == '-' || byte_at(reader, size + 1) == '+';
        size += (byte_at(reader, size) | 0x20) == 'e' && signs ? 2 : 1;
    }
    Value number;
    TRY(number_parse((Text){reader->rest.data, size}, VALUE_DOUBLE, &number) == PARSED ||
        refuse(reader, "a number"));
    reader->rest = text_from(reader->rest, size);
    return emit(reader, (Instruction){PUSH_NUMBER, .number = number.real});
}

/* Reads what follows an opening bracket, and the closing one. */
static bool read_bracketed(FormulaReader *reader, char opening) {
    const char *closing = opening == '(' ? ")" : opening == '[' ? "]" : "}";
    return read_sum(reader) && (take(reader, closing) || refuse(reader, closing));
}

/* Without brackets a function takes all that follows: `sin _ + 1` is sin(_ + 1). */
static bool read_name(FormulaReader *reader) {
    Text name = {reader->rest.data, 0};
    while (lexer_is_name_byte(byte_at(reader, name.length))) {
        name.length++;
    }
    TRY(name.length || refuse(reader, "a number, a variable or a function"));
    reader->rest = text_from(reader->rest, name.length);
    char opening = take(reader, "([{");
    for (size_t i = 0; i < LENGTH(FUNCTIONS); i++) {
        if (text_is(name, FUNCTIONS[i].name)) {
            return (opening ? read_bracketed(reader, opening) : read_sum(reader)) &&
                   emit(reader, (Instruction){CALL, .function = FUNCTIONS[i].function});
        }
    }
    if (opening) {
        Suggestion suggestion = {arena_copy(reader->arena, name)};
        TRY(suggestion.typed);
        for (size_t i = 0; i < LENGTH(FUNCTIONS); i++) {
            suggestion_offer(&suggestion, FUNCTIONS[i].name);
        }
        return syntax_fail(arena_context(reader->arena), reader->syntax, ERROR_INVALID,
                           "math() has no function \"%.*s\"%s", TEXT_ARGUMENTS(name),
                           suggestion_advice(&suggestion));
    }
    Instruction push = {PUSH_VARIABLE};
    return dictionary_intern(&reader->formula->variables, name, &push.variable) &&
           emit(reader, push);
}

/* A power binds more tightly than a sign, and to the right. */
static bool read_factor(FormulaReader *reader) {
    if (++reader->depth > SYNTAX_DEEPEST) {
        return syntax_fail(arena_context(reader->arena), reader->syntax, ERROR_LIMIT,
                           "the formula is nested more than %d deep", SYNTAX_DEEPEST);
    }
    char mark = take(reader, "+-([{");
    if (mark == '+' || mark == '-') {
        TRY(read_factor(reader) &&
            (mark == '+' || emit(reader, (Instruction){CALL, .function = negate})));
    } else {
        bool numeric = isdigit((unsigned char)byte_at(reader, 0)) || byte_at(reader, 0) == '.';
        TRY(mark      ? read_bracketed(reader, mark)
            : numeric ? read_number(reader)
                      : read_name(reader));
        TRY(!take(reader, "^") || (read_factor(reader) && emit(reader, (Instruction){'^'})));
    }
    reader->depth--;
    return true;
}

static bool read_series(FormulaReader *reader, bool (*read)(FormulaReader *), const char *signs) {
    TRY(read(reader));
    for (char sign; (sign = take(reader, signs));) {
        TRY(read(reader) && emit(reader, (Instruction){sign}));
    }
    return true;
}

static bool read_product(FormulaReader *reader) {
    return read_series(reader, read_factor, "*/%");
}

static bool read_sum(FormulaReader *reader) {
    return read_series(reader, read_product, "+-");
}

bool formula_parse(Arena *arena, const Syntax *syntax, Text text, Formula *formula) {
    FormulaReader reader = {arena, syntax, formula, text};
    *formula = (Formula){.variables = {{arena}}};
    return read_sum(&reader) && (reader.rest.length == 0 || refuse(&reader, "an operator"));
}

ALWAYS_INLINE bool operate(char sign, double *restrict a, const double *restrict b, size_t count) {
    bool zero = false;
    for (size_t i = 0; i < count; i++) {
        zero |= (sign == '/' || sign == '%') && b[i] == 0;
        a[i] = sign == '+'   ? a[i] + b[i]
               : sign == '-' ? a[i] - b[i]
               : sign == '*' ? a[i] * b[i]
               : sign == '/' ? a[i] / b[i]
               : sign == '%' ? fmod(a[i], b[i])
                             : pow(a[i], b[i]);
    }
    return !zero;
}

/* A constant `sign` lets the compiler make a separate loop for each common operator. */
static bool operate_on_columns(char sign, double *a, const double *b, size_t count) {
    switch (sign) {
    case '+':
        return operate('+', a, b, count);
    case '-':
        return operate('-', a, b, count);
    case '*':
        return operate('*', a, b, count);
    case '/':
        return operate('/', a, b, count);
    default:
        return operate(sign, a, b, count);
    }
}

bool formula_evaluate(const Formula *formula, const double *variables, size_t count,
                      double *stack) {
    double *top = stack; /* The first free column. */
    VECTOR_EACH(instruction, &formula->program) {
        if (instruction->code == PUSH_VARIABLE) {
            top = mempcpy(top, variables + instruction->variable * count, count * sizeof *top);
        } else if (instruction->code == PUSH_NUMBER) {
            for (size_t i = 0; i < count; i++) {
                *top++ = instruction->number;
            }
        } else if (instruction->code == CALL) {
            for (double *operand = top - count; operand < top; operand++) {
                *operand = instruction->function(*operand);
            }
        } else {
            top -= count;
            TRY(operate_on_columns(instruction->code, top - count, top, count));
        }
    }
    return true;
}
