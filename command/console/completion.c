#include "command/console/completion.h"

#include "command/statement.h"
#include "programs/algorithm.h"
#include "programs/traversal/constants.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/predicate.h"
#include "programs/traversal/source.h"
#include "programs/traversal/strategy.h"

#include <ctype.h>
#include <stdlib.h>

/* What the text before the cursor says about the word to complete. */
typedef struct CursorContext {
    Text word;       /* The word's part before the cursor; in a string, all since the quote. */
    char quote;      /* The quote of the string that the cursor is in, or 0. */
    char last_mark;  /* The last punctuation mark before the word, or a space after a name. */
    Text previous;   /* The name before that mark. */
    bool after_name; /* That mark follows `previous` directly. */
    Text schema;     /* The name after the statement's last @. */
    Text head;       /* The statement's first name. */
    Text algorithm;  /* The name in its algo(). */
    /* The open calls, innermost last. Other brackets repeat the call around them. */
    VECTOR(Text) calls;
} CursorContext;

typedef struct Candidates {
    Arena *arena;
    const CursorContext *cursor;
    Names words;
    const char *ending; /* What follows each of the words, or empty if they differ in that. */
} Candidates;

static Text open_call(const CursorContext *cursor) {
    return cursor->calls.count ? cursor->calls.items[cursor->calls.count - 1] : (Text){0};
}

/* The name before the dot that the word follows, as in `T.id`; or nothing. */
static Text qualifier(const CursorContext *cursor) {
    return cursor->last_mark == '.' && cursor->after_name ? cursor->previous : text_of("");
}

static void begin_statement(CursorContext *cursor) {
    cursor->calls.count = 0;
    cursor->head = cursor->schema = cursor->algorithm = (Text){0};
}

static void scan_name(CursorContext *cursor, Text name) {
    bool begins = !cursor->calls.count && (cursor->last_mark == ')' || !cursor->last_mark) &&
                  !text_is(name, "as") && !text_is(name, "return") && !text_is(name, "limit");
    if (begins || !cursor->head.length) {
        begin_statement(cursor);
        cursor->head = name;
    }
    cursor->schema = cursor->last_mark == '@' ? name : cursor->schema;
    cursor->algorithm = text_is(open_call(cursor), "algo") ? name : cursor->algorithm;
    cursor->previous = name;
    cursor->last_mark = ' ';
}

static bool scan_punctuation(Arena *arena, CursorContext *cursor, char mark) {
    Text call = mark == '(' && cursor->last_mark == ' ' ? cursor->previous : open_call(cursor);
    cursor->after_name = cursor->last_mark == ' ';
    cursor->last_mark = mark;
    if (mark == ';') {
        begin_statement(cursor);
    }
    cursor->calls.count -= cursor->calls.count && strchr(")]}", mark);
    return !strchr("([{", mark) || VECTOR_PUSH(arena, &cursor->calls, call);
}

/* The length of the name, string or line comment that the text begins with; otherwise 0. A string
 * that is not closed has one byte more than the text. */
static size_t measure_token(Text text) {
    size_t length = 0;
    if (text.data[0] == '"' || text.data[0] == '\'') {
        for (length = 1; length < text.length && text.data[length] != text.data[0]; length++) {
            length += text.data[length] == '\\';
        }
        return SMALLER(length, text.length) + 1;
    }
    bool comment = text_starts_with(text, text_of("//"));
    while (length < text.length && (comment ? !lexer_ends_line(text.data[length])
                                            : lexer_is_name_byte(text.data[length]))) {
        length++;
    }
    return length;
}

/* Scans the text by itself, since the lexer would refuse one that stops in mid-token. */
static bool scan_to_cursor(Arena *arena, Text rest, CursorContext *cursor) {
    *cursor = (CursorContext){text_of("")};
    while (rest.length) {
        char first = rest.data[0];
        size_t length = measure_token(rest);
        if (length > rest.length) {
            cursor->quote = first;
            cursor->word = text_from(rest, 1);
            break;
        }
        if (lexer_is_name_byte(first) && length == rest.length) {
            cursor->word = rest;
        } else if (lexer_is_name_byte(first)) {
            scan_name(cursor, (Text){rest.data, length});
        } else if (!isspace((unsigned char)first) && (first != '/' || !length)) {
            TRY(scan_punctuation(arena, cursor, first));
        }
        rest = text_from(rest, LARGER(length, 1));
    }
    return true;
}

static bool offer(Candidates *candidates, const char *word, const char *ending) {
    if (!text_starts_with(text_of(word), candidates->cursor->word)) {
        return true;
    }
    candidates->ending =
        candidates->words.count && strcmp(ending, candidates->ending) != 0 ? "" : ending;
    return VECTOR_PUSH(candidates->arena, &candidates->words, word);
}

/* Offers a label or key, escaped if it is in a string. Outside one, only a plain name is
 * offered. */
