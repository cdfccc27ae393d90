#include "base/compare.h"

#include "base/number.h"
#include "base/sort.h"

#include <stdlib.h>

enum {
    FEW_ITEMS = 16
};

static bool is_unordered(Value value) {
    return value.type == VALUE_SET || value.type == VALUE_MAP || value.type == VALUE_BAG ||
           value.type == VALUE_TREE;
}

/* How many items make one member of an unordered collection. */
static size_t member_size(Value collection) {
    return collection.type == VALUE_SET ? 1 : 2;
}

/* The items that decide equality: a path's labels do not, nor does a property's element. */
static size_t deciding_step(Value value) {
    return value.type == VALUE_PATH ? 2 : 1;
}

static size_t deciding_length(Value value) {
    return value.type == VALUE_PROPERTY ? PROPERTY_ELEMENT : value.length;
}

static int order_references(Value a, Value b) {
    a = value_reference(a);
    b = value_reference(b);
    return a.word != b.word ? COMPARE(a.word, b.word) : COMPARE(a.length, b.length);
}

typedef bool Equality(Value a, Value b);

static bool members_match(const Value *a, const Value *b, size_t size, Equality *equal) {
    return equal(a[0], b[0]) && (size == 1 || equal(a[1], b[1]));
}

static int order_members(const void *collection, uint32_t a, uint32_t b) {
    const Value *items = ((const Value *)collection)->items;
    size_t size = member_size(*(const Value *)collection);
    int order = value_order(items[a * size], items[b * size]);
    return order || size == 1 ? order : value_order(items[a * size + 1], items[b * size + 1]);
}

/* The members of an unordered collection, sorted. Comparisons cannot fail and have no arena, so
 * this takes memory outside the budget: four bytes a member. */
typedef struct SortedMembers {
    uint32_t few[FEW_ITEMS];
    uint32_t *members;
    size_t count;
} SortedMembers;

static void sorted_open(SortedMembers *sorted, const Value *collection) {
    sorted->count = collection->length / member_size(*collection);
    sorted->members =
        sorted->count <= FEW_ITEMS ? sorted->few : malloc(sorted->count * sizeof(uint32_t));
    if (!sorted->members) {
        abort();
    }
    for (size_t i = 0; i < sorted->count; i++) {
        sorted->members[i] = (uint32_t)i;
    }
    sort_indexes(sorted->members, sorted->count, order_members, collection);
}

static void sorted_close(SortedMembers *sorted) {
    if (sorted->members != sorted->few) {
        free(sorted->members);
    }
}

typedef int Ordering(Value a, Value b);

static int order_unordered(Value a, Value b, Ordering *order) {
    SortedMembers first;
    SortedMembers second;
    sorted_open(&first, &a);
    sorted_open(&second, &b);
    size_t size = member_size(a);
    int result = 0;
    for (size_t i = 0; !result && i < SMALLER(first.count, second.count) * size; i++) {
        result = order(a.items[first.members[i / size] * size + i % size],
                       b.items[second.members[i / size] * size + i % size]);
    }
    sorted_close(&first);
    sorted_close(&second);
    return result ? result : COMPARE(a.length, b.length);
}

/* Members that order as equal need not be the same (1 and 1.0), so each is sought among its ties.
 */
static bool unordered_match(Value a, Value b, Equality *equal) {
    SortedMembers first;
    SortedMembers second;
    sorted_open(&first, &a);
    sorted_open(&second, &b);
    size_t size = member_size(a);
    bool found = true;
    for (size_t i = 0; found && i < first.count; i++) {
        const Value *sought = &a.items[first.members[i] * size];
        found = false;
        for (size_t j = i; !found && j < second.count; j++) {
            uint32_t member = second.members[j];
            if (value_order(*sought, b.items[member * size]) != 0) {
                break;
            }
            if ((found = members_match(sought, &b.items[member * size], size, equal))) {
                second.members[j] = second.members[i];
            }
        }
    }
    sorted_close(&first);
    sorted_close(&second);
    return found;
}

