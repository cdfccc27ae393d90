#include "loader/arrow/arrays.h"

#include "base/bitmap.h"
#include "base/number.h"
#include "loader/arrow/records.h"
#include "loader/writers/display.h"
#include "loader/writers/json_value.h"

#include <math.h>

enum {
    UUID_BYTES = 16
};

/* An array in the making. */
typedef struct ArrayJob {
    ArrowOwner *owner;
    Arena *scratch;
    const InferredType *type;
    const Value *values;
    size_t count;
    struct ArrowArray *array;
} ArrayJob;

static bool check_offset(const ArrayJob *job, size_t offset) {
    return offset <= INT32_MAX ||
           fail(arena_context(job->scratch), ERROR_LIMIT,
                "a value is too large for Arrow, with 2^31 bytes or items; unfold() it");
}

static bool begin_array(const ArrayJob *job, size_t buffers, size_t children) {
    uint64_t *validity;
    TRY(owner_add_array(job->owner, job->count, buffers, children, job->array));
    job->array->null_count = (int64_t)flat_count_missing(job->values, job->count);
    if (buffers && job->array->null_count) {
        TRY(job->array->buffers[0] =
                ALLOCATE(job->owner->arena, validity, bitmap_words(job->count)));
        flat_fill_validity(job->values, job->count, validity);
    }
    return true;
}

/* Begins an array of values that all take `width` bytes, and returns those, zeroed. */
static void *begin_fixed(const ArrayJob *job, size_t width) {
    void *data = begin_array(job, 2, 0) ? arena_zeroed(job->owner->arena, job->count, width) : NULL;
    if (data) {
        job->array->buffers[1] = data;
    }
    return data;
}

static int32_t *begin_offsets(const ArrayJob *job, size_t buffers, size_t children) {
    int32_t *offsets;
    if (!begin_array(job, buffers, children) ||
        !ALLOCATE_ZEROED(job->owner->arena, offsets, job->count + 1)) {
        return NULL;
    }
    job->array->buffers[1] = offsets;
    return offsets;
}

static bool name_tokens(ArrayJob *job) {
    Value *named;
    TRY(ALLOCATE(job->scratch, named, job->count));
    for (size_t i = 0; i < job->count; i++) {
        Value value = job->values[i];
        named[i] = value.type == VALUE_TOKEN
                       ? value_of_text(VALUE_STRING, display_token_name(value))
                       : value;
    }
    job->values = named;
    return true;
}

static bool build_flat(ArrayJob *job) {
    ValueType type = job->type->flat;
    FlatBuffers buffers = {0};
    TRY(!(job->type->types & VALUE_BIT(VALUE_TOKEN)) || name_tokens(job));
    size_t size = flat_size(type, job->values, job->count);
    TRY(type == VALUE_STRING
            ? check_offset(job, size) && (buffers.offsets = begin_offsets(job, 3, 0))
            : begin_array(job, 2, 0));
    TRY(buffers.data = arena_allocate(job->owner->arena, size, 1));
    job->array->buffers[job->array->n_buffers - 1] = buffers.data;
    flat_fill(type, job->values, job->count, buffers);
    return true;
}

static bool build_days(const ArrayJob *job) {
    int32_t *data;
    TRY(data = begin_fixed(job, sizeof *data));
    for (size_t i = 0; i < job->count; i++) {
        Value value = job->values[i];
        data[i] = flat_is_missing(value) ? 0 : (int32_t)(value.integer / SECONDS_OF_DAY);
    }
    return true;
}

static bool build_nanoseconds(const ArrayJob *job) {
    int64_t *data;
    TRY(data = begin_fixed(job, sizeof *data));
    for (size_t i = 0; i < job->count; i++) {
        Value value = job->values[i];
        data[i] = flat_is_missing(value) ? 0 : value.integer * 1000000000 + value.length;
    }
    return true;
}

/* Rust's readers want a decimal aligned to 16 bytes, which an arena does not promise. */
static bool build_decimals(const ArrayJob *job, size_t width) {
    char *data;
    TRY(begin_array(job, 2, 0) && (data = arena_zeroed(job->owner->arena, job->count + 1, width)));
    job->array->buffers[1] = data += -(uintptr_t)data % 16;
    mpz_t digits;
    mpz_t power;
    mpz_inits(digits, power, NULL);
    for (size_t i = 0; i < job->count; i++) {
        if (!flat_is_missing(job->values[i])) {
            int64_t scale = number_to_scaled(job->values[i], digits);
            mpz_ui_pow_ui(power, 10, job->type->most[MEASURE_SCALE] - (uint64_t)scale);
            mpz_mul(digits, digits, power);
            mpz_fdiv_r_2exp(digits, digits, 8 * width); /* Two's complement. */
            mpz_export(data + i * width, NULL, -1, 1, 0, 0, digits);
        }
    }
    mpz_clears(digits, power, NULL);
    return true;
}

static bool build_uuids(const ArrayJob *job) {
    uint8_t *data;
    TRY(data = begin_fixed(job, UUID_BYTES));
    for (size_t i = 0; i < job->count; i++) {
        Value value = job->values[i];
        for (size_t at = 0, half = 0; !flat_is_missing(value) && at < value.length; at++) {
            char digit = value.text[at];
            if (digit != '-') {
                uint8_t *byte = &data[i * UUID_BYTES + half++ / 2];
                *byte = (uint8_t)(*byte << 4 | (digit <= '9' ? digit - '0' : digit - 'a' + 10));
            }
        }
    }
    return true;
}

