/* Circles lie on a sphere. The sides of all other shapes are straight in degrees, and a shape
 * includes its boundary. */
#include "loader/geoshape/geoshape.h"

#include <math.h>

GeoshapeKind geoshape_part_kind(GeoshapeKind kind) {
    static const GeoshapeKind PARTS[GEOSHAPE_KINDS] = {[GEOSHAPE_LINE] = GEOSHAPE_POINT,
                                                       [GEOSHAPE_POLYGON] = GEOSHAPE_LINE,
                                                       [GEOSHAPE_MULTIPOINT] = GEOSHAPE_POINT,
                                                       [GEOSHAPE_MULTILINE] = GEOSHAPE_LINE,
                                                       [GEOSHAPE_MULTIPOLYGON] = GEOSHAPE_POLYGON};
    return PARTS[kind];
}

static bool is_on_globe(double longitude, double latitude) {
    return fabs(longitude) <= 180 && fabs(latitude) <= 90;
}

static bool coincide(const Geoshape *a, const Geoshape *b) {
    return a->longitude == b->longitude && a->latitude == b->latitude;
}

static bool is_ring(const Geoshape *line) {
    return line->parts.count >= 4 &&
           coincide(line->parts.items, &line->parts.items[line->parts.count - 1]);
}

bool geoshape_is_valid(const Geoshape *shape) {
    VECTOR_EACH(part, &shape->parts) {
        TRY(shape->kind == GEOSHAPE_COLLECTION || part->kind == geoshape_part_kind(shape->kind));
        TRY(geoshape_is_valid(part) && (shape->kind != GEOSHAPE_POLYGON || is_ring(part)));
    }
    return shape->kind != GEOSHAPE_NONE && is_on_globe(shape->longitude, shape->latitude) &&
           is_on_globe(shape->east, shape->north) && shape->radius >= 0 &&
           isfinite(shape->radius) &&
           (shape->kind != GEOSHAPE_BOX || shape->latitude <= shape->north) &&
           (shape->kind != GEOSHAPE_LINE || shape->parts.count != 1);
}

/* In kilometres, by the haversine formula. */
static double distance(const Geoshape *a, const Geoshape *b) {
    const double radian = M_PI / 180;
    double across = sin((a->longitude - b->longitude) * radian / 2);
    double along = sin((a->latitude - b->latitude) * radian / 2);
    double haversine = fmin(
        along * along + cos(a->latitude * radian) * cos(b->latitude * radian) * across * across, 1);
    return 2 * atan2(sqrt(haversine), sqrt(1 - haversine)) / radian * KILOMETRES_PER_DEGREE;
}

/* The east side of a box, counted on past 180 if the box crosses that meridian. */
static double unwrapped_east(const Geoshape *box) {
    return box->east < box->longitude ? box->east + 360 : box->east;
}

static bool box_covers(const Geoshape *box, const Geoshape *point) {
    double longitude = point->longitude;
    longitude += longitude < box->longitude ? 360 : longitude > unwrapped_east(box) ? -360 : 0;
    return point->latitude >= box->latitude && point->latitude <= box->north &&
           longitude >= box->longitude && longitude <= unwrapped_east(box);
}

/* Positive if the point lies to the left of the way from `a` to `b`. */
static double side_of(const Geoshape *a, const Geoshape *b, const Geoshape *point) {
    return (b->longitude - a->longitude) * (point->latitude - a->latitude) -
           (b->latitude - a->latitude) * (point->longitude - a->longitude);
}

static bool lies_between(double a, double b, double x) {
    return fmin(a, b) <= x && x <= fmax(a, b);
}

static bool line_covers(const Geoshape *line, const Geoshape *point) {
    for (size_t i = 1; i < line->parts.count; i++) {
        const Geoshape *a = &line->parts.items[i - 1];
        const Geoshape *b = a + 1;
        if (side_of(a, b, point) == 0 &&
            lies_between(a->longitude, b->longitude, point->longitude) &&
            lies_between(a->latitude, b->latitude, point->latitude)) {
            return true;
        }
    }
    return false;
}