/* Whether two values of the same non-numeric type match. */
static bool contents_match(Value a, Value b, Equality *equal) {
    if (value_has_text(a)) {
        return text_equal(value_text(a), value_text(b));
    }
    if (value_is_element(a)) {
        return order_references(a, b) == 0;
    }
    if (!value_has_items(a)) {
        return a.type <= VALUE_NULL || (a.integer == b.integer && a.length == b.length);
    }
    if (a.type == VALUE_VERTEX_PROPERTY) {
        return value_same(a.items[PROPERTY_ID], b.items[PROPERTY_ID]) &&
               value_same(a.items[PROPERTY_ELEMENT], b.items[PROPERTY_ELEMENT]);
    }
    if (a.length != b.length) {
        return false;
    }
    if (is_unordered(a)) {
        return unordered_match(a, b, equal);
    }
    size_t step = equal == value_same ? 1 : deciding_step(a);
    for (size_t i = 0; i < deciding_length(a); i += step) {
        if (!equal(a.items[i], b.items[i])) {
            return false;
        }
    }
    return true;
}

bool value_same(Value a, Value b) {
    if (a.type != b.type) {
        return false;
    }
    if (value_is_real(a)) {
        return sort_key_of_real(a.real) == sort_key_of_real(b.real);
    }
    return contents_match(a, b, value_same);
}

bool value_equal(Value a, Value b) {
    if (value_is_number(a) && value_is_number(b)) {
        return value_compare(a, b) == 0;
    }
    return a.type == b.type && contents_match(a, b, value_equal);
}

/* `hash_item` is for what a collection holds. */
static inline uint64_t hash_with(Value value, uint64_t (*hash_item)(Value)) {
    if (value_has_text(value)) {
        return hash_text(value_text(value));
    }
    if (value_is_element(value)) {
        return hash_combine(value_reference(value).length, value_reference(value).word);
    }
    if (value_is_real(value)) {
        return hash_combine(value.type, sort_key_of_real(value.real));
    }
    if (!value_has_items(value)) {
        return hash_combine(value.type, value.type <= VALUE_NULL ? 0 : value.word + value.length);
    }
    if (value.type == VALUE_VERTEX_PROPERTY) {
        return value_hash(value.items[PROPERTY_ID]);
    }

    uint64_t hash = value.type;
    if (is_unordered(value)) {
        for (size_t i = 0, size = member_size(value); i < value.length; i += size) {
            hash += hash_combine(hash_item(value.items[i]),
                                 size == 2 ? hash_item(value.items[i + 1]) : 0);
        }
        return hash;
    }
    for (size_t i = 0; i < deciding_length(value); i += deciding_step(value)) {
        hash = hash_combine(hash, hash_item(value.items[i]));
    }
    return hash;
}

uint64_t value_hash(Value value) {
    return hash_with(value, value_hash);
}

/* Adding zero drops the sign of a zero. */
uint64_t value_equality_hash(Value value) {
    return value_is_number(value) ? hash_mix(sort_key_of_real(number_to_real(value) + 0.0))
                                  : hash_with(value, value_equality_hash);
}

/* Values of different kinds are ordered by kind. */
static int kind_of(Value value) {
    static const uint8_t kinds[VALUE_TYPES] = {
        [VALUE_NULL] = 1,      [VALUE_BOOL] = 2,
        [VALUE_BYTE] = 3,      [VALUE_SHORT] = 3,
        [VALUE_INT] = 3,       [VALUE_LONG] = 3,
        [VALUE_BIGINT] = 3,    [VALUE_FLOAT] = 3,
        [VALUE_DOUBLE] = 3,    [VALUE_BIGDECIMAL] = 3,
        [VALUE_DATETIME] = 4,  [VALUE_STRING] = 5,
        [VALUE_UUID] = 6,      [VALUE_VERTEX] = 7,
        [VALUE_EDGE] = 8,      [VALUE_VERTEX_PROPERTY] = 9,
        [VALUE_PROPERTY] = 10, [VALUE_PATH] = 11,
        [VALUE_SET] = 12,      [VALUE_BAG] = 13,
        [VALUE_LIST] = 14,     [VALUE_MULTI] = 15,
        [VALUE_MAP] = 16,      [VALUE_TREE] = 17,
        [VALUE_ENTRY] = 18,    [VALUE_TOKEN] = 5,
        [VALUE_OPAQUE] = 20,   [VALUE_GRAPH] = 21,
        [VALUE_SPREAD] = 22,
    };
    return kinds[value.type];
}

