/* Shapes as values. JanusGraph's GraphSON has the coordinates of a point, and the GeoJSON of any
 * other shape as its "geometry". */
#include "base/number.h"
#include "loader/formats/graphson_value.h"
#include "loader/geoshape/geoshape.h"

#include <math.h>

#define OPENING "{\"@type\":\"janusgraph:Geoshape\",\"@value\":{"
#define DOUBLE_OPENING "{\"@type\":\"g:Double\",\"@value\":"
#define POINT_OPENING OPENING "\"coordinates\":[" DOUBLE_OPENING
#define POINT_MIDDLE "}," DOUBLE_OPENING
#define POINT_CLOSING "}]}}"

const char *const GEOSHAPE_NAMES[GEOSHAPE_KINDS] = {
    "",           "Point",           "LineString",   "Polygon",
    "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection",
    "Circle",     "Envelope"};

static Value member(Value map, const char *key) {
    return map.type == VALUE_MAP ? value_lookup(map, value_of_string(key)) : ABSENT_VALUE;
}

/* What is malformed gets a kind or a coordinate that geoshape_is_valid refuses. */
static double real_of(Value number) {
    return value_is_number(number) ? number_to_real(number) : NAN;
}

static bool read_coordinates(Arena *arena, GeoshapeKind kind, Value list, Geoshape *shape) {
    *shape = (Geoshape){list.type == VALUE_LIST ? kind : GEOSHAPE_NONE};
    GeoshapeKind part_kind = geoshape_part_kind(shape->kind);
    if (shape->kind && !part_kind) {
        shape->longitude = list.length >= 2 ? real_of(list.items[0]) : NAN;
        shape->latitude = list.length >= 2 ? real_of(list.items[1]) : NAN;
    }
    for (size_t i = 0; part_kind && i < list.length; i++) {
        Geoshape part;
        TRY(read_coordinates(arena, part_kind, list.items[i], &part) &&
            VECTOR_PUSH(arena, &shape->parts, part));
    }
    return true;
}

/* A box is written as a polygon that goes north from its south-west corner. If its next corner lies
 * more than half the globe to the west, it crosses the 180th meridian. */
static void recognise_box(Geoshape *polygon) {
    if (polygon->parts.count != 1 || polygon->parts.items->parts.count != 5 ||
        !geoshape_is_valid(polygon)) {
        return;
    }
    const Geoshape *corners = polygon->parts.items->parts.items;
    if (corners[0].longitude == corners[1].longitude &&
        corners[1].latitude == corners[2].latitude &&
        corners[2].longitude == corners[3].longitude &&
        corners[3].latitude == corners[0].latitude && corners[0].latitude <= corners[1].latitude &&
        (corners[0].longitude <= corners[2].longitude ||
         corners[0].longitude - corners[2].longitude > 180)) {
        *polygon = (Geoshape){GEOSHAPE_BOX, corners[0].longitude, corners[0].latitude,
                              corners[2].longitude, corners[2].latitude};
    }
}

static bool read_geometry(Arena *arena, Value map, int depth, Geoshape *shape) {
    map = member(map, "geometry").type == VALUE_MAP ? member(map, "geometry") : map;
    Value type = member(map, "type");
    GeoshapeKind kind = type.type == VALUE_STRING ? GEOSHAPE_CIRCLE : GEOSHAPE_POINT;
    while (type.type == VALUE_STRING && kind && !text_is(value_text(type), GEOSHAPE_NAMES[kind])) {
        kind--;
    }
    if (kind != GEOSHAPE_COLLECTION) {
        TRY(read_coordinates(arena, kind, member(map, "coordinates"), shape));
        shape->radius = kind == GEOSHAPE_CIRCLE ? real_of(member(map, "radius")) : 0;
        if (kind == GEOSHAPE_POLYGON) {
            recognise_box(shape);
        }
        return true;
    }

    Value parts = member(map, "geometries");
    *shape =
        (Geoshape){parts.type == VALUE_LIST && depth < GEOSHAPE_DEEPEST ? kind : GEOSHAPE_NONE};
    for (size_t i = 0; shape->kind && i < parts.length; i++) {
        Geoshape part;
        TRY(read_geometry(arena, parts.items[i], depth + 1, &part) &&
            VECTOR_PUSH(arena, &shape->parts, part));
    }
    return true;
}

static bool take_real(Text *text, const char *before, double *real) {
    Value number;
    TRY(text_starts_with(*text, text_of(before)));
    *text = text_from(*text, strlen(before));
    const char *end = memchr(text->data, '}', text->length);
    TRY(end && number_parse((Text){text->data, (size_t)(end - text->data)}, VALUE_DOUBLE,
                            &number) == PARSED);
    *text = text_from(*text, (size_t)(end - text->data));
    *real = number.real;
    return true;
}

/* Nearly all shapes are points in this one spelling, which needs no parser. */
static bool read_usual_point(Text text, Geoshape *shape) {
    *shape = (Geoshape){GEOSHAPE_POINT};
    return take_real(&text, POINT_OPENING, &shape->longitude) &&
           take_real(&text, POINT_MIDDLE, &shape->latitude) && text_is(text, POINT_CLOSING);
}

static bool names_geoshape(Text opaque) {
    return text_starts_with(opaque, text_of(OPENING)) ||
           text_starts_with(opaque,
                            text_of("{\"@type\":\"org.janusgraph.core.attribute.Geoshape\","));
}

