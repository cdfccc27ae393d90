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
typedef struct Spot {
    Text word;       /* The word's part before the cursor; in a string, all since the quote. */
    char quote;      /* The quote of the string that the cursor is in, or 0. */
    char lead;       /* The last punctuation mark before the word, or a space after a name. */
    Text previous;   /* The name before that mark. */
    bool after_name; /* That mark follows `previous` directly. */
    Text schema;     /* The name after the statement's last @. */
    Text head;       /* The statement's first name. */
    Text algorithm;  /* The name in its algo(). */
    /* The open calls, innermost last. Other brackets repeat the call around them. */
    VECTOR(Text) calls;
} Spot;

typedef struct Offers {
    Arena *arena;
    const Spot *spot;
    Names words;
    const char *ending; /* What follows each of the words, or empty if they differ in that. */
} Offers;

static Text open_call(const Spot *spot) {
    return spot->calls.count ? spot->calls.items[spot->calls.count - 1] : (Text){0};
}

/* The name before the dot that the word follows, as in `T.id`; or nothing. */
static Text qualifier(const Spot *spot) {
    return spot->lead == '.' && spot->after_name ? spot->previous : text_of("");
}

static void begin_statement(Spot *spot) {
    spot->calls.count = 0;
    spot->head = spot->schema = spot->algorithm = (Text){0};
}

static void pass_name(Spot *spot, Text name) {
    bool begins = !spot->calls.count && (spot->lead == ')' || !spot->lead) &&
                  !text_is(name, "as") && !text_is(name, "return") && !text_is(name, "limit");
    if (begins || !spot->head.length) {
        begin_statement(spot);
        spot->head = name;
    }
    spot->schema = spot->lead == '@' ? name : spot->schema;
    spot->algorithm = text_is(open_call(spot), "algo") ? name : spot->algorithm;
    spot->previous = name;
    spot->lead = ' ';
}

static bool pass_mark(Arena *arena, Spot *spot, char mark) {
    Text call = mark == '(' && spot->lead == ' ' ? spot->previous : open_call(spot);
    spot->after_name = spot->lead == ' ';
    spot->lead = mark;
    if (mark == ';') {
        begin_statement(spot);
    }
    spot->calls.count -= spot->calls.count && strchr(")]}", mark);
    return !strchr("([{", mark) || VECTOR_PUSH(arena, &spot->calls, call);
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
static bool find_spot(Arena *arena, Text rest, Spot *spot) {
    *spot = (Spot){text_of("")};
    while (rest.length) {
        char first = rest.data[0];
        size_t length = measure_token(rest);
        if (length > rest.length) {
            spot->quote = first;
            spot->word = text_from(rest, 1);
            break;
        }
        if (lexer_is_name_byte(first) && length == rest.length) {
            spot->word = rest;
        } else if (lexer_is_name_byte(first)) {
            pass_name(spot, (Text){rest.data, length});
        } else if (!isspace((unsigned char)first) && (first != '/' || !length)) {
            TRY(pass_mark(arena, spot, first));
        }
        rest = text_from(rest, LARGER(length, 1));
    }
    return true;
}

static bool offer(Offers *offers, const char *word, const char *ending) {
    if (!text_starts_with(text_of(word), offers->spot->word)) {
        return true;
    }
    offers->ending = offers->words.count && strcmp(ending, offers->ending) != 0 ? "" : ending;
    return VECTOR_PUSH(offers->arena, &offers->words, word);
}

/* Offers a label or key, escaped if it is in a string. Outside one, only a plain name is
 * offered. */
static bool offer_name(Offers *offers, const char *name) {
    char quote = offers->spot->quote;
    Buffer spelled = {offers->arena};
    for (const char *byte = name; *byte; byte++) {
        if (!quote && !lexer_is_name_byte(*byte)) {
            return true;
        }
        TRY(iscntrl((unsigned char)*byte)
                ? buffer_format(&spelled, "\\u%04x", *byte)
                : buffer_format(&spelled, "%s%c", *byte == quote || *byte == '\\' ? "\\" : "",
                                *byte));
    }
    return buffer_add_byte(&spelled, 0) && offer(offers, spelled.items,
                                                 quote == '"' ? "\""
                                                 : quote      ? "'"
                                                              : "");
}

typedef enum Want {
    WANT_VERTEX_LABELS = 1 << KIND_VERTEX,
    WANT_EDGE_LABELS = 1 << KIND_EDGE,
    WANT_LABELS = WANT_VERTEX_LABELS | WANT_EDGE_LABELS,
    WANT_KEYS = 1 << ELEMENT_KINDS,
} Want;

/* Offers the labels and keys that are wanted. With an `owner`, only the keys of that label. */
static bool offer_schema(Offers *offers, const char *database_path, unsigned wants, Text owner) {
    const Database *database;
    const Manifest *manifest;
    TRY((database = database_open(offers->arena, database_path, (DatabaseOptions){0})) &&
        (manifest = database_lease(database, offers->arena, NULL)));
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        for (size_t i = 0; i < manifest->elements[kind]->n_labels; i++) {
            const Label *label = manifest->elements[kind]->labels[i];
            bool unused = !label->count && strcmp(label->name, DEFAULT_SCHEMA) == 0;
            TRY(!(wants >> kind & 1) || (unused && offers->spot->quote) ||
                offer_name(offers, label->name));
            bool keyed = (wants & WANT_KEYS) && (!owner.length || text_is(owner, label->name));
            for (size_t k = 0; keyed && k < label->n_keys; k++) {
                TRY(offer_name(offers, label->keys[k]->name));
            }
        }
    }
    return true;
}

