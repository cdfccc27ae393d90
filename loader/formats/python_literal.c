#include "loader/formats/python_literal.h"

#include "base/datetime.h"
#include "loader/formats/edge_list.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <utf8proc.h>

enum {
    READINGS_OF_FLOAT = READINGS_OF_REAL & ~READING_COMMA_REAL,
    DATETIME_FIELDS = 7, /* From the year to the microsecond. */
};

/* Functions return false with a fault if the text is malformed, and without one on failure. */
typedef struct Literal {
    Arena *arena;
    Text rest;
    const char *fault;
} Literal;

static bool read_value(Literal *literal, int depth, Value *value);

static bool refuse(Literal *literal, const char *cause) {
    literal->fault = literal->rest.length
                         ? arena_format(literal->arena, "the dictionary %s at `%.*s`", cause,
                                        TEXT_ARGUMENTS(literal->rest))
                         : "the dictionary is cut short";
    return false;
}

/* The next byte that is not a space, or 0. */
static char peek(Literal *literal) {
    while (literal->rest.length && literal->rest.data[0] == ' ') {
        literal->rest = text_from(literal->rest, 1);
    }
    return literal->rest.length ? literal->rest.data[0] : '\0';
}

static bool take(Literal *literal, char byte) {
    TRY(peek(literal) == byte);
    literal->rest = text_from(literal->rest, 1);
    return true;
}

static bool is_quote(char byte) {
    return byte == '\'' || byte == '"';
}

/* A number, or a name with the names of its modules. */
static Text take_word(Literal *literal) {
    peek(literal);
    Text word = {literal->rest.data, 0};
    for (; word.length < literal->rest.length; word.length++) {
        char byte = word.data[word.length];
        if (!isalnum((unsigned char)byte) && byte != '.' && byte != '_' && byte != '+' &&
            byte != '-') {
            break;
        }
    }
    literal->rest = text_from(literal->rest, word.length);
    return word;
}

/* Takes a string, and gives what its quotes hold, with the escapes as they are. */
static bool take_quoted(Literal *literal, Text *body) {
    Text rest = literal->rest;
    size_t end = 1;
    while (end < rest.length && rest.data[end] != rest.data[0]) {
        end += rest.data[end] == '\\' ? 2 : 1;
    }
    literal->rest = text_from(rest, SMALLER(end + 1, rest.length));
    *body = (Text){rest.data + 1, end - 1};
    return end < rest.length || refuse(literal, "");
}