static int order_elements(Value a, Value b, Ordering *order) {
    if (value_has_items(a) && value_has_items(b)) {
        int by_id = order(a.items[ELEMENT_ID], b.items[ELEMENT_ID]);
        if (by_id) {
            return by_id;
        }
    }
    return order_references(a, b);
}

/* The order of two values of the same non-numeric type. */
static int order_contents(Value a, Value b, Ordering *order) {
    if (value_has_text(a)) {
        return text_compare(value_text(a), value_text(b));
    }
    if (value_is_element(a)) {
        return order_elements(a, b, order);
    }
    if (a.type <= VALUE_NULL) {
        return 0;
    }
    if (!value_has_items(a)) {
        return a.integer != b.integer ? COMPARE(a.integer, b.integer) : COMPARE(a.length, b.length);
    }
    if (a.type == VALUE_VERTEX_PROPERTY) {
        return order(a.items[PROPERTY_ID], b.items[PROPERTY_ID]);
    }
    if (is_unordered(a)) {
        return order_unordered(a, b, order);
    }
    size_t shared = SMALLER(deciding_length(a), deciding_length(b));
    for (size_t i = 0; i < shared; i += deciding_step(a)) {
        int result = order(a.items[i], b.items[i]);
        if (result) {
            return result;
        }
    }
    return COMPARE(a.length, b.length);
}

int value_compare(Value a, Value b) {
    if (value_is_integer(a) && value_is_integer(b)) {
        return COMPARE(a.integer, b.integer);
    }
    if (value_is_number(a) && value_is_number(b)) {
        return value_is_nan(a) || value_is_nan(b) ? INCOMPARABLE : number_compare(a, b);
    }
    return a.type == b.type ? order_contents(a, b, value_compare) : INCOMPARABLE;
}

static bool is_word(Value value) {
    return value.type == VALUE_STRING || value.type == VALUE_TOKEN;
}

static Text name_of(Value word) {
    const char *dot = word.type == VALUE_TOKEN ? memchr(word.text, '.', word.length) : NULL;
    return text_from(value_text(word), dot ? (size_t)(dot + 1 - word.text) : 0);
}

/* A token stands among the strings by its name, so that T.id sorts between "age" and "name". */
static int order_words(Value a, Value b) {
    int order = text_compare(name_of(a), name_of(b));
    return order              ? order
           : a.type != b.type ? COMPARE(a.type, b.type)
                              : text_compare(value_text(a), value_text(b));
}

int value_order(Value a, Value b) {
    if (is_word(a) && is_word(b)) {
        return order_words(a, b);
    }
    if (kind_of(a) != kind_of(b)) {
        return COMPARE(kind_of(a), kind_of(b));
    }
    if (value_is_nan(a) || value_is_nan(b)) {
        return COMPARE(value_is_nan(a), value_is_nan(b));
    }
    return value_is_number(a) ? number_compare(a, b) : order_contents(a, b, value_order);
}

typedef struct SoughtValue {
    const ValueSet *set;
    Value value;
} SoughtValue;

static bool is_sought_value(const void *sought, uint32_t ordinal) {
    const SoughtValue *value = sought;
    return value_same(value->set->values.items[ordinal], value->value);
}

uint32_t value_set_find(const ValueSet *set, Value value) {
    SoughtValue sought = {set, value};
    return hash_table_find_by(&set->table, value_hash(value), is_sought_value, &sought);
}

bool value_set_intern(ValueSet *set, Value value, uint32_t *ordinal) {
    Arena *arena = set->table.arena;
    SoughtValue sought = {set, value};
    TRY(VECTOR_RESERVE(arena, &set->values, 1));
    TRY(hash_table_intern_by(&set->table, value_hash(value), is_sought_value, &sought, ordinal));
    if (*ordinal == set->values.count) {
        set->values.items[set->values.count++] = ABSENT_VALUE;
        TRY(value_keep(arena, &value));
        set->values.items[*ordinal] = value;
    }
    return true;
}
