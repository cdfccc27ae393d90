/* A shape as JanusGraph stores it: a byte that says whether it is WKB without the mark of its byte
 * order, or in Spatial4j's own encoding. Both are big-endian. */
#include "loader/big_endian.h"
#include "loader/geoshape/geoshape.h"

#include <math.h>

enum {
    SPATIAL_POINT = 1,
    SPATIAL_BOX,
    SPATIAL_CIRCLE,
    SPATIAL_COLLECTION,
    SPATIAL_WKB
};

/* Its functions are false if the bytes are malformed, or on failure. */
typedef struct ShapeReader {
    Arena *arena;
    Text rest;
    bool failed;
} ShapeReader;

static bool take_real(ShapeReader *reader, double *real) {
    uint64_t bits;
    TRY(text_take_big_endian(&reader->rest, sizeof bits, &bits));
    memcpy(real, &bits, sizeof bits);
    return true;
}

static bool add_part(ShapeReader *reader, Geoshape *whole, Geoshape part) {
    reader->failed = !VECTOR_PUSH(reader->arena, &whole->parts, part);
    return !reader->failed;
}

static bool take_wkb(ShapeReader *reader, int depth, Geoshape *shape);

static bool take_wkb_body(ShapeReader *reader, int depth, Geoshape *shape) {
    uint64_t count;
    if (shape->kind == GEOSHAPE_POINT) {
        return take_real(reader, &shape->longitude) && take_real(reader, &shape->latitude);
    }
    TRY(text_take_big_endian(&reader->rest, 4, &count));
    while (count--) {
        Geoshape part = {geoshape_part_kind(shape->kind)};
        uint64_t order;
        TRY(shape->kind <= GEOSHAPE_POLYGON ? take_wkb_body(reader, depth, &part)
                                            : text_take_big_endian(&reader->rest, 1, &order) &&
                                                  order == 0 && take_wkb(reader, depth + 1, &part));
        TRY(add_part(reader, shape, part));
    }
    return true;
}

static bool take_wkb(ShapeReader *reader, int depth, Geoshape *shape) {
    uint64_t kind;
    TRY(depth < GEOSHAPE_DEEPEST && text_take_big_endian(&reader->rest, 4, &kind) &&
        kind >= GEOSHAPE_POINT && kind <= GEOSHAPE_COLLECTION);
    *shape = (Geoshape){(GeoshapeKind)kind};
    return take_wkb_body(reader, depth, shape);
}

/* If `type` is 0, the bytes begin with it. */
static bool take_spatial(ShapeReader *reader, uint64_t type, int depth, Geoshape *shape) {
    uint64_t count;
    TRY(depth < GEOSHAPE_DEEPEST && (type || text_take_big_endian(&reader->rest, 1, &type)));
    switch (type) {
    case SPATIAL_POINT:
    case SPATIAL_CIRCLE:
        *shape = (Geoshape){type == SPATIAL_POINT ? GEOSHAPE_POINT : GEOSHAPE_CIRCLE};
        TRY(take_real(reader, &shape->longitude) && take_real(reader, &shape->latitude) &&
            (type == SPATIAL_POINT || take_real(reader, &shape->radius)));
        shape->radius *= KILOMETRES_PER_DEGREE;
        return true;
    case SPATIAL_BOX:
        *shape = (Geoshape){GEOSHAPE_BOX};
        return take_real(reader, &shape->longitude) && take_real(reader, &shape->east) &&
               take_real(reader, &shape->latitude) && take_real(reader, &shape->north);
    case SPATIAL_COLLECTION:
        *shape = (Geoshape){GEOSHAPE_COLLECTION};
        TRY(text_take_big_endian(&reader->rest, 1, &type) &&
            text_take_big_endian(&reader->rest, 4, &count));
        while (count--) {
            Geoshape part;
            TRY(take_spatial(reader, type, depth + 1, &part) && add_part(reader, shape, part));
        }
        return true;
    default:
        return type == SPATIAL_WKB && take_wkb(reader, depth, shape);
    }
}

bool geoshape_of_bytes(Arena *arena, Text bytes, Geoshape *shape) {
    ShapeReader reader = {arena, bytes};
    uint64_t is_spatial;
    if (!text_take_big_endian(&reader.rest, 1, &is_spatial) ||
        !take_spatial(&reader, is_spatial ? 0 : SPATIAL_WKB, 0, shape) || reader.rest.length ||
        !geoshape_is_valid(shape)) {
        *shape = (Geoshape){GEOSHAPE_NONE};
    }
    return !reader.failed;
}