/* From inside, a ray to the east crosses an odd number of sides. */
static bool polygon_encloses(const Geoshape *polygon, const Geoshape *point) {
    bool inside = false;
    VECTOR_EACH(ring, &polygon->parts) {
        for (size_t i = 1; i < ring->parts.count; i++) {
            const Geoshape *a = &ring->parts.items[i - 1];
            bool ends_above = a[1].latitude > point->latitude;
            inside ^= (a->latitude > point->latitude) != ends_above &&
                      (side_of(a, a + 1, point) > 0) == ends_above;
        }
    }
    return inside;
}

static bool covers(const Geoshape *shape, const Geoshape *point) {
    switch (shape->kind) {
    case GEOSHAPE_POINT:
        return coincide(shape, point);
    case GEOSHAPE_CIRCLE:
        return distance(shape, point) <= shape->radius;
    case GEOSHAPE_BOX:
        return box_covers(shape, point);
    case GEOSHAPE_LINE:
        return line_covers(shape, point);
    default:
        VECTOR_EACH(part, &shape->parts) {
            if (covers(part, point)) {
                return true;
            }
        }
        return shape->kind == GEOSHAPE_POLYGON && polygon_encloses(shape, point);
    }
}

static GeoshapeRelation relate_circles(const Geoshape *a, const Geoshape *b) {
    double apart = distance(a, b);
    return apart > a->radius + b->radius                         ? GEOSHAPE_DISJOINT
           : apart < a->radius && apart + b->radius <= a->radius ? GEOSHAPE_CONTAINS
           : apart < b->radius && apart + a->radius <= b->radius ? GEOSHAPE_WITHIN
                                                                 : GEOSHAPE_INTERSECTS;
}

static GeoshapeRelation relate_ranges(double a_least, double a_most, double b_least,
                                      double b_most) {
    return b_least > a_most || b_most < a_least     ? GEOSHAPE_DISJOINT
           : b_least >= a_least && b_most <= a_most ? GEOSHAPE_CONTAINS
           : b_least <= a_least && b_most >= a_most ? GEOSHAPE_WITHIN
                                                    : GEOSHAPE_INTERSECTS;
}

static GeoshapeRelation relate_boxes(const Geoshape *a, const Geoshape *b) {
    double a_east = unwrapped_east(a);
    double b_east = unwrapped_east(b);
    double shift = a_east < b->longitude ? 360 : b_east < a->longitude ? -360 : 0;
    GeoshapeRelation along = relate_ranges(a->latitude, a->north, b->latitude, b->north);
    GeoshapeRelation across =
        a_east - a->longitude == 360 ? GEOSHAPE_CONTAINS
        : b_east - b->longitude == 360
            ? GEOSHAPE_WITHIN
            : relate_ranges(a->longitude + shift, a_east + shift, b->longitude, b_east);
    if (along == GEOSHAPE_DISJOINT || across == GEOSHAPE_DISJOINT) {
        return GEOSHAPE_DISJOINT;
    }
    return along == across || (a->latitude == b->latitude && a->north == b->north) ? across
           : a->longitude == b->longitude && a->east == b->east                    ? along
                                                                : GEOSHAPE_INTERSECTS;
}

GeoshapeRelation geoshape_relate(const Geoshape *a, const Geoshape *b) {
    if (a->kind == GEOSHAPE_POINT) {
        return !covers(b, a)               ? GEOSHAPE_DISJOINT
               : b->kind == GEOSHAPE_POINT ? GEOSHAPE_INTERSECTS
                                           : GEOSHAPE_WITHIN;
    }
    if (b->kind == GEOSHAPE_POINT) {
        return covers(a, b) ? GEOSHAPE_CONTAINS : GEOSHAPE_DISJOINT;
    }
    return a->kind != b->kind           ? GEOSHAPE_UNDECIDED
           : a->kind == GEOSHAPE_CIRCLE ? relate_circles(a, b)
           : a->kind == GEOSHAPE_BOX    ? relate_boxes(a, b)
                                        : GEOSHAPE_UNDECIDED;
}
