#include "loader/table/end_names.h"

#include "base/hash_table.h"

#include <ctype.h>

enum {
    MOST_WORDS = 6,
    LONGEST_END_NAME = 64,
};

/* How strongly a pair of words suggests edges by itself. */
typedef enum PairSense {
    PAIR_CLASSIC,
    PAIR_DIRECTION,
    PAIR_RELATION,
    PAIR_NUMBERING, /* It needs another word. */
} PairSense;

/* Of pairs that are otherwise as good, the earlier wins: beside from and to, source is a property.
 */
static const struct {
    const char *from;
    const char *to;
    PairSense sense;
} PAIRS[] = {
    {"source", "target", PAIR_CLASSIC},
    {"src", "dst", PAIR_CLASSIC},
    {"from", "to", PAIR_CLASSIC},
    {"source", "dst", PAIR_CLASSIC},
    {"src", "to", PAIR_CLASSIC},
    {"from", "target", PAIR_CLASSIC},
    {"source", "to", PAIR_CLASSIC},
    {"src", "target", PAIR_CLASSIC},
    {"from", "dst", PAIR_CLASSIC},
    {"source", "destination", PAIR_DIRECTION},
    {"source", "dest", PAIR_DIRECTION},
    {"source", "sink", PAIR_DIRECTION},
    {"src", "dest", PAIR_DIRECTION},
    {"src", "destination", PAIR_DIRECTION},
    {"src", "tgt", PAIR_DIRECTION},
    {"src", "trg", PAIR_DIRECTION},
    {"origin", "destination", PAIR_RELATION},
    {"origin", "dest", PAIR_RELATION},
    {"origin", "target", PAIR_RELATION},
    {"orig", "dest", PAIR_RELATION},
    {"start", "end", PAIR_RELATION},
    {"head", "tail", PAIR_RELATION},
    {"subject", "object", PAIR_RELATION},
    {"parent", "child", PAIR_RELATION},
    {"sender", "receiver", PAIR_RELATION},
    {"sender", "recipient", PAIR_RELATION},
    {"caller", "callee", PAIR_RELATION},
    {"follower", "followee", PAIR_RELATION},
    {"follower", "followed", PAIR_RELATION},
    {"citing", "cited", PAIR_RELATION},
    {"ego", "alter", PAIR_RELATION},
    {"u", "v", PAIR_RELATION},
    {"i", "j", PAIR_RELATION},
    {"1", "2", PAIR_NUMBERING},
    {"a", "b", PAIR_NUMBERING},
};

/* What the other words of a name may say that its column holds. */
static const char *const ID_WORDS[] = {"id", "ids", "node", "nodes", "vertex", "nodeid", "uuid"};
static const char *const ENTITY_WORDS[] = {
    "user", "person",  "account", "author",  "actor",  "character", "player",  "team",
    "gene", "protein", "drug",    "entity",  "item",   "product",   "page",    "paper",
    "city", "country", "airport", "station", "friend", "member",    "company", "v"};
static const char *const MEASURE_WORDS[] = {
    "date", "time",     "datetime",  "timestamp", "year", "month",    "day",
    "hour", "at",       "valid",     "age",       "lat",  "lon",      "lng",
    "x",    "latitude", "longitude", "y",         "pos",  "position", "offset",
    "line", "price",    "score",     "count",     "type", "label"};

/* A name in lower case, cut at punctuation, at digits and at the humps of camel case. */
typedef struct NameWords {
    char letters[LONGEST_END_NAME];
    Text words[MOST_WORDS];
    size_t count;
} NameWords;

static bool is_word_byte(unsigned char byte) {
    return isalnum(byte) || byte >= 0x80;
}

static bool begins_word(Text name, size_t at) {
    unsigned char byte = (unsigned char)name.data[at];
    unsigned char before = at ? (unsigned char)name.data[at - 1] : ' ';
    return !is_word_byte(before) || !isdigit(byte) != !isdigit(before) ||
           (isupper(byte) && islower(before));
}

static bool begins_with_number(Text text) {
    text = text_from(text, text.length && strchr("+-", text.data[0]));
    return text.length && isdigit((unsigned char)text.data[0]);
}

/* It leaves no words if the name is too long to be that of an end, or begins as numbers, dates and
 * addresses do. */
static void split_name(Text name, NameWords *split) {
    split->count = 0;
    if (begins_with_number(name)) {
        return;
    }
    for (size_t at = 0; at < name.length && name.length <= LONGEST_END_NAME; at++) {
        if (!is_word_byte((unsigned char)name.data[at])) {
            continue;
        }
        if (begins_word(name, at)) {
            if (split->count == MOST_WORDS) {
                split->count = 0;
                return;
            }
            split->words[split->count++] = (Text){split->letters + at, 0};
        }
        ASSUME(split->count);
        split->letters[at] = (char)tolower((unsigned char)name.data[at]);
        split->words[split->count - 1].length++;
    }
}