/* Whether plain JSON would write the value, or a part of it, as a string though it is not one. */
static bool needs_graphson(Value value) {
    bool has_keys = value.type == VALUE_MAP || value.type == VALUE_ENTRY;
    for (size_t i = value_is_element(value); value_has_items(value) && i < value.length; i++) {
        if (needs_graphson(value.items[i]) ||
            (has_keys && i % 2 == 0 && !record_is_key(value.items[i]))) {
            return true;
        }
    }
    return value.type == VALUE_DATETIME || value.type == VALUE_UUID ||
           (value_is_real(value) && !isfinite(value.real));
}

/* The key of a map is never missing, so a null one is written out. */
static bool build_json(const ArrayJob *job, bool are_keys) {
    Buffer text = {job->owner->arena};
    int32_t *offsets;
    TRY((offsets = begin_offsets(job, 3, 0)) && buffer_reserve(&text, 1));
    for (size_t i = 0; i < job->count; i++) {
        Value value = job->values[i];
        JsonDialect dialect = job->type->form == FORM_GRAPHSON ? JSON_GRAPHSON_STORED
                              : needs_graphson(value)          ? JSON_GRAPHSON
                                                               : JSON_PLAIN;
        TRY((flat_is_missing(value) && !are_keys) ||
            (json_add_value(&text, value, dialect) && check_offset(job, text.count)));
        offsets[i + 1] = (int32_t)text.count;
    }
    job->array->buffers[2] = text.items;
    if (are_keys) {
        job->array->null_count = 0;
        job->array->buffers[0] = NULL;
    }
    return true;
}

/* Fills in the offsets, and concatenates the items of all lists. If `values` is given the wholes
 * are maps, and `items` gets their keys. */
static bool gather_items(const ArrayJob *job, Values *items, Values *values) {
    int32_t *offsets;
    TRY(offsets = begin_offsets(job, 2, 1));
    for (size_t i = 0; i < job->count; i++) {
        Value whole = job->values[i];
        TRY(record_simplify(job->scratch, &whole));
        for (size_t k = 0; !flat_is_missing(whole) && k < whole.length; k++) {
            Values *side = values && k % 2 ? values : items;
            TRY(VECTOR_PUSH(job->scratch, side, whole.items[k]));
        }
        TRY(check_offset(job, items->count));
        offsets[i + 1] = (int32_t)items->count;
    }
    return true;
}

static bool build_list(const ArrayJob *job) {
    Values items = {0};
    return gather_items(job, &items, NULL) &&
           array_of_values(job->owner, job->scratch, job->type->item, items.items, items.count,
                           job->array->children[0]);
}

static bool build(ArrayJob job, bool are_keys);

static bool build_map(const ArrayJob *job) {
    Values keys = {0};
    Values values = {0};
    TRY(gather_items(job, &keys, &values));
    struct ArrowArray *entries = job->array->children[0];
    return owner_add_array(job->owner, keys.count, 1, 2, entries) &&
           build((ArrayJob){job->owner, job->scratch, job->type->key, keys.items, keys.count,
                            entries->children[0]},
                 true) &&
           array_of_values(job->owner, job->scratch, job->type->value, values.items, values.count,
                           entries->children[1]);
}

bool array_split_fields(Arena *arena, const InferredType *type, const Value *values, size_t count,
                        Value **parts) {
    size_t fields = type->fields.count;
    TRY(ALLOCATE_ZEROED(arena, *parts, fields * count));
    for (size_t row = 0; row < count; row++) {
        Value map = values[row];
        TRY(record_simplify(arena, &map));
        for (size_t i = 0, field = 0; map.type == VALUE_MAP && i < map.length; i += 2) {
            while (!record_same_key(type->fields.items[field].key, map.items[i])) {
                field = (field + 1) % fields;
            }
            (*parts)[field * count + row] = map.items[i + 1];
        }
    }
    return true;
}

static bool build_struct(const ArrayJob *job) {
    const InferredFields *fields = &job->type->fields;
    Value *parts;
    TRY(begin_array(job, 1, fields->count) &&
        array_split_fields(job->scratch, job->type, job->values, job->count, &parts));
    for (size_t i = 0; i < fields->count; i++) {
        TRY(array_of_values(job->owner, job->scratch, fields->items[i].type, parts + i * job->count,
                            job->count, job->array->children[i]));
    }
    return true;
}

static bool build(ArrayJob job, bool are_keys) {
    switch (job.type->form) {
    case FORM_NULL:
        return begin_array(&job, 0, 0);
    case FORM_FLAT:
        return build_flat(&job);
    case FORM_DAYS:
        return build_days(&job);
    case FORM_NANOSECONDS:
        return build_nanoseconds(&job);
    case FORM_DECIMAL_128:
        return build_decimals(&job, 16);
    case FORM_DECIMAL_256:
        return build_decimals(&job, 32);
    case FORM_UUID:
        return build_uuids(&job);
    case FORM_LIST:
        return build_list(&job);
    case FORM_STRUCT:
        return build_struct(&job);
    case FORM_MAP:
        return build_map(&job);
    default:
        return build_json(&job, are_keys);
    }
}

bool array_of_values(ArrowOwner *owner, Arena *scratch, const InferredType *type,
                     const Value *values, size_t count, struct ArrowArray *array) {
    return build((ArrayJob){owner, scratch, type, values, count, array}, false);
}

bool array_of_buffers(ArrowOwner *owner, FlatBuffers buffers, size_t count, size_t missing,
                      struct ArrowArray *array) {
    TRY(owner_add_array(owner, count, buffers.offsets ? 3 : 2, 0, array));
    array->null_count = (int64_t)missing;
    array->buffers[0] = buffers.validity;
    array->buffers[1] = buffers.offsets;
    array->buffers[array->n_buffers - 1] = buffers.data;
    return true;
}
