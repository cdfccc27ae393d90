#include "loader/formats/gryo/kryo.h"

#include "loader/big_endian.h"
#include "loader/format.h"
#include "loader/writers/json_value.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <utf8proc.h>

enum {
    MOST_EXPANSION = 1000, /* The factor by which references may expand a record. */
    /* The mark before a class is one of the first two, or FIRST_NUMBER plus its number. That before
     * an object is one of them, or FIRST_NUMBER plus the number of an earlier object. */
    MARK_NULL = 0,
    MARK_FOLLOWS = 1,
    FIRST_NUMBER = 2,
};

/* Those of Gryo's other classes that a user may meet in a vertex. */
static const KryoClass REFUSED[] = {
    {12, "Direction"},
    {15, "java.util.LinkedHashMap$Entry"},
    {16, "java.util.Map$Entry"},
    {18, "DetachedProperty"},
    {19, "DetachedVertex"},
    {20, "DetachedVertexProperty"},
    {21, "DetachedEdge"},
    {22, "java.util.Locale"},
    {39, "java.util.Calendar"},
    {46, "java.util.EnumSet"},
    {48, "T"},
    {58, "TraverserSet"},
    {59, "Path"},
    {60, "DetachedPath"},
    {61, "Tree"},
    {64, "BulkSet"},
    {65, "Edge"},
    {66, "Vertex"},
    {67, "Property"},
    {68, "VertexProperty"},
    {69, "Metrics"},
    {70, "TraversalMetrics"},
    {79, "java.util.concurrent.atomic.AtomicLong"},
    {81, "ReferenceEdge"},
    {82, "ReferenceVertexProperty"},
    {83, "ReferenceProperty"},
    {84, "ReferenceVertex"},
    {85, "ReferencePath"},
    {86, "StarGraph"},
    {88, "org.javatuples.Pair"},
    {92, "java.util.HashMap$Node"},
    {120, "java.util.AbstractMap$SimpleEntry"},
    {121, "java.util.AbstractMap$SimpleImmutableEntry"},
    {124, "P"},
    {125, "Lambda"},
    {166, "java.lang.Class[]"},
    {173, "VertexIndexedTraverserSet"},
    {183, "org.javatuples.Triplet"},
    {0},
};

void kryo_set_fault(Kryo *kryo, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(kryo->fault, sizeof kryo->fault, format, arguments);
    va_end(arguments);
}

bool kryo_check_count(Kryo *kryo, uint64_t count) {
    return count <= kryo->rest.length ||
           kryo_refuse(kryo, "the record ends too soon, and so is cut or damaged");
}

bool kryo_take(Kryo *kryo, uint64_t size, Text *bytes) {
    TRY(kryo_check_count(kryo, size));
    *bytes = (Text){kryo->rest.data, size};
    kryo->rest = text_from(kryo->rest, size);
    return true;
}

bool kryo_take_fixed(Kryo *kryo, size_t size, int64_t *integer) {
    uint64_t word;
    ASSUME(size > 0);
    TRY(kryo_check_count(kryo, size) && text_take_big_endian(&kryo->rest, size, &word));
    *integer = (int64_t)(word << (64 - 8 * size)) >> (64 - 8 * size);
    return true;
}

static bool take_byte(Kryo *kryo, uint8_t *byte) {
    TRY(kryo_check_count(kryo, 1));
    *byte = (uint8_t)kryo->rest.data[0];
    kryo->rest = text_from(kryo->rest, 1);
    return true;
}

/* Seven bits a byte, lowest first, except that a ninth byte has eight. */
bool kryo_take_varint(Kryo *kryo, uint64_t *word) {
    *word = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte;
        TRY(take_byte(kryo, &byte));
        *word |= (uint64_t)(shift == 56 ? byte : byte & 0x7F) << shift;
        if (byte < 0x80 || shift == 56) {
            return true;
        }
    }
}

bool kryo_add_unit(Kryo *kryo, Buffer *text, int32_t unit, int32_t *high) {
    bool is_low = unit >> 10 == 0xDC00 >> 10;
    TRY(is_low == (*high != 0) || kryo_refuse(kryo, "a string has half of a surrogate pair"));
    unit = is_low ? 0x10000 + ((*high & 0x3FF) << 10 | (unit & 0x3FF)) : unit;
    *high = unit >> 10 == 0xD800 >> 10 ? unit : 0;
    uint8_t bytes[4];
    return *high || buffer_append(text, bytes, (size_t)utf8proc_encode_char(unit, bytes));
}