/* Whether the strings in a call of this name may be vertex labels, edge labels or keys. */
static unsigned wants_of_call(Text name) {
    StepKind kind = {0};
    for (const StepKind *const *family = STEP_FAMILIES; *family; family++) {
        for (const StepKind *each = *family; each->name; each++) {
            kind = text_is(name, each->name) ? *each : kind;
        }
    }
    const Step *step = &(Step){&kind};
    if (!kind.name) {
        return text_is(name, "by") ? WANT_KEYS : WANT_LABELS | WANT_KEYS;
    }
    return step_walks(step) || step_is(step, "addE") ? WANT_EDGE_LABELS
           : step_is(step, "addV")                   ? WANT_VERTEX_LABELS
           : step_is(step, "hasLabel")               ? WANT_LABELS
           : step_among(step,
                        "values properties property valueMap propertyMap elementMap hasKey hasNot")
               ? WANT_KEYS
               : WANT_LABELS | WANT_KEYS;
}

static bool offer_calls(Offers *offers, const char *(*name_at)(size_t index)) {
    for (size_t i = 0; name_at(i); i++) {
        TRY(offer(offers, name_at(i), "("));
    }
    return true;
}

static bool names_predicates(Text name) {
    return text_is(name, "P") || text_is(name, "TextP");
}

static bool offer_steps(Offers *offers) {
    const Spot *spot = offers->spot;
    bool chained = spot->lead == '.';
    bool starts = text_is(qualifier(spot), "g");
    bool compares = names_predicates(qualifier(spot));
    for (const StepKind *const *family = STEP_FAMILIES; !compares && *family; family++) {
        for (const StepKind *kind = *family; kind->name; kind++) {
            TRY((kind->traits & STEP_HIDDEN) || (starts && !(kind->traits & STEP_STARTS)) ||
                offer(offers, kind->name, "("));
        }
    }
    if (compares || !chained) {
        return offer_calls(offers, predicate_name_at);
    }
    return (starts || offer_calls(offers, modulator_name_at)) &&
           (spot->calls.count || offer_calls(offers, source_name_at));
}

/* After a family's name and a dot, as in `T.`, offers its members. Elsewhere it offers the
 * families, and the members that may stand alone. */
static bool offer_constant(void *closure, const char *family, const char *name) {
    Offers *offers = closure;
    Value alone;
    if (offers->spot->lead == '.') {
        return !text_is(qualifier(offers->spot), family) || offer(offers, name, "");
    }
    return offer(offers, family, ".") && constant_find(offers->arena, NULL, name, &alone) &&
           (alone.type == VALUE_ABSENT || offer(offers, name, ""));
}

static bool offer_strategies(Offers *offers) {
    const StrategyKind *kind;
    for (size_t i = 0; (kind = strategy_kind_at(i)); i++) {
        TRY(offer(offers, kind->name, kind->options->name ? "(" : ""));
    }
    return true;
}

static const StrategyKind *strategy_named(Text name) {
    const StrategyKind *kind;
    for (size_t i = 0; (kind = strategy_kind_at(i)) && !text_is(name, kind->name); i++) {
    }
    return kind;
}

