#include "programs/traversal/access/attribute.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/compare.h"
#include "base/datetime.h"
#include "base/threads.h"

enum {
    MOST_TEXTS = 1 << 22, /* The limit of a dictionary, since every rank has a copy of it. */
    FEW_TEXTS = 1 << 15,
    /* The memory that building a dictionary takes, beside the texts themselves. */
    BYTES_PER_TEXT = 80,
    SHARE_OF_MEMORY = 8, /* A dictionary may take an eighth of the budget. */
    ROWS_AT_ONCE = 1 << 12,
    MILLISECONDS_PER_SECOND = 1000,
};

static int64_t stored_integer(const Column *column, uint64_t place) {
    return column->width == sizeof(int64_t) ? ((const int64_t *)column->data.items)[place]
                                            : column_plain_value(column, place).integer;
}

/* Codes count from the least value, and in seconds where no datetime has a fraction. */
static bool encode_integers(Attribute *attribute) {
    const Column *column = attribute->stored;
    Encoding *encoding = &attribute->encoding;
    Reducer found[] = {reducer_empty(REDUCE_MIN),
                       reducer_empty(REDUCE_MAX),
                       {REDUCE_OR, .word = encoding->type != VALUE_DATETIME}};
    for (uint64_t place = 0; place < column->count; place++) {
        int64_t integer = stored_integer(column, place);
        found[0].word = SMALLER(found[0].word, sort_key_of_integer(integer));
        found[1].word = LARGER(found[1].word, sort_key_of_integer(integer));
        found[2].word |= integer % MILLISECONDS_PER_SECOND != 0;
    }
    TRY(cluster_reduce(attribute->access->context, found, LENGTH(found)));
    encoding->step = found[2].word ? 1 : MILLISECONDS_PER_SECOND;
    encoding->bias = (found[0].word ^ SIGN_BIT) - encoding->step;
    encoding->most = (found[1].word - found[0].word) / encoding->step + 1;
    attribute->coded = encoding->most != NO_CODE;
    return true;
}

/* Makes the dictionary of an attribute from distinct texts. `*codes` gets the code of each. */
static bool sort_texts(Attribute *attribute, Arena *scratch, const Dictionary *texts,
                       uint32_t **codes) {
    TRY(encoding_set_dictionary(&attribute->encoding, attribute->arena, scratch, texts->keys.items,
                                texts->keys.count, codes));
    attribute->coded = true;
    return true;
}

/* Adds the texts of all other ranks. */
static bool share_texts(Arena *scratch, Dictionary *texts) {
    const Context *context = arena_context(scratch);
    Buffer mine = {scratch};
    Text *all;
    VECTOR_EACH(text, &texts->keys) {
        TRY(context->ranks == 1 || buffer_add_sized(&mine, *text));
    }
    TRY(cluster_gather_all(scratch, buffer_text(&mine), &all));
    for (int rank = 0; rank < context->ranks; rank++) {
        uint32_t ordinal;
        for (Text text; rank != context->rank && text_take_sized(&all[rank], &text);) {
            TRY(dictionary_intern(texts, text, &ordinal));
        }
    }
    return true;
}

static bool encode_texts(Attribute *attribute, Arena *scratch) {
    Context *context = attribute->access->context;
    const Column *column = attribute->stored;
    size_t room = context->budget.limit / SHARE_OF_MEMORY;
    Dictionary texts = {{scratch}};
    uint32_t *codes;
    Reducer sizes[] = {{REDUCE_SUM}, {REDUCE_SUM}, {REDUCE_MIN, .word = room}};
    TRY(ALLOCATE(attribute->arena, attribute->entries, column->count));
    for (uint64_t place = 0;
         place < column->count && sizes[0].word <= attribute->most_texts && sizes[1].word <= room;
         place++) {
        Text text = column_bytes(column, place);
        TRY((place % ROWS_AT_ONCE || cancellation_poll(context)) &&
            dictionary_intern(&texts, text, &attribute->entries[place]));
        sizes[1].word += texts.keys.count > sizes[0].word ? 2 * text.length + BYTES_PER_TEXT : 0;
        sizes[0].word = texts.keys.count;
    }
    TRY(cluster_reduce(context, sizes, LENGTH(sizes)));
    if (sizes[0].word > attribute->most_texts || sizes[1].word > sizes[2].word) {
        attribute->deferred = attribute->most_texts < MOST_TEXTS;
        arena_release(attribute->entries);
        attribute->entries = NULL;
        return true;
    }

    TRY(share_texts(scratch, &texts) && sort_texts(attribute, scratch, &texts, &codes));
    for (uint64_t place = 0; place < column->count; place++) {
        attribute->entries[place] = codes[attribute->entries[place]];
    }
    return true;
}