static bool offer_name(Candidates *candidates, const char *name) {
    char quote = candidates->cursor->quote;
    Buffer spelled = {candidates->arena};
    for (const char *byte = name; *byte; byte++) {
        if (!quote && !lexer_is_name_byte(*byte)) {
            return true;
        }
        TRY(iscntrl((unsigned char)*byte)
                ? buffer_format(&spelled, "\\u%04x", *byte)
                : buffer_format(&spelled, "%s%c", *byte == quote || *byte == '\\' ? "\\" : "",
                                *byte));
    }
    return buffer_add_byte(&spelled, 0) && offer(candidates, spelled.items,
                                                 quote == '"' ? "\""
                                                 : quote      ? "'"
                                                              : "");
}

typedef enum NameKinds {
    NAMES_VERTEX_LABELS = 1 << KIND_VERTEX,
    NAMES_EDGE_LABELS = 1 << KIND_EDGE,
    NAMES_LABELS = NAMES_VERTEX_LABELS | NAMES_EDGE_LABELS,
    NAMES_KEYS = 1 << ELEMENT_KINDS,
} NameKinds;

/* Offers the labels and keys that are wanted. With an `owner`, only the keys of that label. */
static bool offer_schema(Candidates *candidates, const char *database_path, unsigned name_kinds,
                         Text owner) {
    const Database *database;
    const Manifest *manifest;
    TRY((database = database_open(candidates->arena, database_path, (DatabaseOptions){0})) &&
        (manifest = database_lease(database, candidates->arena, NULL)));
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        for (size_t i = 0; i < manifest->elements[kind]->n_labels; i++) {
            const Label *label = manifest->elements[kind]->labels[i];
            bool unused = !label->count && strcmp(label->name, DEFAULT_SCHEMA) == 0;
            TRY(!(name_kinds >> kind & 1) || (unused && candidates->cursor->quote) ||
                offer_name(candidates, label->name));
            bool keyed =
                (name_kinds & NAMES_KEYS) && (!owner.length || text_is(owner, label->name));
            for (size_t k = 0; keyed && k < label->n_keys; k++) {
                TRY(offer_name(candidates, label->keys[k]->name));
            }
        }
    }
    return true;
}

/* Whether the strings in a call of this name may be vertex labels, edge labels or keys. */
static unsigned name_kinds_of_call(Text name) {
    StepKind kind = {0};
    for (const StepKind *const *family = STEP_FAMILIES; *family; family++) {
        for (const StepKind *each = *family; each->name; each++) {
            kind = text_is(name, each->name) ? *each : kind;
        }
    }
    const Step *step = &(Step){&kind};
    if (!kind.name) {
        return text_is(name, "by") ? NAMES_KEYS : NAMES_LABELS | NAMES_KEYS;
    }
    return step_walks(step) || step_is(step, "addE") ? NAMES_EDGE_LABELS
           : step_is(step, "addV")                   ? NAMES_VERTEX_LABELS
           : step_is(step, "hasLabel")               ? NAMES_LABELS
           : step_among(step,
                        "values properties property valueMap propertyMap elementMap hasKey hasNot")
               ? NAMES_KEYS
               : NAMES_LABELS | NAMES_KEYS;
}

static bool offer_calls(Candidates *candidates, const char *(*name_at)(size_t index)) {
    for (size_t i = 0; name_at(i); i++) {
        TRY(offer(candidates, name_at(i), "("));
    }
    return true;
}

static bool names_predicates(Text name) {
    return text_is(name, "P") || text_is(name, "TextP");
}

static bool offer_steps(Candidates *candidates) {
    const CursorContext *cursor = candidates->cursor;
    bool chained = cursor->last_mark == '.';
    bool starts = text_is(qualifier(cursor), "g");
    bool compares = names_predicates(qualifier(cursor));
    for (const StepKind *const *family = STEP_FAMILIES; !compares && *family; family++) {
        for (const StepKind *kind = *family; kind->name; kind++) {
            TRY((kind->traits & STEP_HIDDEN) || (starts && !(kind->traits & STEP_STARTS)) ||
                offer(candidates, kind->name, "("));
        }
    }
    if (compares || !chained) {
        return offer_calls(candidates, predicate_name_at);
    }
    return (starts || offer_calls(candidates, modulator_name_at)) &&
           (cursor->calls.count || offer_calls(candidates, source_name_at));
}

/* After a family's name and a dot, as in `T.`, offers its members. Elsewhere it offers the
 * families, and the members that may stand alone. */
static bool offer_constant(void *closure, const char *family, const char *name) {
    Candidates *candidates = closure;
    Value alone;
    if (candidates->cursor->last_mark == '.') {
        return !text_is(qualifier(candidates->cursor), family) || offer(candidates, name, "");
    }
    return offer(candidates, family, ".") && constant_find(candidates->arena, NULL, name, &alone) &&
           (alone.type == VALUE_ABSENT || offer(candidates, name, ""));
}

static bool offer_strategies(Candidates *candidates) {
    const StrategyKind *kind;
    for (size_t i = 0; (kind = strategy_kind_at(i)); i++) {
        TRY(offer(candidates, kind->name, kind->options->name ? "(" : ""));
    }
    return true;
}

