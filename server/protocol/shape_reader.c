#include "server/protocol/shape_reader.h"

#include "loader/big_endian.h"
#include "loader/geoshape/geoshape.h"

enum {
    FORMAT = 2
};

/* Indexed by JanusGraph's type codes. */
static const GeoshapeKind KINDS[] = {
    GEOSHAPE_POINT,     GEOSHAPE_CIRCLE,       GEOSHAPE_BOX,
    GEOSHAPE_LINE,      GEOSHAPE_POLYGON,      GEOSHAPE_MULTIPOINT,
    GEOSHAPE_MULTILINE, GEOSHAPE_MULTIPOLYGON, GEOSHAPE_COLLECTION};

/* The functions below are false if the bytes are malformed, or if an allocation has `failed`. */
typedef struct ShapeReader {
    Arena *arena;
    Text *rest;
    bool failed;
} ShapeReader;

static bool take_real(ShapeReader *reader, double *real) {
    uint64_t bits;
    TRY(text_take_big_endian(reader->rest, sizeof bits, &bits));
    memcpy(real, &bits, sizeof bits);
    return true;
}

static bool take_shape(ShapeReader *reader, int depth, Geoshape *shape);

static bool take_body(ShapeReader *reader, int depth, Geoshape *shape) {
    GeoshapeKind kind = shape->kind;
    if (kind == GEOSHAPE_POINT || kind == GEOSHAPE_CIRCLE || kind == GEOSHAPE_BOX) {
        return take_real(reader, &shape->latitude) && take_real(reader, &shape->longitude) &&
               (kind != GEOSHAPE_CIRCLE || take_real(reader, &shape->radius)) &&
               (kind != GEOSHAPE_BOX ||
                (take_real(reader, &shape->north) && take_real(reader, &shape->east)));
    }
    uint64_t count = 1; /* A polygon is only its outline. */
    TRY(kind == GEOSHAPE_POLYGON || text_take_big_endian(reader->rest, 4, &count));
    while (count--) {
        Geoshape part = {geoshape_part_kind(kind)};
        uint64_t flag;
        TRY(part.kind ? take_body(reader, depth, &part)
                      : text_take_big_endian(reader->rest, 1, &flag) && flag == 0 &&
                            take_shape(reader, depth + 1, &part));
        reader->failed = !VECTOR_PUSH(reader->arena, &shape->parts, part);
        TRY(!reader->failed);
    }
    return true;
}

static bool take_shape(ShapeReader *reader, int depth, Geoshape *shape) {
    uint64_t format;
    uint64_t code;
    TRY(depth < GEOSHAPE_DEEPEST && text_take_big_endian(reader->rest, 1, &format) &&
        format == FORMAT && text_take_big_endian(reader->rest, 4, &code) && code < LENGTH(KINDS));
    *shape = (Geoshape){KINDS[code]};
    return take_body(reader, depth, shape);
}

bool shape_read(const SyntaxMaker *maker, Text *rest, Value *value) {
    ShapeReader reader = {maker->arena, rest};
    Geoshape shape;
    if (take_shape(&reader, 0, &shape) && geoshape_is_valid(&shape)) {
        return geoshape_to_value(maker->arena, &shape, value);
    }
    return !reader.failed &&
           maker_fail(maker, "the request has a Geoshape that is malformed, off the globe, or not "
                             "of JanusGraph 1's format");
}