static bool offer_options(Offers *offers, const StrategyKind *kind) {
    for (size_t i = 0; i < MOST_STRATEGY_OPTIONS && kind->options[i].name; i++) {
        TRY(offer(offers, kind->options[i].name, ": "));
    }
    return true;
}

static bool offer_gremlin(Offers *offers) {
    const Spot *spot = offers->spot;
    Text call = open_call(spot);
    const StrategyKind *strategy = strategy_named(call);
    if (text_is(call, "withStrategies") || text_is(call, "withoutStrategies")) {
        return offer_strategies(offers);
    }
    if (strategy && (spot->lead == '(' || spot->lead == ',')) {
        return offer_options(offers, strategy);
    }
    Text name = qualifier(spot);
    bool in_family = name.length && isupper((unsigned char)*name.data) && !names_predicates(name);
    return (in_family || offer_steps(offers)) &&
           constants_walk(offers->arena, offer_constant, offers);
}

static bool offer_statements(Offers *offers, bool seconds) {
    const StatementKind *kind;
    for (size_t i = 0; (kind = statement_kind_at(i)); i++) {
        if (!seconds) {
            TRY(offer(offers, kind->head, kind->second ? "()." : kind->head[1] ? "(" : "."));
        } else if (kind->second && text_is(offers->spot->head, kind->head)) {
            TRY(offer(offers, kind->second, "("));
        }
    }
    return true;
}

static bool offer_parameters(Offers *offers, const Parameter *parameters) {
    for (; parameters && parameters->name; parameters++) {
        TRY(offer(offers, parameters->name, ": "));
    }
    return true;
}

static bool offer_algorithms(Offers *offers) {
    const Spot *spot = offers->spot;
    Text call = open_call(spot);
    if (!call.length) {
        return offer(offers, "params", "({") && offer(offers, "write", "({");
    }
    bool named = text_is(call, "params") && spot->lead != ':';
    const Algorithm *each;
    for (size_t i = 0; (each = algorithm_at(NULL, i)); i++) {
        TRY(!text_is(call, "algo") || offer(offers, each->name, ")"));
        const Parameter *tables[PARAMETER_TABLES];
        algorithm_parameters(each, tables);
        for (size_t k = 0; named && tables[k] != COMMON_PARAMETERS; k++) {
            TRY(!text_is(spot->algorithm, each->name) || offer_parameters(offers, tables[k]));
        }
    }
    return !named || offer_parameters(offers, COMMON_PARAMETERS);
}

static bool make_offers(Offers *offers, const char *database_path) {
    const Spot *spot = offers->spot;
    bool after_schema = spot->lead == '.' && spot->previous.data == spot->schema.data;
    if (spot->quote) {
        return offer_schema(offers, database_path, wants_of_call(open_call(spot)), (Text){0});
    }
    if (spot->lead == '@' || after_schema) {
        return offer_schema(offers, database_path, after_schema ? WANT_KEYS : WANT_LABELS,
                            spot->schema);
    }
    if (!spot->calls.count && spot->lead != '.') {
        return offer_statements(offers, false);
    }
    if (text_is(spot->head, "g")) {
        return offer_gremlin(offers);
    }
    if (text_is(spot->head, "algo")) {
        return offer_algorithms(offers);
    }
    return spot->calls.count ? offer_schema(offers, database_path, WANT_KEYS, (Text){0})
                             : offer_statements(offers, true);
}

static int order_words(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool completion_find(Arena *arena, const char *database_path, Text typed, Completion *completion) {
    Spot spot;
    Offers offers = {arena, &spot};
    *completion = (Completion){.addition = ""};
    TRY(find_spot(arena, typed, &spot) && make_offers(&offers, database_path));
    if (!offers.words.count) {
        return true;
    }

    Names *words = &completion->words;
    qsort(offers.words.items, offers.words.count, sizeof *offers.words.items, order_words);
    VECTOR_EACH(word, &offers.words) {
        TRY((word > offers.words.items && strcmp(word[-1], *word) == 0) ||
            VECTOR_PUSH(arena, words, *word));
    }

    const char *first = offers.words.items[0] + spot.word.length;
    const char *last = offers.words.items[offers.words.count - 1] + spot.word.length;
    size_t shared = 0;
    while (first[shared] && first[shared] == last[shared]) {
        shared++;
    }
    int length = (int)text_valid_length((Text){first, shared});
    return (completion->addition = arena_format(arena, "%.*s%s", length, first,
                                                words->count == 1 ? offers.ending : ""));
}