static bool take_hex(Text *text, size_t digits, int32_t *point) {
    uint32_t sum = 0;
    TRY(text->length >= digits);
    for (size_t i = 0; i < digits; i++) {
        int digit = tolower((unsigned char)text->data[i]);
        TRY(isxdigit(digit));
        sum = sum * 16 + (uint32_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    *text = text_from(*text, digits);
    *point = (int32_t)sum;
    return true;
}

/* The character of the escape whose backslash has been taken. JSON's escapes count too. */
static bool take_escape(Text *text, int32_t *point) {
    static const char LETTERS[] = "\\'\"/abfnrtv";
    static const char MEANINGS[] = "\\'\"/\a\b\f\n\r\t\v";
    char letter = text->data[0];
    const char *found = memchr(LETTERS, letter, sizeof LETTERS - 1);
    *text = text_from(*text, 1);
    if (found) {
        *point = (unsigned char)MEANINGS[found - LETTERS];
        return true;
    }
    size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    TRY(digits && take_hex(text, digits, point));
    if (*point >> 10 == 0xD800 >> 10 && text_starts_with(*text, text_of("\\u"))) {
        int32_t low;
        *text = text_from(*text, 2);
        TRY(take_hex(text, 4, &low) && low >> 10 == 0xDC00 >> 10);
        *point = 0x10000 + ((*point & 0x3FF) << 10 | (low & 0x3FF));
    }
    return utf8proc_codepoint_valid(*point);
}

static bool read_string(Literal *literal, Value *value) {
    Text whole = literal->rest;
    Text body;
    TRY(take_quoted(literal, &body));
    *value = value_of_text(VALUE_STRING, body);
    if (!memchr(body.data, '\\', body.length)) {
        return true;
    }
    char *plain;
    size_t length = 0;
    TRY(ALLOCATE(literal->arena, plain, body.length));
    while (body.length) {
        char byte = body.data[0];
        int32_t point;
        body = text_from(body, 1);
        if (byte != '\\') {
            plain[length++] = byte;
        } else if (take_escape(&body, &point)) {
            length += (size_t)utf8proc_encode_char(point, (utf8proc_uint8_t *)plain + length);
        } else {
            literal->rest = whole;
            return refuse(literal, "has an escape that is no character");
        }
    }
    *value = value_of_text(VALUE_STRING, (Text){plain, length});
    return true;
}

/* Takes the brackets that come next, with all that they hold. Within <…>, quotes mean nothing. */
static bool skip_brackets(Literal *literal) {
    bool is_angled = peek(literal) == '<';
    const char *opening = is_angled ? "<" : "([{";
    const char *closing = is_angled ? ">" : ")]}";
    size_t open = 0;
    do {
        char byte = peek(literal);
        Text body;
        TRY(byte || refuse(literal, "has a zero byte"));
        open += strchr(opening, byte) != NULL;
        open -= strchr(closing, byte) != NULL;
        TRY(is_quote(byte) && !is_angled ? take_quoted(literal, &body) : take(literal, byte));
    } while (open);
    return true;
}

/* A list, a tuple, a set or a dictionary. */
static bool read_collection(Literal *literal, int depth, Value *value) {
    TRY(depth < VALUE_DEEPEST - 1 || refuse(literal, "nests too deep"));
    char opening = peek(literal);
    char closing = opening == '[' ? ']' : opening == '(' ? ')' : '}';
    ValueType type = opening == '{' ? VALUE_MAP : VALUE_LIST;
    Values items = {0};
    for (take(literal, opening); !take(literal, closing);) {
        Value item;
        TRY(read_value(literal, depth + 1, &item) && VECTOR_PUSH(literal->arena, &items, item));
        type = type == VALUE_MAP && items.count == 1 && peek(literal) != ':' ? VALUE_SET : type;
        bool is_key = type == VALUE_MAP && items.count % 2;
        TRY((is_key ? take(literal, ':') && peek(literal) != closing
                    : take(literal, ',') || peek(literal) == closing) ||
            refuse(literal, "is malformed"));
    }
    *value = value_of_items(type, items.items, items.count);
    return true;
}

/* These read the arguments of a class. They leave `*value` alone if those are not as expected. */

static bool read_decimal(Literal *arguments, int depth, Value *value) {
    Value text;
    Value number;
    TRY(read_value(arguments, depth, &text));
    if (text.type == VALUE_STRING &&
        number_parse(value_text(text), VALUE_BIGDECIMAL, &number) == PARSED) {
        *value = number;
    }
    return true;
}

static bool read_time_text(Literal *arguments, int depth, Value *value) {
    Value text;
    Value datetime;
    TRY(read_value(arguments, depth, &text));
    if (text.type == VALUE_STRING && text_is(value_text(text), "NaT")) {
        *value = NULL_VALUE;
    } else if (text.type == VALUE_STRING && datetime_parse(value_text(text), &datetime)) {
        *value = datetime;
    }
    return true;
}

static bool read_time_fields(Literal *arguments, int depth, Value *value) {
    (void)depth;
    int64_t fields[DATETIME_FIELDS] = {0};
    for (size_t i = 0; i < DATETIME_FIELDS && isdigit((unsigned char)peek(arguments)); i++) {
        fields[i] = integer_from_canonical(take_word(arguments), &fields[i]) ? fields[i] : -1;
        take(arguments, ',');
    }
    char text[DATETIME_FIELDS * NUMBER_TEXT_SIZE];
    snprintf(text, sizeof text,
             "%04" PRId64 "-%02" PRId64 "-%02" PRId64 "T%02" PRId64 ":%02" PRId64 ":%02" PRId64
             ".%06" PRId64,
             fields[0], fields[1], fields[2], fields[3], fields[4], fields[5], fields[6]);
    Value datetime;
    if ((peek(arguments) == ')' || text_is(arguments->rest, "tzinfo=datetime.timezone.utc)")) &&
        datetime_parse(text_of(text), &datetime)) {
        *value = datetime;
    }
    return true;
}

/* The classes that become values, by a prefix of their names. */
static const struct {
    const char *name;
    bool (*read)(Literal *arguments, int depth, Value *value);
} CLASSES[] = {
    {"np.float", read_value},
    {"np.int", read_value},
    {"np.uint", read_value},
    {"np.longlong", read_value},
    {"np.str_", read_value},
    {"array", read_value},
    {"Decimal", read_decimal},
    {"np.datetime64", read_time_text},
    {"numpy.datetime64", read_time_text},
    {"Timestamp", read_time_text},
    {"datetime.date", read_time_fields},
};

/* A call such as np.float64(2.5), or <Colour.RED: 1>, or b'bytes'. */
static bool read_object(Literal *literal, Text name, int depth, Value *value) {
    bool is_call = peek(literal) == '(';
    const char *opening = literal->rest.data;
    Text body;
    TRY(is_quote(peek(literal)) ? take_quoted(literal, &body) : skip_brackets(literal));
    Text written = {name.data, (size_t)(literal->rest.data - name.data)};
    *value = text_is(written, "<NA>")    ? NULL_VALUE
             : text_is(written, "set()") ? value_of_items(VALUE_SET, NULL, 0)
                                         : value_of_text(VALUE_STRING, written);

    Literal arguments = {literal->arena, {opening + 1, (size_t)(literal->rest.data - opening) - 1}};
    for (size_t i = 0; is_call && depth < VALUE_DEEPEST && i < LENGTH(CLASSES); i++) {
        if (text_starts_with(name, text_of(CLASSES[i].name))) {
            bool is_read = CLASSES[i].read(&arguments, depth + 1, value);
            literal->fault = arguments.fault;
            return is_read;
        }
    }
    return true;
}

static bool read_number(Text word, Value *number) {
    *number = value_of_long(0);
    return integer_from_canonical(word, &number->integer) ||
           (!memchr(word.data, '.', word.length) &&
            number_parse(word, VALUE_BIGINT, number) == PARSED) ||
           number_parse(word, VALUE_DOUBLE, number) == PARSED;
}

static bool read_value(Literal *literal, int depth, Value *value) {
    char first = peek(literal);
    if (is_quote(first)) {
        return read_string(literal, value);
    }
    if (first == '[' || first == '(' || first == '{') {
        return read_collection(literal, depth, value);
    }
    Text word = take_word(literal);
    char next = peek(literal);
    if (first == '<' || (word.length && (next == '(' || is_quote(next)))) {
        return read_object(literal, word, depth, value);
    }
    if (read_number(word, value)) {
        return true;
    }
    bool is_true = text_is_any_case(word, "true") || text_is(word, "np.True_");
    bool is_false = text_is_any_case(word, "false") || text_is(word, "np.False_");
    *value = cell_is_missing(word) ? NULL_VALUE
             : is_true || is_false ? value_of_bool(is_true)
                                   : value_of_text(VALUE_STRING, word);
    if (text_is(word, "...")) {
        return refuse(literal, "has an array that NumPy abridged");
    }
    return word.length || refuse(literal, "lacks a value");
}

/* Turns a number that a double can hold into an untyped cell, so that its key gets one type. */
static bool make_cell(Arena *arena, Text written, RecordProperty *property) {
    Value number = property->value;
    bool is_exact = number.type == VALUE_LONG && number.integer >= -(INT64_C(1) << 53) &&
                    number.integer <= INT64_C(1) << 53;
    if (!is_exact && number.type != VALUE_DOUBLE) {
        return true;
    }
    if (written.data[written.length - 1] == ')') {
        char *text;
        TRY(ALLOCATE(arena, text, NUMBER_TEXT_SIZE));
        written = (Text){text, is_exact ? integer_to_text(number.integer, text)
                                        : real_to_text(number.real, false, text)};
    }
    property->value = value_of_text(VALUE_STRING, written);
    property->readings = is_exact ? READINGS_OF_INTEGER : READINGS_OF_FLOAT;
    return true;
}

static bool read_written(Literal *literal, Value *value, Text *written) {
    peek(literal);
    const char *start = literal->rest.data;
    TRY(read_value(literal, 0, value));
    *written = text_trim((Text){start, (size_t)(literal->rest.data - start)});
    return true;
}

static bool read_items(Literal *literal, RecordProperties *properties) {
    for (take(literal, '{'); !take(literal, '}');) {
        RecordProperty property = {0};
        Value key;
        Text written;
        TRY(read_written(literal, &key, &written));
        property.key = key.type == VALUE_STRING ? value_text(key) : written;
        TRY(take(literal, ':') || refuse(literal, "lacks a colon"));
        TRY(read_written(literal, &property.value, &written) &&
            make_cell(literal->arena, written, &property));
        TRY(property.value.type == VALUE_NULL || VECTOR_PUSH(literal->arena, properties, property));
        TRY(take(literal, ',') || peek(literal) == '}' || refuse(literal, "lacks a comma"));
    }
    return !line_words(literal->rest, NULL, 0) || peek(literal) == '#' ||
           refuse(literal, "is followed by other text");
}

bool python_dictionary_read(Arena *arena, Text text, RecordProperties *properties,
                            const char **fault) {
    Literal literal = {arena, text};
    return read_items(&literal, properties) || (*fault = literal.fault);
}

size_t python_dictionary_start(Text line) {
    bool is_quoted = false;
    const char *brace = memchr(line.data, '{', line.length);
    for (size_t at = 0; brace && at < line.length; at++) {
        is_quoted ^= line.data[at] == '"';
        if (line.data[at] != '{' || !at || is_quoted ||
            !memchr(LIST_SEPARATORS ":", line.data[at - 1], sizeof LIST_SEPARATORS)) {
            continue;
        }
        Literal literal = {NULL, text_from(line, at + 1)};
        char first = peek(&literal);
        if (first == '}' || first == '(' || is_quote(first) ||
            (take_word(&literal).length && (peek(&literal) == ':' || peek(&literal) == '('))) {
            return at;
        }
    }
    return line.length;
}