/* The last byte of a short string of ASCII has its high bit set. */
static bool take_ascii(Kryo *kryo, Value *string) {
    size_t length = 0;
    while (length < kryo->rest.length && !(kryo->rest.data[length] & 0x80)) {
        length++;
    }
    Text bytes;
    char *copy;
    TRY(kryo_take(kryo, length + 1, &bytes) && (copy = arena_copy(kryo->arena, bytes)));
    copy[length] &= 0x7F;
    *string = value_of_text(VALUE_STRING, (Text){copy, bytes.length});
    return true;
}

/* Each of UTF-16's units is encoded as if it were a character of UTF-8. */
static bool take_units(Kryo *kryo, uint64_t count, Value *string) {
    Buffer text = {kryo->arena};
    int32_t high = 0;
    TRY(kryo_check_count(kryo, count) && buffer_reserve(&text, count + 1));
    while (count--) {
        uint8_t byte;
        TRY(take_byte(kryo, &byte));
        int more = byte < 0x80 ? 0 : byte >> 5 == 6 ? 1 : byte >> 4 == 14 ? 2 : -1;
        int32_t unit = more > 0 ? byte & (0x3F >> more) : byte;
        for (; more > 0; more--) {
            TRY(take_byte(kryo, &byte));
            unit = unit << 6 | (byte & 0x3F);
            more = utf8_continues((char)byte) ? more : -1;
        }
        TRY(more == 0 ? kryo_add_unit(kryo, &text, unit, &high)
                      : kryo_refuse(kryo, "a string is not valid UTF-8"));
    }
    *string = value_of_text(VALUE_STRING, buffer_text(&text));
    return !high || kryo_add_unit(kryo, &text, 0, &high);
}

/* Other strings begin with one more than their length, of which the first byte has six bits. */
bool kryo_take_string(Kryo *kryo, Value *string) {
    uint8_t first;
    uint64_t more = 0;
    if (kryo->rest.length && !(kryo->rest.data[0] & 0x80)) {
        return take_ascii(kryo, string);
    }
    TRY(take_byte(kryo, &first) && (!(first & 0x40) || kryo_take_varint(kryo, &more)) &&
        kryo_check_count(kryo, more));
    uint64_t mark = more << 6 | (first & 0x3F);
    *string = NULL_VALUE;
    return mark == MARK_NULL || take_units(kryo, mark - 1, string);
}

bool kryo_make_opaque(Kryo *kryo, const KryoClass *class, Text body, Value *value) {
    Buffer text = {kryo->arena};
    TRY(buffer_format(&text, "{\"@type\":\"%s\",\"@value\":", class->graphson) &&
        json_add_string(&text, body) && buffer_add_byte(&text, '}'));
    *value = value_of_text(VALUE_OPAQUE, buffer_text(&text));
    return text.count <= VALUE_LONGEST || kryo_refuse(kryo, "a value is too long");
}

/* Finds a class by its name or, if that is NULL, by its id. */
static const KryoClass *find_class(uint64_t id, const char *name) {
    static const KryoClass *const TABLES[] = {KRYO_SCALARS, KRYO_COLLECTIONS, KRYO_JANUSGRAPH,
                                              KRYO_TIMES, REFUSED};
    for (size_t i = 0; i < LENGTH(TABLES); i++) {
        for (const KryoClass *class = TABLES[i]; class->name; class ++) {
            if (name ? strcmp(class->name, name) == 0 : class->id == id) {
                return class;
            }
        }
    }
    return NULL;
}

/* A name is written where it first occurs in a record, and has a number from then on. */
static bool take_class_name(Kryo *kryo, const char **name) {
    uint64_t number;
    Value string;
    TRY(kryo_take_varint(kryo, &number));
    if (number == kryo->class_names.count) {
        TRY(kryo_take_string(kryo, &string) &&
            (*name = arena_copy(kryo->arena,
                                string.length ? text_excerpt(value_text(string)) : text_of(""))) &&
            VECTOR_PUSH(kryo->arena, &kryo->class_names, *name));
    }
    TRY(number < kryo->class_names.count ||
        kryo_refuse(kryo, "a class that is not registered has no name"));
    *name = kryo->class_names.items[number];
    return true;
}

