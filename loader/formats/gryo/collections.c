/* Lists, sets, maps and arrays. */
#include "base/compare.h"
#include "loader/formats/gryo/kryo.h"

enum {
    FEW_MEMBERS = 8 /* So few members are compared pairwise, and not hashed. */
};

/* Java tells apart some values that are the same here, such as a character and its string. */
static bool check_distinct(Kryo *kryo, Value whole) {
    size_t step = whole.type == VALUE_MAP ? 2 : 1;
    bool repeats = false;
    ValueSet seen = {{kryo->arena}};
    for (size_t i = 0; !repeats && i < whole.length; i += step) {
        uint32_t ordinal = (uint32_t)(i / step);
        TRY(whole.length <= FEW_MEMBERS * step ||
            value_set_intern(&seen, whole.items[i], &ordinal));
        for (size_t other = 0; whole.length <= FEW_MEMBERS * step && other < i; other += step) {
            repeats |= value_same(whole.items[other], whole.items[i]);
        }
        repeats |= ordinal != i / step;
    }
    hash_table_release(&seen.table);
    return !repeats || kryo_refuse(kryo, "a %s has the same %s twice", value_type_name(whole.type),
                                   step == 2 ? "key" : "member");
}

/* The outermost map is a vertex's index of properties by id, which gryo.c checks as it uses it. */
static bool read_members(Kryo *kryo, ValueType type, uint64_t count, Value *value) {
    bool is_index = type == VALUE_MAP && kryo->depth == 1;
    Values items = {0};
    TRY(kryo_check_count(kryo, count));
    count *= type == VALUE_MAP ? 2 : 1;
    TRY(VECTOR_RESERVE(kryo->arena, &items, SMALLER(count, 2 * FEW_MEMBERS)));
    for (size_t i = 0; i < count; i++) {
        Value item;
        TRY((is_index ? kryo_read_id : kryo_read_any)(kryo, &item) &&
            VECTOR_PUSH(kryo->arena, &items, item));
    }
    *value = value_of_items(type, items.items, items.count);
    return type == VALUE_LIST || is_index || check_distinct(kryo, *value);
}

static bool read_counted(Kryo *kryo, const KryoClass *class, Value *value) {
    uint64_t count;
    return kryo_take_varint(kryo, &count) && read_members(kryo, class->type, count, value);
}

static bool read_sorted(Kryo *kryo, const KryoClass *class, Value *value) {
    Value comparator;
    return kryo_read_any(kryo, &comparator) && read_counted(kryo, class, value);
}

static bool read_empty(Kryo *kryo, const KryoClass *class, Value *value) {
    return read_members(kryo, class->type, 0, value);
}

static bool read_singleton(Kryo *kryo, const KryoClass *class, Value *value) {
    return read_members(kryo, class->type, 1, value);
}

static bool read_copy(Kryo *kryo, const KryoClass *class, Value *value) {
    return kryo_read(kryo, class->type == VALUE_MAP ? KRYO_LINKED_HASH_MAP : KRYO_ARRAY_LIST,
                     value);
}

static bool read_object_array(Kryo *kryo, const KryoClass *class, Value *value) {
    uint64_t mark;
    return kryo_take_varint(kryo, &mark) && read_members(kryo, class->type, mark - 1, value);
}

/* The class's variant is the number of its items' class. */
static bool read_typed_array(Kryo *kryo, const KryoClass *class, Value *value) {
    uint64_t count;
    Value *items;
    TRY(kryo_take_varint(kryo, &count) && kryo_check_count(kryo, --count) &&
        ALLOCATE(kryo->arena, items, count));
    for (size_t i = 0; i < count; i++) {
        TRY(kryo_read_or_null(kryo, class->variant, &items[i]));
    }
    *value = value_of_items(VALUE_LIST, items, count);
    return true;
}

const KryoClass KRYO_COLLECTIONS[] = {
    {KRYO_HASH_MAP, "java.util.HashMap", read_counted, VALUE_MAP},
    {KRYO_ARRAY_LIST, "java.util.ArrayList", read_counted, VALUE_LIST},
    {23, "java.util.Collections$SingletonMap", read_singleton, VALUE_MAP},
    {24, "java.util.Collections$SingletonList", read_singleton, VALUE_LIST},
    {27, "[S", read_typed_array, VALUE_LIST, KRYO_SHORT},
    {28, "[I", read_typed_array, VALUE_LIST, KRYO_INT},
    {29, "[J", read_typed_array, VALUE_LIST, KRYO_LONG},
    {30, "[F", read_typed_array, VALUE_LIST, KRYO_FLOAT},
    {31, "[D", read_typed_array, VALUE_LIST, KRYO_DOUBLE},
    {32, "[Ljava.lang.String;", read_typed_array, VALUE_LIST, KRYO_STRING},
    {33, "[Ljava.lang.Object;", read_object_array, VALUE_LIST},
    {45, "java.util.TreeMap", read_sorted, VALUE_MAP},
    {KRYO_LINKED_HASH_MAP, "java.util.LinkedHashMap", read_counted, VALUE_MAP},
    {50, "java.util.TreeSet", read_sorted, VALUE_SET},
    {51, "java.util.Collections$EmptyList", read_empty, VALUE_LIST},
    {52, "java.util.Collections$EmptyMap", read_empty, VALUE_MAP},
    {53, "java.util.Collections$EmptySet", read_empty, VALUE_SET},
    {54, "java.util.Collections$SingletonSet", read_singleton, VALUE_SET},
    {62, "java.util.HashSet", read_counted, VALUE_SET},
    {71, "java.util.LinkedHashSet", read_counted, VALUE_SET},
    {116, "java.util.LinkedList", read_counted, VALUE_LIST},
    {134, "java.util.Arrays$ArrayList", read_copy, VALUE_LIST},
    /* The numbers in Gryo 1 and in Gryo 3. Neither means a storable class in the other version. */
    {168, "java.util.concurrent.ConcurrentHashMap", read_counted, VALUE_MAP},
    {170, "java.util.concurrent.ConcurrentHashMap", read_counted, VALUE_MAP},
    {181, "java.util.Stack", read_counted, VALUE_LIST},
    {185, "java.util.Collections$SynchronizedMap", read_copy, VALUE_MAP},
    {0},
};
