/* JanusGraph's shapes on the globe. As a value, a shape is opaque: the GraphSON that JanusGraph
 * writes for it. Everything here is local, and may be called from any thread. */
#pragma once

#include "base/value.h"

/* The first seven have the numbers of WKB. */
typedef enum GeoshapeKind {
    GEOSHAPE_NONE,
    GEOSHAPE_POINT,
    GEOSHAPE_LINE,    /* Its parts are points. */
    GEOSHAPE_POLYGON, /* Its parts are closed lines: the outline, and then the holes. */
    GEOSHAPE_MULTIPOINT,
    GEOSHAPE_MULTILINE,
    GEOSHAPE_MULTIPOLYGON,
    GEOSHAPE_COLLECTION,
    GEOSHAPE_CIRCLE,
    GEOSHAPE_BOX, /* If its east is less than its west, it crosses the 180th meridian. */
    GEOSHAPE_KINDS,
} GeoshapeKind;

typedef struct Geoshape {
    GeoshapeKind kind;
    double longitude; /* In degrees: of a point, of a circle's centre, or of a box's south-west. */
    double latitude;
    double east;
    double north;
    double radius; /* In kilometres. */
    VECTOR(struct Geoshape) parts;
} Geoshape;

enum {
    GEOSHAPE_DEEPEST = 16 /* How far parts may nest. */
};

#define KILOMETRES_PER_DEGREE (6371.0087714 * M_PI / 180) /* On the Earth's mean sphere. */

/* GeoJSON's names, which in capitals are WKT's. */
extern const char *const GEOSHAPE_NAMES[GEOSHAPE_KINDS];

/* What the parts of such a shape are. GEOSHAPE_NONE if it has none or, in a collection, any. */
GeoshapeKind geoshape_part_kind(GeoshapeKind kind);

/* Whether its coordinates lie on the globe, and its parts are what they must be. */
bool geoshape_is_valid(const Geoshape *shape);

/* The shape that a value stands for: an opaque Geoshape; a map of GeoJSON, which untyped GraphSON
 * makes of one; or a string of WKT, which GraphML does. Otherwise the kind is GEOSHAPE_NONE.
 * `*scratch` is NULL, and becomes a child of `arena` if the shape needs memory. A point seldom
 * does. */
MUST_CHECK bool geoshape_of_value(Arena *arena, Arena **scratch, Value value, Geoshape *shape);

/* Decodes Spatial4j's binary form, as JanusGraph writes it. The kind is GEOSHAPE_NONE if it is
 * malformed. */
MUST_CHECK bool geoshape_of_bytes(Arena *arena, Text bytes, Geoshape *shape);

MUST_CHECK bool geoshape_to_value(Arena *arena, const Geoshape *shape, Value *value);

/* Respells an opaque point as geoshape_to_value does, so that equal points are equal values. */
MUST_CHECK bool geoshape_normalise(Arena *arena, Value *opaque);

/* As JanusGraph shows it: POINT (23.7 38.1). */
MUST_CHECK bool geoshape_add_wkt(Buffer *buffer, const Geoshape *shape);

/* The case of geoshape_of_value for a string. */
MUST_CHECK bool geoshape_of_wkt(Arena *arena, Arena **scratch, Text text, Geoshape *shape);

/* The relations of one shape to another, as Spatial4j has them. Equal points only intersect. */
typedef enum GeoshapeRelation {
    GEOSHAPE_DISJOINT,
    GEOSHAPE_INTERSECTS,
    GEOSHAPE_WITHIN,
    GEOSHAPE_CONTAINS,
    GEOSHAPE_UNDECIDED, /* Neither is a point, and they are not two circles or two boxes. */
} GeoshapeRelation;

GeoshapeRelation geoshape_relate(const Geoshape *a, const Geoshape *b);