/* How many words of the name, other than the one at `place`, are in the list. */
static size_t count_listed(const NameWords *split, size_t place, const char *const *list,
                           size_t length) {
    size_t count = 0;
    for (size_t word = 0; word < split->count; word++) {
        for (size_t i = 0; word != place && i < length; i++) {
            count += text_is(split->words[word], list[i]);
        }
    }
    return count;
}

/* The words of the name, with another at `place`. */
static bool spell_name(Buffer *spelled, const NameWords *split, size_t place, const char *word) {
    spelled->count = 0;
    for (size_t i = 0; i < split->count; i++) {
        TRY(buffer_add_text(spelled, i == place ? text_of(word) : split->words[i]) &&
            buffer_add_byte(spelled, ' '));
    }
    return true;
}

typedef struct EndSearch {
    TableSample below;
    Dictionary spellings; /* Of all names, as spell_name gives them. */
    Indexes columns;      /* The first with each spelling. */
    Buffer spelled;
    EndColumns best;
    size_t best_score;
} EndSearch;

static bool could_hold_ids(TableSample below, size_t column) {
    CellReadings readings = sample_readings(below, column);
    if (!(readings & READING_REAL) || readings & READING_INTEGER) {
        return !(readings & (READING_SOME_DATE | READING_BOOL));
    }
    /* Some ids look like reals, as 2.0 and arXiv's 1501.00001 do; a measure has few digits. */
    for (size_t row = 0; row < below.rows; row++) {
        Text cell = sample_cell(below, row, column);
        Value real;
        if (number_parse(cell, VALUE_DOUBLE, &real) == PARSED && real.real > -1000 &&
            real.real < 1000 && real.real != (int)real.real) {
            return false;
        }
    }
    return true;
}

static void offer_pair(EndSearch *search, EndColumns ends, size_t preference) {
    bool is_classic = ends.certainty == ENDS_CERTAIN;
    if (is_classic && sample_readings(search->below, ends.from) &
                          sample_readings(search->below, ends.to) & READING_SOME_DATE) {
        ends.certainty = ENDS_POSSIBLE; /* From and to may bound a period. */
    }
    size_t score = (size_t)ends.certainty * 4 * LENGTH(PAIRS) + preference;
    if (ends.certainty == ENDS_NONE || score < search->best_score ||
        (!is_classic &&
         !(could_hold_ids(search->below, ends.from) && could_hold_ids(search->below, ends.to)))) {
        return;
    }
    if (score > search->best_score) {
        search->best = ends;
        search->best_score = score;
    } else if (ends.certainty < ENDS_CERTAIN && ends.to != search->best.to) {
        search->best.has_rival = true;
    }
}

static EndsCertainty judge_pair(const NameWords *split, size_t place, PairSense sense) {
    size_t others = split->count - 1;
    size_t id_words = count_listed(split, place, ID_WORDS, LENGTH(ID_WORDS));
    if (count_listed(split, place, MEASURE_WORDS, LENGTH(MEASURE_WORDS))) {
        return ENDS_NONE;
    }
    switch (sense) {
    case PAIR_CLASSIC:
        return !others ? ENDS_CERTAIN : id_words ? ENDS_LIKELY : ENDS_PROBABLE;
    case PAIR_DIRECTION:
        return !others || id_words ? ENDS_LIKELY : ENDS_PROBABLE;
    case PAIR_RELATION:
        return id_words ? ENDS_LIKELY : ENDS_POSSIBLE;
    default:
        return !others ? ENDS_NONE : id_words == others ? ENDS_LIKELY : ENDS_POSSIBLE;
    }
}

static bool find_spelled(EndSearch *search, const NameWords *split, size_t place, const char *word,
                         uint32_t *column) {
    TRY(spell_name(&search->spelled, split, place, word));
    uint32_t ordinal = dictionary_find(&search->spellings, buffer_text(&search->spelled));
    *column = ordinal < search->columns.count ? search->columns.items[ordinal] : NOT_FOUND;
    return true;
}

static bool try_pair(EndSearch *search, size_t column, const NameWords *split, size_t place,
                     size_t pair) {
    PairSense sense = PAIRS[pair].sense;
    uint32_t partner;
    uint32_t third = NOT_FOUND; /* A third column, such as x3, makes a series and no pair. */
    TRY(find_spelled(search, split, place, PAIRS[pair].to, &partner));
    TRY(sense != PAIR_NUMBERING ||
        find_spelled(search, split, place, (char[]){(char)(*PAIRS[pair].to + 1), '\0'}, &third));
    if (partner == NOT_FOUND || third != NOT_FOUND) {
        return true;
    }
    size_t id_words = count_listed(split, place, ID_WORDS, LENGTH(ID_WORDS));
    size_t entities = count_listed(split, place, ENTITY_WORDS, LENGTH(ENTITY_WORDS));
    EndColumns ends = {judge_pair(split, place, sense), column, partner,
                       .is_common_pair = sense == PAIR_NUMBERING && !id_words && !entities};
    if (sense == PAIR_NUMBERING && id_words && id_words + entities == split->count - 1) {
        ends.certainty = ENDS_LIKELY;
    }
    offer_pair(search, ends, (id_words ? LENGTH(PAIRS) : 0) + LENGTH(PAIRS) - pair);
    return true;
}

