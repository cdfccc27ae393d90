/* The classes of JanusGraph's IoRegistry, which has their numbers if it is the first registry. */
#include "loader/formats/gryo/kryo.h"
#include "loader/geoshape/geoshape.h"

#include <inttypes.h>

static bool refuse(Kryo *kryo, const KryoClass *class) {
    return kryo_refuse(kryo,
                       "an object of the class with the number %" PRIu32
                       " is no %s; it is damaged, "
                       "or JanusGraphIoRegistry was not the first registry",
                       class->id, class->name);
}

/* A number in base 36, or a string after an S. */
static bool add_id_part(Buffer *text, Value part) {
    char digits[16];
    size_t first = sizeof digits;
    TRY(!text->count || buffer_add_byte(text, '-'));
    if (part.type == VALUE_STRING) {
        return buffer_add_byte(text, 'S') && buffer_add_text(text, value_text(part));
    }
    for (uint64_t rest = part.word; rest; rest /= 36) {
        digits[--first] = "0123456789abcdefghijklmnopqrstuvwxyz"[rest % 36];
    }
    return buffer_append(text, digits + first, sizeof digits - first);
}

/* Since JanusGraph 1.0 the ends are objects, and begin with the odd mark of Long or String. Before,
 * they were longs, whose first byte is even since they are not negative. A property has no
 * in-vertex, which is 0 either way. */
static bool has_objects_for_ends(Text bytes) {
    size_t first = bytes.length > 1 && bytes.data[0] == 0;
    return bytes.length && (bytes.data[first] & 1);
}

/* Its fields come in the order of their names. */
static bool read_relation_identifier(Kryo *kryo, const KryoClass *class, Value *value) {
    enum {
        IN_VERTEX,
        OUT_VERTEX,
        RELATION,
        TYPE,
        FIELDS
    };
    bool has_objects = has_objects_for_ends(kryo->rest);
    Value fields[FIELDS];
    for (size_t i = 0; i < FIELDS; i++) {
        TRY(has_objects && i <= OUT_VERTEX ? kryo_read_any(kryo, &fields[i])
                                           : kryo_read(kryo, KRYO_LONG, &fields[i]));
        bool is_none = i == IN_VERTEX &&
                       (fields[i].type == VALUE_NULL || (!has_objects && !fields[i].integer));
        TRY(is_none || fields[i].type == VALUE_STRING ||
            (value_is_integer(fields[i]) && fields[i].integer > 0) || refuse(kryo, class));
        fields[i] = is_none ? ABSENT_VALUE : fields[i];
    }

    Buffer text = {kryo->arena};
    TRY(buffer_reserve(&text, 48) && add_id_part(&text, fields[RELATION]) &&
        add_id_part(&text, fields[OUT_VERTEX]) && add_id_part(&text, fields[TYPE]) &&
        (!fields[IN_VERTEX].type || add_id_part(&text, fields[IN_VERTEX])));
    *value = value_of_text(VALUE_STRING, buffer_text(&text));
    value->variant = VARIANT_RELATION;
    return true;
}

/* In place of the length, Titan wrote how many pairs of floats follow. */
static bool read_geoshape(Kryo *kryo, const KryoClass *class, Value *value) {
    int64_t length;
    Geoshape shape;
    TRY(kryo_take_fixed(kryo, 8, &length) &&
        ((uint64_t)length <= kryo->rest.length || refuse(kryo, class)));
    if (length == 1) {
        Value latitude;
        Value longitude;
        TRY(kryo_read(kryo, KRYO_FLOAT, &latitude) && kryo_read(kryo, KRYO_FLOAT, &longitude));
        shape = (Geoshape){GEOSHAPE_POINT, longitude.real, latitude.real};
    } else {
        Text bytes;
        TRY(kryo_take(kryo, (uint64_t)length, &bytes) &&
            geoshape_of_bytes(kryo->arena, bytes, &shape));
    }
    return geoshape_is_valid(&shape) ? geoshape_to_value(kryo->arena, &shape, value)
                                     : refuse(kryo, class);
}

const KryoClass KRYO_JANUSGRAPH[] = {
    {KRYO_FIRST_CUSTOM, "org.janusgraph.graphdb.relations.RelationIdentifier",
     read_relation_identifier, VALUE_STRING},
    {KRYO_FIRST_CUSTOM + 1, "org.janusgraph.core.attribute.Geoshape", read_geoshape, VALUE_OPAQUE},
    {0},
};