/* `*class` is NULL for a null. */
static bool take_class(Kryo *kryo, bool is_id, const KryoClass **class) {
    uint64_t mark;
    const char *name = NULL;
    *class = NULL;
    TRY(kryo_take_varint(kryo, &mark) && (mark != MARK_FOLLOWS || take_class_name(kryo, &name)));
    if (mark == MARK_NULL) {
        return true;
    }
    uint64_t id = mark - FIRST_NUMBER;
    *class = name || id != KRYO_FIRST_CUSTOM || is_id ? find_class(id, name) : NULL;
    if (*class && (*class)->read) {
        return true;
    }
    static const char ADVICE[] = "drop or convert such values before the dump, or dump GraphSON";
    return name || *class ? kryo_refuse(kryo, "the class %s cannot be read; %s",
                                        name ? name : (*class)->name, ADVICE)
                          : kryo_refuse(
                                kryo, "the class with the number %" PRIu64 "%s cannot be read; %s",
                                id,
                                id >= KRYO_FIRST_CUSTOM ? ", which an IoRegistry has added," : "",
                                ADVICE);
}

static bool note_height(Kryo *kryo, int height) {
    kryo->deepest = LARGER(kryo->deepest, kryo->depth + height);
    return kryo->depth + height < VALUE_DEEPEST ||
           kryo_refuse(kryo, "collections nest deeper than %d", VALUE_DEEPEST);
}

static bool follow_reference(Kryo *kryo, uint64_t number, Value *value) {
    if (number >= kryo->objects.count || kryo->objects.items[number].value.type == VALUE_ABSENT) {
        return kryo_refuse(kryo, number < kryo->objects.count
                                     ? "a value contains itself"
                                     : "a reference leads nowhere, so the record is damaged");
    }
    const KryoObject *object = &kryo->objects.items[number];
    *value = object->value;
    kryo->referred += object->size;
    return note_height(kryo, object->height) &&
           (kryo->referred <= kryo->allowance ||
            kryo_refuse(kryo, "its references expand the record more than %d times, or past %d MB",
                        MOST_EXPANSION, LONGEST_RECORD >> 20));
}

static bool read_new(Kryo *kryo, const KryoClass *class, Value *value) {
    size_t number = kryo->objects.count;
    uint64_t before = kryo->referred - kryo->rest.length;
    int deepest = kryo->deepest;
    TRY(VECTOR_PUSH(kryo->arena, &kryo->objects, (KryoObject){0}));
    kryo->deepest = kryo->depth++;
    TRY(note_height(kryo, 0) && class->read(kryo, class, value));
    kryo->depth--;
    kryo->objects.items[number] = (KryoObject){
        *value, kryo->referred - kryo->rest.length - before + 1, kryo->deepest - kryo->depth};
    kryo->deepest = LARGER(kryo->deepest, deepest);
    return true;
}

/* The boxed primitives are never referred to, and so have no mark. */
static bool read_object(Kryo *kryo, const KryoClass *class, Value *value) {
    uint64_t mark;
    if (class->id <= KRYO_DOUBLE && class->id != KRYO_STRING) {
        return class->read(kryo, class, value);
    }
    *value = NULL_VALUE;
    TRY(kryo_take_varint(kryo, &mark));
    return mark == MARK_NULL ||
           (mark == MARK_FOLLOWS ? read_new(kryo, class, value)
                                 : follow_reference(kryo, mark - FIRST_NUMBER, value));
}

static bool read_class_and_object(Kryo *kryo, bool is_id, Value *value) {
    const KryoClass *class;
    *value = NULL_VALUE;
    return take_class(kryo, is_id, &class) && (!class || read_object(kryo, class, value));
}

bool kryo_read_any(Kryo *kryo, Value *value) {
    return read_class_and_object(kryo, false, value);
}

bool kryo_read_id(Kryo *kryo, Value *id) {
    return read_class_and_object(kryo, true, id);
}

bool kryo_read_or_null(Kryo *kryo, uint32_t id, Value *value) {
    const KryoClass *class = find_class(id, NULL);
    return read_object(kryo, class, value) &&
           (value->type == class->type || value->type == VALUE_NULL ||
            kryo_refuse(kryo, "a %s is missing, so the record is damaged", class->name));
}

bool kryo_read(Kryo *kryo, uint32_t id, Value *value) {
    return kryo_read_or_null(kryo, id, value) &&
           (value->type != VALUE_NULL || kryo_refuse(kryo, "a %s is null, so the record is damaged",
                                                     find_class(id, NULL)->name));
}

bool kryo_begin(Kryo *kryo, Text record) {
    *kryo = (Kryo){kryo->arena,
                   record,
                   .allowance = SMALLER(record.length * MOST_EXPANSION, LONGEST_RECORD),
                   .lasting = kryo->lasting,
                   kryo->zone_name,
                   kryo->zone};
    return VECTOR_PUSH(kryo->arena, &kryo->objects, (KryoObject){0});
}