static bool encode_labels(Attribute *attribute, Arena *scratch) {
    const Elements *elements = access_elements(attribute->access, attribute->kind);
    Dictionary names = {{scratch}};
    uint32_t *codes;
    TRY(ALLOCATE(attribute->arena, attribute->entries, elements->n_labels));
    for (size_t i = 0; i < elements->n_labels; i++) {
        TRY(dictionary_intern(&names, text_of(elements->labels[i]->name), &attribute->entries[i]));
    }

    TRY(sort_texts(attribute, scratch, &names, &codes));
    for (size_t i = 0; i < elements->n_labels; i++) {
        attribute->entries[i] = codes[attribute->entries[i]];
    }
    return true;
}

static bool load(Attribute *attribute, Arena *scratch) {
    static const Column EMPTY;
    Access *access = attribute->access;
    Wanted wanted = {.ids = attribute->source == ATTRIBUTE_ID};
    TRY(wanted.ids || wanted_add_key(scratch, &wanted, attribute->key));
    TRY(projection_load(access->projection, attribute->kind, &wanted));
    const Column *column = projection_column(access->projection, attribute->kind,
                                             wanted.ids ? FACET_ID : FACET_VALUES, attribute->key);
    attribute->stored = column ? column : &EMPTY;
    return true;
}

static bool encode_stored(Attribute *attribute, Arena *scratch) {
    TRY(load(attribute, scratch));
    const Column *column = attribute->stored;
    Reducer kinds[] = {{REDUCE_OR, .word = (uint64_t)(column->count > 0) << column->type},
                       {REDUCE_OR, .word = (uint64_t)(column->count > 0) << column->variant}};
    TRY(cluster_reduce(attribute->access->context, kinds, LENGTH(kinds)));
    if (__builtin_popcountll(kinds[0].word) != 1 || __builtin_popcountll(kinds[1].word) != 1) {
        return true;
    }

    Encoding *encoding = &attribute->encoding;
    *encoding = (Encoding){(uint8_t)__builtin_ctzll(kinds[0].word),
                           (uint8_t)__builtin_ctzll(kinds[1].word)};
    if (encoding_is_real(encoding)) {
        *encoding = encoding_of_reals(encoding->type);
        attribute->coded = true;
        return true;
    }
    bool integral = encoding_is_integer(encoding) || encoding->type == VALUE_BOOL ||
                    encoding->type == VALUE_DATETIME;
    return integral ? encode_integers(attribute)
                    : encoding->type != VALUE_STRING || encode_texts(attribute, scratch);
}

static bool encode(Attribute *attribute) {
    Context *context = attribute->access->context;
    Arena *scratch;
    if (attribute->source == ATTRIBUTE_REFERENCE) {
        attribute->encoding =
            (Encoding){VALUE_LONG, .step = 1, .bias = UINT64_MAX, .most = UINT32_MAX};
        attribute->coded = true;
        return true;
    }
    if (attribute->source == ATTRIBUTE_TAIL) {
        TRY(attribute->vertex_ids =
                attribute_open(attribute->access, KIND_VERTEX, ATTRIBUTE_ID, ""));
        attribute->encoding = attribute->vertex_ids->encoding;
        attribute->coded = attribute->vertex_ids->coded;
        return true;
    }

    Phase phase = meter_enter(context, PHASE_PROJECT);
    TRY((scratch = arena_child(attribute->arena)) &&
        (attribute->source == ATTRIBUTE_LABEL ? encode_labels : encode_stored)(attribute, scratch));
    arena_close(scratch);
    meter_enter(context, phase);
    return true;
}

static bool encode_if_deferred(Attribute *attribute) {
    bool deferred = attribute->deferred;
    attribute->deferred = false;
    attribute->most_texts = MOST_TEXTS;
    return !deferred || encode(attribute);
}

