/* A segment: an immutable file of parts, written by one rank in one commit. Everything is local.
 *
 * A column is a block of the file. A block costs more than a few values do, so the small property
 * columns of a part share one, and a small part lies whole in the footer. */
#pragma once

#include "base/file.h"
#include "store/rows.h"
#include "store/store.pb-c.h"

/* What the rows of a part do. The numbers are part of the store's format. */
typedef enum Action {
    ACTION_ADD,
    ACTION_PATCH, /* Sets or removes properties of the elements at its places. */
    ACTION_DELETE,
} Action;

enum {
    SMALL_PART_NUMBERS = 10 /* The varints before the columns of a small part. */
};

typedef struct Segment {
    const char *path;
    uint64_t version;
    VECTOR(const Disk__Part *) parts;
} Segment;

/* Reads the footer of the segment that `entry` names in `folder`. */
MUST_CHECK Segment *segment_open(Arena *arena, const char *folder, const Disk__SegmentEntry *entry);

/* Which columns of a part to read. */
typedef struct ColumnFilter {
    bool (*wants)(const void *data, Facet facet, const char *key);
    const void *data;
    bool wants_properties; /* False if `wants` would refuse them all. */
} ColumnFilter;

/* Verifies the wanted columns of a part, and appends them after the first `rows->count` rows. The
 * caller then adds the part's rows to that count. */
MUST_CHECK bool segment_read_part(const Segment *segment, const Disk__Part *part,
                                  const ColumnFilter *filter, Rows *rows);

/* Whether the filter may want a column of the part. Nothing is read from the file. */
bool segment_part_offers(const Disk__Part *part, const ColumnFilter *filter);

/* Whether any of the part's rows has a given id. */
bool segment_part_has_ids(const Disk__Part *part);

/* The bytes that its columns take in the file. */
uint64_t segment_part_size(const Disk__Part *part);