/* The Person of LDBC's Person.id, or of Person.id.1, as pandas renames the second of them. */
static Text domain_of(Text name) {
    name.length -= text_ends_with(name, text_of(".1")) ? strlen(".1") : 0;
    size_t length = name.length - SMALLER(name.length, strlen(".id"));
    bool is_reference = text_is_any_case(text_from(name, length), ".id");
    return (Text){name.data, is_reference ? length : 0};
}

/* Beside an id of the row's own, two references may be properties of a vertex. */
static void try_references(EndSearch *search, const Text *names, size_t count) {
    size_t columns[2];
    size_t found = 0;
    bool has_id = false;
    for (size_t column = 0; column < count; column++) {
        has_id |= text_is_any_case(names[column], "id");
        if (domain_of(names[column]).length && found++ < LENGTH(columns)) {
            columns[found - 1] = column;
        }
    }
    if (found == LENGTH(columns)) {
        bool differ = !text_equal(domain_of(names[columns[0]]), domain_of(names[columns[1]]));
        EndColumns ends = {has_id ? ENDS_POSSIBLE : ENDS_LIKELY, columns[0], columns[1],
                           .has_two_domains = differ};
        offer_pair(search, ends, 0);
    }
}

bool end_names_find(Arena *arena, const Text *names, size_t count, TableSample below,
                    EndColumns *ends) {
    EndSearch search = {below, {{arena}}, .spelled = {arena}};
    NameWords split;
    for (uint32_t column = 0; column < count; column++) {
        uint32_t ordinal;
        split_name(names[column], &split);
        TRY(spell_name(&search.spelled, &split, MOST_WORDS, "") &&
            dictionary_intern(&search.spellings, buffer_text(&search.spelled), &ordinal));
        TRY(ordinal < search.columns.count || VECTOR_PUSH(arena, &search.columns, column));
    }
    VECTOR_EACH(column, &search.columns) {
        split_name(names[*column], &split);
        for (size_t place = 0; place < split.count; place++) {
            for (size_t pair = 0; pair < LENGTH(PAIRS); pair++) {
                TRY(!text_is(split.words[place], PAIRS[pair].from) ||
                    try_pair(&search, *column, &split, place, pair));
            }
        }
    }
    try_references(&search, names, count);
    *ends = search.best;
    return true;
}

bool end_names_is_usual(Text name) {
    NameWords split;
    split_name(name, &split);
    size_t known = count_listed(&split, MOST_WORDS, ID_WORDS, LENGTH(ID_WORDS)) +
                   count_listed(&split, MOST_WORDS, ENTITY_WORDS, LENGTH(ENTITY_WORDS));
    for (size_t pair = 0; split.count == 1 && pair < LENGTH(PAIRS); pair++) {
        known +=
            text_is(split.words[0], PAIRS[pair].from) || text_is(split.words[0], PAIRS[pair].to);
    }
    Text last = split.count ? split.words[split.count - 1] : text_of("");
    return last.length > 1 &&
           (known >= split.count || text_is(last, "id") || text_is(last, "name"));
}

bool end_names_is_reference(Text name) {
    NameWords split;
    split_name(name, &split);
    return split.count > 1 && text_is(split.words[split.count - 1], "id");
}

/* Whether an id is the name, or that with another number or letter: user7 below user1. */
static bool is_of_series(Text id, Text name) {
    Text stem = {name.data, name.length - 1};
    bool is_numbered = isdigit((unsigned char)name.data[stem.length]);
    TRY(id.length > stem.length && text_starts_with(id, stem));
    return is_numbered                      ? isdigit((unsigned char)id.data[stem.length])
           : begins_word(name, stem.length) ? id.length == name.length
                                            : text_equal(id, name);
}

bool end_names_may_be_ids(const Text *names, size_t count, TableSample below, EndColumns ends) {
    if (ends.certainty == ENDS_CERTAIN) {
        return false;
    }
    for (size_t column = 0; column < count; column++) {
        if (cell_readings(names[column], (Locale){0}) & READING_SOME_NUMBER &&
            sample_readings(below, column) & READING_SOME_NUMBER &&
            !(sample_readings(below, ends.from) & READING_SOME_NUMBER)) {
            return true;
        }
    }
    for (size_t column = 0; column < count; column++) {
        TRY(!names[column].length || !sample_shows_heading(below, column, names[column]));
    }
    for (size_t row = 0; row < below.rows; row++) {
        Text from = sample_cell(below, row, ends.from);
        Text to = sample_cell(below, row, ends.to);
        bool is_repeat = text_equal(from, names[ends.from]) && text_equal(to, names[ends.to]);
        if (!is_repeat &&
            (is_of_series(from, names[ends.from]) || is_of_series(from, names[ends.to]) ||
             is_of_series(to, names[ends.from]) || is_of_series(to, names[ends.to]))) {
            return true;
        }
    }
    return false;
}
