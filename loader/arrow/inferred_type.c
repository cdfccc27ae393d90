#include "loader/arrow/inferred_type.h"

#include "base/number.h"
#include "loader/arrow/records.h"

enum {
    DEEPEST = 16 /* What nests further is JSON. Arrow's readers refuse more than 64 levels. */
};

/* The types that have no TypeMeasure. */
#define UNMEASURED_TYPES                                                       \
    (VALUE_BIT(VALUE_ABSENT) | VALUE_BIT(VALUE_NULL) | VALUE_BIT(VALUE_BOOL) | \
     VALUE_BIT(VALUE_FLOAT) | VALUE_BIT(VALUE_DOUBLE) | VALUE_BIT(VALUE_STRING))

typedef struct Inference {
    Arena *arena;
    Arena *scratch;
} Inference;

static InferredType *ensure(Arena *arena, InferredType **type) {
    return *type ? *type : ALLOCATE_ZEROED(arena, *type, 1);
}

static void measure(InferredType *type, TypeMeasure which, uint64_t amount) {
    type->most[which] = LARGER(type->most[which], amount);
}

static uint64_t magnitude(int64_t integer) {
    return integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
}

static void measure_big_number(InferredType *type, Value number) {
    mpz_t digits;
    mpz_t power;
    mpz_inits(digits, power, NULL);
    int64_t scale = number_to_scaled(number, digits);

    /* GMP's count may be one too many. */
    int64_t count = (int64_t)mpz_sizeinbase(digits, 10);
    mpz_ui_pow_ui(power, 10, (unsigned long)count - 1);
    count -= mpz_cmpabs(digits, power) < 0;
    mpz_clears(digits, power, NULL);
    measure(type, MEASURE_DIGITS, (uint64_t)LARGER(count - scale, 0));
    measure(type, MEASURE_SCALE, (uint64_t)LARGER(scale, 0));
}

static void measure_datetime(InferredType *type, Value datetime) {
    measure(type, MEASURE_DETAIL, record_date_detail(datetime));
    measure(type, MEASURE_SECONDS, magnitude(datetime.integer));
    measure(type, MEASURE_NANOSECONDS, datetime.length % 1000);
    measure(type, MEASURE_EAST, (uint64_t)(OFFSET_BIAS + (int64_t)datetime.offset));
    measure(type, MEASURE_WEST, (uint64_t)(OFFSET_BIAS - (int64_t)datetime.offset));
}

static bool merge_as_data(Arena *arena, InferredType *type, const InferredField *field) {
    type->key->types |= VALUE_BIT(field->key.type);
    return inferred_merge(arena, type->value, field->type);
}

bool inferred_drop_fields(Arena *arena, InferredType *type) {
    TRY(ensure(arena, &type->key) && ensure(arena, &type->value));
    VECTOR_EACH(field, &type->fields) {
        TRY(merge_as_data(arena, type, field));
    }
    type->fields.count = 0;
    return true;
}

/* Finds or adds the field of a key. `*field` is NULL if keys are not fields, as this key may
 * cause. */
static bool find_field(Arena *arena, InferredType *type, Value key, size_t place,
                       InferredField **field) {
    uint32_t index = (uint32_t)place;
    *field = NULL;
    if (type->key) {
        return true;
    }
    if (place >= type->fields.count || !record_same_key(type->fields.items[place].key, key)) {
        type->keys.table.arena = arena;
        TRY(!record_is_key(key) || value_set_intern(&type->keys, key, &index));
        if (!record_is_key(key) || index == MOST_RECORD_KEYS) {
            return inferred_drop_fields(arena, type);
        }
    }
    if (index == type->fields.count) {
        InferredField added = {type->keys.values.items[index]};
        TRY(ensure(arena, &added.type) && VECTOR_PUSH(arena, &type->fields, added));
    }
    *field = &type->fields.items[index];
    (*field)->place = LARGER((*field)->place, place);
    return true;
}

InferredType *inferred_add_key(Arena *arena, InferredType *type, Value key, size_t place,
                               size_t uses) {
    InferredField *field;
    if (!find_field(arena, type, key, place, &field)) {
        return NULL;
    }
    if (!field) {
        type->key->types |= VALUE_BIT(key.type);
        return type->value;
    }
    field->uses += uses;
    return field->type;
}

void inferred_add_records(InferredType *type, ValueType record_type, size_t count) {
    type->types |= VALUE_BIT(record_type);
    type->maps += count;
}

static bool add_value(const Inference *inference, InferredType *type, Value value, int depth);