/* The map that an opaque value has under "@value"; absent if that is malformed. */
static bool decode_body(Arena *arena, Text opaque, Value *body) {
    JsonTape *tape;
    Values items = {0};
    TRY((tape = json_tape_open(arena)) && json_tape_read(tape, opaque));
    const Json *object = tape->fault ? NULL : json_member(tape->tokens.items, "@value");
    *body = ABSENT_VALUE;
    if (!object || object->kind != JSON_OBJECT) {
        return true;
    }
    GraphsonDecoder decoder = {arena, json_member(object, "@class")};
    JSON_EACH_KEY(key, object) {
        Value value;
        if (!graphson_value(&decoder, key + 1, 0, &value)) {
            return decoder.fault[0];
        }
        TRY(graphson_is_class_key(&decoder, key) ||
            (VECTOR_PUSH(arena, &items, value_of_text(VALUE_STRING, json_text(key))) &&
             VECTOR_PUSH(arena, &items, value)));
    }
    /* With any other member it is not what JanusGraph writes, and is left as it is. */
    bool is_known = items.count == 2 || (items.count == 4 && json_member(object, "type"));
    *body = is_known ? value_of_items(VALUE_MAP, items.items, items.count) : ABSENT_VALUE;
    return true;
}

bool geoshape_of_value(Arena *arena, Arena **scratch, Value value, Geoshape *shape) {
    if (value.type == VALUE_STRING) {
        TRY(geoshape_of_wkt(arena, scratch, value_text(value), shape));
    } else if (value.type != VALUE_MAP &&
               (value.type != VALUE_OPAQUE || !names_geoshape(value_text(value)))) {
        *shape = (Geoshape){GEOSHAPE_NONE};
    } else if (value.type == VALUE_MAP || !read_usual_point(value_text(value), shape)) {
        TRY((*scratch = arena_child(arena)) &&
            (value.type == VALUE_MAP || decode_body(*scratch, value_text(value), &value)) &&
            read_geometry(*scratch, value, 0, shape));
    }
    shape->kind = geoshape_is_valid(shape) ? shape->kind : GEOSHAPE_NONE;
    return true;
}

static bool add_real(Buffer *buffer, const char *before, double real) {
    char digits[NUMBER_TEXT_SIZE];
    return buffer_add_string(buffer, before) &&
           buffer_append(buffer, digits, real_to_java_text(real, false, digits));
}

static bool add_position(Buffer *buffer, const char *before, double longitude, double latitude) {
    return buffer_add_string(buffer, before) && add_real(buffer, "[", longitude) &&
           add_real(buffer, ",", latitude) && buffer_add_byte(buffer, ']');
}

static bool add_geometry(Buffer *buffer, const Geoshape *shape);

static bool add_coordinates(Buffer *buffer, const Geoshape *shape) {
    double west = shape->longitude;
    double south = shape->latitude;
    if (shape->kind == GEOSHAPE_POINT || shape->kind == GEOSHAPE_CIRCLE) {
        return add_position(buffer, "", west, south);
    }
    if (shape->kind == GEOSHAPE_BOX) {
        return add_position(buffer, "[[", west, south) &&
               add_position(buffer, ",", west, shape->north) &&
               add_position(buffer, ",", shape->east, shape->north) &&
               add_position(buffer, ",", shape->east, south) &&
               add_position(buffer, ",", west, south) && buffer_add_string(buffer, "]]");
    }
    TRY(buffer_add_byte(buffer, '['));
    VECTOR_EACH(part, &shape->parts) {
        TRY(part == shape->parts.items || buffer_add_byte(buffer, ','));
        TRY((shape->kind == GEOSHAPE_COLLECTION ? add_geometry : add_coordinates)(buffer, part));
    }
    return buffer_add_byte(buffer, ']');
}

static bool add_geometry(Buffer *buffer, const Geoshape *shape) {
    TRY(buffer_format(buffer, "{\"type\":\"%s\",\"%s\":",
                      GEOSHAPE_NAMES[shape->kind == GEOSHAPE_BOX ? GEOSHAPE_POLYGON : shape->kind],
                      shape->kind == GEOSHAPE_COLLECTION ? "geometries" : "coordinates") &&
        add_coordinates(buffer, shape));
    TRY(shape->kind != GEOSHAPE_CIRCLE ||
        (add_real(buffer, ",\"radius\":", shape->radius) &&
         buffer_add_string(buffer, ",\"properties\":{\"radius_units\":\"km\"}")));
    return buffer_add_byte(buffer, '}');
}

bool geoshape_to_value(Arena *arena, const Geoshape *shape, Value *value) {
    Buffer text = {arena};
    TRY(buffer_reserve(&text, sizeof POINT_OPENING POINT_MIDDLE POINT_CLOSING +
                                  (size_t)2 * NUMBER_TEXT_SIZE));
    TRY(shape->kind == GEOSHAPE_POINT
            ? add_real(&text, POINT_OPENING, shape->longitude) &&
                  add_real(&text, POINT_MIDDLE, shape->latitude) &&
                  buffer_add_string(&text, POINT_CLOSING)
            : buffer_add_string(&text, OPENING "\"geometry\":") && add_geometry(&text, shape) &&
                  buffer_add_string(&text, "}}"));
    *value = value_of_text(VALUE_OPAQUE, buffer_text(&text));
    return text.count <= VALUE_LONGEST ||
           fail(arena_context(arena), ERROR_LIMIT, "the shape has too many points");
}

bool geoshape_normalise(Arena *arena, Value *opaque) {
    Arena *scratch = NULL;
    Geoshape shape;
    TRY(geoshape_of_value(arena, &scratch, *opaque, &shape) &&
        (shape.kind != GEOSHAPE_POINT || geoshape_to_value(arena, &shape, opaque)));
    arena_close(scratch);
    return true;
}
