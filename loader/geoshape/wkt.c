/* Well-known text, with Spatial4j's ENVELOPE (west, east, north, south) for a box, and its
 * BUFFER (POINT (…), degrees) for a circle. A point is a longitude and then a latitude. */
#include "base/number.h"
#include "loader/geoshape/geoshape.h"
#include "loader/text_take.h"

#include <ctype.h>
#include <math.h>

/* Its functions are false if the text is malformed, or on failure. */
typedef struct WktReader {
    Arena *parent;
    Arena **scratch;
    Text rest;
    bool failed;
} WktReader;

static bool take(WktReader *reader, char symbol) {
    reader->rest = text_trim(reader->rest);
    return text_take_byte(&reader->rest, symbol);
}

static Text take_word(WktReader *reader) {
    Text word = {text_trim(reader->rest).data};
    for (reader->rest = text_trim(reader->rest); reader->rest.length; word.length++) {
        unsigned char byte = (unsigned char)reader->rest.data[0];
        if (!isalnum(byte) && byte != '.' && byte != '-' && byte != '+') {
            break;
        }
        reader->rest = text_from(reader->rest, 1);
    }
    return word;
}

static bool take_real(WktReader *reader, double *real) {
    Value number;
    TRY(number_parse(take_word(reader), VALUE_DOUBLE, &number) == PARSED);
    *real = number.real;
    return true;
}

static bool take_position(WktReader *reader, Geoshape *shape) {
    return take_real(reader, &shape->longitude) && take_real(reader, &shape->latitude);
}

static bool take_shape(WktReader *reader, int depth, Geoshape *shape);
static bool take_body(WktReader *reader, int depth, Geoshape *shape);

/* The brackets around a point that is a part are optional. */
static bool take_part(WktReader *reader, int depth, Geoshape *whole) {
    Geoshape part = {geoshape_part_kind(whole->kind)};
    bool is_bare =
        part.kind == GEOSHAPE_POINT && !text_starts_with(text_trim(reader->rest), text_of("("));
    TRY(is_bare ? take_position(reader, &part)
                : (part.kind ? take_body : take_shape)(reader, depth + 1, &part));
    reader->failed = !(*reader->scratch || (*reader->scratch = arena_child(reader->parent))) ||
                     !VECTOR_PUSH(*reader->scratch, &whole->parts, part);
    return !reader->failed;
}

static bool take_body(WktReader *reader, int depth, Geoshape *shape) {
    if (!take(reader, '(')) {
        return shape->kind > GEOSHAPE_POINT && shape->kind <= GEOSHAPE_COLLECTION &&
               text_is_any_case(take_word(reader), "EMPTY");
    }
    if (shape->kind == GEOSHAPE_POINT) {
        TRY(take_position(reader, shape));
    } else if (shape->kind == GEOSHAPE_BOX) {
        TRY(take_real(reader, &shape->longitude) && take(reader, ',') &&
            take_real(reader, &shape->east) && take(reader, ',') &&
            take_real(reader, &shape->north) && take(reader, ',') &&
            take_real(reader, &shape->latitude));
    } else if (shape->kind == GEOSHAPE_CIRCLE) {
        TRY(take_shape(reader, depth + 1, shape) && shape->kind == GEOSHAPE_POINT &&
            take(reader, ',') && take_real(reader, &shape->radius));
        shape->kind = GEOSHAPE_CIRCLE;
        shape->radius *= KILOMETRES_PER_DEGREE;
    } else {
        do {
            TRY(take_part(reader, depth, shape));
        } while (take(reader, ','));
    }
    return take(reader, ')');
}

static const char *name_of(GeoshapeKind kind) {
    return kind == GEOSHAPE_CIRCLE ? "Buffer" : GEOSHAPE_NAMES[kind];
}

static bool take_shape(WktReader *reader, int depth, Geoshape *shape) {
    Text name = take_word(reader);
    *shape = (Geoshape){GEOSHAPE_KINDS - 1};
    while (shape->kind && !text_is_any_case(name, name_of(shape->kind))) {
        shape->kind--;
    }
    /* Titan and the first JanusGraph showed point[latitude,longitude]. */
    if (shape->kind == GEOSHAPE_POINT && take(reader, '[')) {
        return take_real(reader, &shape->latitude) && take(reader, ',') &&
               take_real(reader, &shape->longitude) && take(reader, ']');
    }
    return shape->kind && depth < GEOSHAPE_DEEPEST && take_body(reader, depth, shape);
}

bool geoshape_of_wkt(Arena *arena, Arena **scratch, Text text, Geoshape *shape) {
    WktReader reader = {arena, scratch, text};
    if (!text.length || !take_shape(&reader, 0, shape) || text_trim(reader.rest).length) {
        *shape = (Geoshape){GEOSHAPE_NONE};
    }
    return !reader.failed;
}

static bool add_real(Buffer *buffer, const char *before, double real) {
    char digits[NUMBER_TEXT_SIZE];
    return buffer_add_string(buffer, before) &&
           buffer_append(buffer, digits, real_to_text(real, false, digits));
}

static bool add_position(Buffer *buffer, const char *before, const Geoshape *shape) {
    return add_real(buffer, before, shape->longitude) && add_real(buffer, " ", shape->latitude);
}

static bool add_body(Buffer *buffer, const Geoshape *shape) {
    if (shape->kind == GEOSHAPE_POINT) {
        TRY(add_position(buffer, "(", shape));
    } else if (shape->kind == GEOSHAPE_CIRCLE) {
        TRY(add_position(buffer, "(POINT (", shape) &&
            add_real(buffer, "), ", shape->radius / KILOMETRES_PER_DEGREE));
    } else if (shape->kind == GEOSHAPE_BOX) {
        TRY(add_real(buffer, "(", shape->longitude) && add_real(buffer, ", ", shape->east) &&
            add_real(buffer, ", ", shape->north) && add_real(buffer, ", ", shape->latitude));
    } else if (!shape->parts.count) {
        return buffer_add_string(buffer, "EMPTY");
    }
    VECTOR_EACH(part, &shape->parts) {
        TRY(buffer_add_string(buffer, part == shape->parts.items ? "(" : ", "));
        TRY(shape->kind == GEOSHAPE_LINE         ? add_position(buffer, "", part)
            : shape->kind == GEOSHAPE_COLLECTION ? geoshape_add_wkt(buffer, part)
                                                 : add_body(buffer, part));
    }
    return buffer_add_byte(buffer, ')');
}

bool geoshape_add_wkt(Buffer *buffer, const Geoshape *shape) {
    for (const char *letter = name_of(shape->kind); *letter; letter++) {
        TRY(buffer_add_byte(buffer, *letter & ~0x20));
    }
    return buffer_add_byte(buffer, ' ') && add_body(buffer, shape);
}
