#include "loader/formats/csv/heading.h"

/* What may follow the colon, besides a type. Neo4j's types that Shoal lacks are kept as text. */
static const struct {
    const char *name;
    Role role;
} SUFFIXES[] = {
    {"ID", ROLE_ID},         {"START_ID", ROLE_FROM},      {"END_ID", ROLE_TO},
    {"LABEL", ROLE_LABEL},   {"TYPE", ROLE_LABEL},         {"IGNORE", ROLE_IGNORED},
    {"char", ROLE_PROPERTY}, {"point", ROLE_PROPERTY},     {"duration", ROLE_PROPERTY},
    {"time", ROLE_PROPERTY}, {"localtime", ROLE_PROPERTY},
};

/* Takes an ending such as (Space) off the text, and returns what is inside it. */
static Text take_bracketed(Text *text, char opening, char closing) {
    const char *start = text->length && text->data[text->length - 1] == closing
                            ? memrchr(text->data, opening, text->length)
                            : NULL;
    if (!start) {
        return (Text){0};
    }
    Text inside = {start + 1, (size_t)(text->data + text->length - start) - 2};
    *text = text_trim((Text){text->data, (size_t)(start - text->data)});
    return inside;
}

/* The parts of name:suffix(argument)[]{options}. */
typedef struct Spelling {
    Text name;
    Text suffix; /* Its data is NULL if there is no colon. */
    Text argument;
    bool is_array;
    Role role;
    ValueType type;
    bool is_known; /* The suffix gives a role or a type. */
} Spelling;

static void interpret_suffix(Spelling *spelling) {
    spelling->type = key_type_named(spelling->suffix);
    spelling->is_known = spelling->type != VALUE_ABSENT;
    for (size_t i = 0; !spelling->is_known && i < LENGTH(SUFFIXES); i++) {
        /* rdf:type and skos:label are keys. */
        bool is_exact = SUFFIXES[i].role == ROLE_LABEL && spelling->name.length;
        if ((is_exact ? text_is : text_is_any_case)(spelling->suffix, SUFFIXES[i].name)) {
            spelling->role = SUFFIXES[i].role;
            spelling->type = SUFFIXES[i].role == ROLE_PROPERTY ? VALUE_STRING : VALUE_ABSENT;
            spelling->is_known = true;
        }
    }
}

static Spelling spelling_of(Text text) {
    Spelling spelling = {.role = ROLE_PROPERTY};
    take_bracketed(&text, '{', '}');
    spelling.is_array = take_bracketed(&text, '[', ']').data;
    spelling.argument = take_bracketed(&text, '(', ')');
    spelling.is_array |= take_bracketed(&text, '[', ']').data != NULL;
    const char *colon = memrchr(text.data, ':', text.length);
    if (colon && (colon == text.data || colon[-1] != '\\')) {
        spelling.name = text_trim((Text){text.data, (size_t)(colon - text.data)});
        spelling.suffix = text_trim(text_from(text, (size_t)(colon - text.data) + 1));
        interpret_suffix(&spelling);
    }
    return spelling;
}

/* Neptune writes a colon within a key as \: */
static bool unescape_colons(Arena *arena, Text *key) {
    char *copy;
    size_t length = 0;
    TRY(ALLOCATE(arena, copy, key->length));
    for (size_t at = 0; at < key->length; at++) {
        at += text_starts_with(text_from(*key, at), text_of("\\:"));
        copy[length++] = key->data[at];
    }
    *key = (Text){copy, length};
    return true;
}

Text heading_name(Text written, Role *role) {
    Spelling spelling = spelling_of(written);
    *role = spelling.role;
    return spelling.is_known ? spelling.name : written;
}

bool heading_parse(Arena *arena, const Dialect *dialect, Text written, Heading *heading) {
    Spelling spelling = spelling_of(written);
    Role mark = dialect_role(dialect, spelling.suffix.data ? spelling.name : written);
    if (mark != ROLE_PROPERTY) {
        *heading = (Heading){written, written, mark, {"", 0}};
        heading->space = spelling.role < ROLE_LABEL ? spelling.argument : (Text){0};
        return true;
    }
    *heading = (Heading){written,       spelling.is_known ? spelling.name : written,
                         spelling.role, {"", 0},
                         spelling.type, spelling.is_known && spelling.is_array};
    TRY(unescape_colons(arena, &heading->name));
    if (spelling.role == ROLE_PROPERTY || spelling.role == ROLE_ID) {
        heading->key = heading->name;
    }
    if (spelling.role < ROLE_LABEL) {
        heading->space = spelling.argument;
        heading->type = key_type_named(heading_option(heading, "id-type"));
    }
    heading->is_single = spelling.is_known && text_is_any_case(spelling.argument, "single");
    return true;
}

Text heading_unknown_type(const Heading *heading) {
    Spelling spelling = spelling_of(heading->written);
    return heading->role == ROLE_PROPERTY && !spelling.is_known && !heading->is_literal
               ? spelling.suffix
               : (Text){0};
}

/* Takes the text up to the mark, without the spaces and quotes around it. */
static Text take_until(Text *text, char mark) {
    const char *end = memchr(text->data, mark, text->length);
    Text taken = {text->data, end ? (size_t)(end - text->data) : text->length};
    *text = text_from(*text, taken.length + (end != NULL));
    taken = text_trim(taken);
    bool is_quoted = taken.length > 1 && (taken.data[0] == '\'' || taken.data[0] == '"') &&
                     taken.data[taken.length - 1] == taken.data[0];
    return is_quoted ? (Text){taken.data + 1, taken.length - 2} : taken;
}

Text heading_option(const Heading *heading, const char *option) {
    Text written = heading->written;
    for (Text options = take_bracketed(&written, '{', '}'); options.length;) {
        Text name = take_until(&options, ':');
        Text value = take_until(&options, ',');
        if (text_is_any_case(name, option)) {
            return value;
        }
    }
    return (Text){0};
}