static Attribute *open_attribute(Access *access, ElementKind kind, AttributeSource source,
                                 const char *key, size_t most_texts) {
    Arena *arena = access->value_arena;
    Attribute *attribute;
    VECTOR_EACH(known, &access->attributes) {
        if ((*known)->kind == kind && (*known)->source == source &&
            strcmp((*known)->key, key) == 0) {
            return encode_if_deferred(*known) ? *known : NULL;
        }
    }
    if (!ALLOCATE(arena, attribute, 1)) {
        return NULL;
    }
    *attribute = (Attribute){
        arena, access, kind, source, arena_copy(arena, text_of(key)), .most_texts = most_texts};
    return attribute->key && encode(attribute) && VECTOR_PUSH(arena, &access->attributes, attribute)
               ? attribute
               : NULL;
}

Attribute *attribute_open(Access *access, ElementKind kind, AttributeSource source,
                          const char *key) {
    return open_attribute(access, kind, source, key, MOST_TEXTS);
}

Attribute *attribute_open_cheaply(Access *access, ElementKind kind, AttributeSource source,
                                  const char *key) {
    return open_attribute(access, kind, source, key, FEW_TEXTS);
}

typedef struct Testing {
    const Attribute *attribute;
    StoredTest *test;
    const void *closure;
} Testing;

static bool test_places(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const Testing *testing = job;
    const Column *column = testing->attribute->stored;
    Arena *scratch;
    TRY(scratch = arena_child(testing->attribute->arena));
    for (size_t place = begin; place < end; place++) {
        Value stored =
            column->type == COLUMN_GENERAL ? ABSENT_VALUE : column_plain_value(column, place);
        bool passes;
        TRY(column->type != COLUMN_GENERAL ||
            value_decode(&(Cursor){scratch, column_bytes(column, place)}, &stored));
        TRY(cancellation_poll_row(arena_context(scratch), place, stored) &&
            testing->test(testing->closure, scratch, stored, &passes));
        testing->attribute->entries[place] = passes;
    }
    arena_close(scratch);
    return true;
}

Attribute *attribute_open_test(Arena *arena, const Attribute *property, StoredTest *test,
                               const void *closure) {
    Attribute *attribute;
    if (!ALLOCATE(arena, attribute, 1)) {
        return NULL;
    }
    *attribute = (Attribute){arena,
                             property->access,
                             property->kind,
                             ATTRIBUTE_TEST,
                             property->key,
                             true,
                             {VALUE_BOOL, .step = 1, .most = 1},
                             .stored = property->stored};
    return ALLOCATE(arena, attribute->entries, property->stored->count) &&
                   threads_run_ranges(arena_context(arena), property->stored->count, ROWS_AT_ONCE,
                                      test_places, &(Testing){attribute, test, closure})
               ? attribute
               : NULL;
}

Code attribute_code(const Attribute *attribute, uint64_t row, VertexIndex tail) {
    const Projection *projection = attribute->access->projection;
    const Column *column = attribute->stored;
    const Encoding *encoding = &attribute->encoding;
    if (attribute->source == ATTRIBUTE_REFERENCE) {
        return row - (attribute->kind == KIND_EDGE ? projection->sides[SIDE_OUT].starts[tail] : 0) +
               1;
    }
    if (attribute->source == ATTRIBUTE_TAIL) {
        return attribute_code(attribute->vertex_ids, tail, 0);
    }
    if (attribute->source == ATTRIBUTE_LABEL) {
        return attribute->entries[labelling_get(attribute->kind == KIND_VERTEX
                                                    ? &projection->vertex_labels
                                                    : &projection->sides[SIDE_OUT].labels,
                                                row)];
    }
    if (!column_has(column, row)) {
        return NO_CODE;
    }

    uint64_t place = column_place(column, row);
    if (attribute->entries) {
        return attribute->entries[place];
    }
    if (encoding_is_real(encoding)) {
        return code_of_real(column_plain_value(column, place).real);
    }
    uint64_t offset = (uint64_t)stored_integer(column, place) - (encoding->bias + encoding->step);
    return (encoding->step == 1 ? offset : offset / MILLISECONDS_PER_SECOND) + 1;
}