static bool add_collection(const Inference *inference, InferredType *type, Value value, int depth) {
    Arena *arena = inference->arena;
    TRY(record_simplify(inference->scratch, &value));
    if (value.type == VALUE_LIST) {
        TRY(ensure(arena, &type->item));
        for (size_t i = 0; i < value.length; i++) {
            TRY(add_value(inference, type->item, value.items[i], depth));
        }
        return true;
    }
    type->maps++;
    type->empty_maps += value.length == 0;
    for (size_t i = 0; i < value.length; i += 2) {
        InferredType *part;
        TRY((part = inferred_add_key(arena, type, value.items[i], i / 2, 1)) &&
            add_value(inference, part, value.items[i + 1], depth) &&
            (!type->key || add_value(inference, type->key, value.items[i], depth)));
    }
    return true;
}

static bool add_value(const Inference *inference, InferredType *type, Value value, int depth) {
    type->types |= VALUE_BIT(value.type);
    if (value_is_integer(value)) {
        measure(type, MEASURE_INTEGER, magnitude(value.integer));
    } else if (value.type == VALUE_DATETIME) {
        measure_datetime(type, value);
    } else if (value.type == VALUE_BIGINT || value.type == VALUE_BIGDECIMAL) {
        measure_big_number(type, value);
    } else if (value.type >= VALUE_LIST && depth < DEEPEST) {
        return add_collection(inference, type, value, depth + 1);
    } else if (value.type >= VALUE_LIST) {
        type->types |= VALUE_BIT(VALUE_OPAQUE);
    }
    return true;
}

uint32_t inferred_types_of(const Value *values, size_t count) {
    uint32_t types = 0;
    for (size_t i = 0; i < count; i++) {
        types |= VALUE_BIT(values[i].type);
    }
    return types;
}

bool inferred_add(Arena *arena, Arena *scratch, InferredType *type, const Value *values,
                  size_t count, uint32_t types, int depth) {
    type->types |= types & ~VALUE_BIT(VALUE_ABSENT);
    if (types == VALUE_BIT(VALUE_LONG) || types == VALUE_BIT(VALUE_INT)) {
        uint64_t most = 0;
        for (size_t i = 0; i < count; i++) {
            most = LARGER(most, magnitude(values[i].integer));
        }
        measure(type, MEASURE_INTEGER, most);
        return true;
    }
    for (size_t i = 0; (types & ~UNMEASURED_TYPES) && i < count; i++) {
        TRY(add_value(&(Inference){arena, scratch}, type, values[i], depth));
    }
    return true;
}

static bool merge_part(Arena *arena, InferredType **part, const InferredType *other) {
    return !other || (ensure(arena, part) && inferred_merge(arena, *part, other));
}

bool inferred_merge(Arena *arena, InferredType *type, const InferredType *other) {
    type->types |= other->types;
    type->maps += other->maps;
    type->empty_maps += other->empty_maps;
    for (TypeMeasure which = 0; which < MEASURES; which++) {
        measure(type, which, other->most[which]);
    }
    TRY(!other->key || inferred_drop_fields(arena, type));
    VECTOR_EACH(field, &other->fields) {
        InferredType *part;
        TRY((part = inferred_add_key(arena, type, field->key, field->place, field->uses)) &&
            inferred_merge(arena, part, field->type));
    }
    return merge_part(arena, &type->item, other->item) &&
           merge_part(arena, &type->key, other->key) &&
           merge_part(arena, &type->value, other->value);
}

/* The ranks run one program, so a struct is sent as it lies. Of its pointers only whether they are
 * null is read. */
bool inferred_encode(Buffer *buffer, const InferredType *type) {
    TRY(buffer_append(buffer, type, sizeof *type));
    VECTOR_EACH(field, &type->fields) {
        TRY(buffer_append(buffer, field, sizeof *field) && value_encode(buffer, field->key) &&
            inferred_encode(buffer, field->type));
    }
    return (!type->item || inferred_encode(buffer, type->item)) &&
           (!type->key ||
            (inferred_encode(buffer, type->key) && inferred_encode(buffer, type->value)));
}

static bool decode_part(Cursor *cursor, InferredType **part) {
    return !*part || (ALLOCATE(cursor->arena, *part, 1) && inferred_decode(cursor, *part));
}

bool inferred_decode(Cursor *cursor, InferredType *type) {
    TRY(cursor_read(cursor, type, sizeof *type) &&
        ALLOCATE(cursor->arena, type->fields.items, type->fields.count));
    VECTOR_EACH(field, &type->fields) {
        TRY(cursor_read(cursor, field, sizeof *field) && value_decode(cursor, &field->key) &&
            decode_part(cursor, &field->type));
    }
    return decode_part(cursor, &type->item) && decode_part(cursor, &type->key) &&
           decode_part(cursor, &type->value);
}