static const StrategyKind *strategy_named(Text name) {
    const StrategyKind *kind;
    for (size_t i = 0; (kind = strategy_kind_at(i)) && !text_is(name, kind->name); i++) {
    }
    return kind;
}

static bool offer_options(Candidates *candidates, const StrategyKind *kind) {
    for (size_t i = 0; i < MOST_STRATEGY_OPTIONS && kind->options[i].name; i++) {
        TRY(offer(candidates, kind->options[i].name, ": "));
    }
    return true;
}

static bool offer_gremlin(Candidates *candidates) {
    const CursorContext *cursor = candidates->cursor;
    Text call = open_call(cursor);
    const StrategyKind *strategy = strategy_named(call);
    if (text_is(call, "withStrategies") || text_is(call, "withoutStrategies")) {
        return offer_strategies(candidates);
    }
    if (strategy && (cursor->last_mark == '(' || cursor->last_mark == ',')) {
        return offer_options(candidates, strategy);
    }
    Text name = qualifier(cursor);
    bool in_family = name.length && isupper((unsigned char)*name.data) && !names_predicates(name);
    return (in_family || offer_steps(candidates)) &&
           constants_walk(candidates->arena, offer_constant, candidates);
}

static bool offer_statements(Candidates *candidates, bool seconds) {
    const StatementKind *kind;
    for (size_t i = 0; (kind = statement_kind_at(i)); i++) {
        if (!seconds) {
            TRY(offer(candidates, kind->head, kind->second ? "()." : kind->head[1] ? "(" : "."));
        } else if (kind->second && text_is(candidates->cursor->head, kind->head)) {
            TRY(offer(candidates, kind->second, "("));
        }
    }
    return true;
}

static bool offer_parameters(Candidates *candidates, const Parameter *parameters) {
    for (; parameters && parameters->name; parameters++) {
        TRY(offer(candidates, parameters->name, ": "));
    }
    return true;
}

static bool offer_algorithms(Candidates *candidates) {
    const CursorContext *cursor = candidates->cursor;
    Text call = open_call(cursor);
    if (!call.length) {
        return offer(candidates, "params", "({") && offer(candidates, "write", "({");
    }
    bool named = text_is(call, "params") && cursor->last_mark != ':';
    const Algorithm *each;
    for (size_t i = 0; (each = algorithm_at(NULL, i)); i++) {
        TRY(!text_is(call, "algo") || offer(candidates, each->name, ")"));
        const Parameter *tables[PARAMETER_TABLES];
        algorithm_parameters(each, tables);
        for (size_t k = 0; named && tables[k] != COMMON_PARAMETERS; k++) {
            TRY(!text_is(cursor->algorithm, each->name) || offer_parameters(candidates, tables[k]));
        }
    }
    return !named || offer_parameters(candidates, COMMON_PARAMETERS);
}

static bool find_candidates(Candidates *candidates, const char *database_path) {
    const CursorContext *cursor = candidates->cursor;
    bool after_schema = cursor->last_mark == '.' && cursor->previous.data == cursor->schema.data;
    if (cursor->quote) {
        return offer_schema(candidates, database_path, name_kinds_of_call(open_call(cursor)),
                            (Text){0});
    }
    if (cursor->last_mark == '@' || after_schema) {
        return offer_schema(candidates, database_path, after_schema ? NAMES_KEYS : NAMES_LABELS,
                            cursor->schema);
    }
    if (!cursor->calls.count && cursor->last_mark != '.') {
        return offer_statements(candidates, false);
    }
    if (text_is(cursor->head, "g")) {
        return offer_gremlin(candidates);
    }
    if (text_is(cursor->head, "algo")) {
        return offer_algorithms(candidates);
    }
    return cursor->calls.count ? offer_schema(candidates, database_path, NAMES_KEYS, (Text){0})
                               : offer_statements(candidates, true);
}

static int order_words(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool completion_find(Arena *arena, const char *database_path, Text typed, Completion *completion) {
    CursorContext cursor;
    Candidates candidates = {arena, &cursor};
    *completion = (Completion){.addition = ""};
    TRY(scan_to_cursor(arena, typed, &cursor) && find_candidates(&candidates, database_path));
    if (!candidates.words.count) {
        return true;
    }

    Names *words = &completion->words;
    qsort(candidates.words.items, candidates.words.count, sizeof *candidates.words.items,
          order_words);
    VECTOR_EACH(word, &candidates.words) {
        TRY((word > candidates.words.items && strcmp(word[-1], *word) == 0) ||
            VECTOR_PUSH(arena, words, *word));
    }

    const char *first = candidates.words.items[0] + cursor.word.length;
    const char *last = candidates.words.items[candidates.words.count - 1] + cursor.word.length;
    size_t shared = 0;
    while (first[shared] && first[shared] == last[shared]) {
        shared++;
    }
    int length = (int)text_valid_length((Text){first, shared});
    return (completion->addition = arena_format(arena, "%.*s%s", length, first,
                                                words->count == 1 ? candidates.ending : ""));
}
