/* Writes a segment. Everything is local. */
#pragma once

#include "store/segment.h"

typedef struct SegmentWriter SegmentWriter;

/* The file is created with the first part. */
MUST_CHECK SegmentWriter *segment_writer_open(Arena *arena, const char *folder, uint64_t version);

/* From any thread. Gives a label the number that parts are written with. The name is not copied. */
MUST_CHECK bool segment_add_label(SegmentWriter *writer, const char *label, uint32_t *number);

/* Writes the stored facets of `rows` as a part like `header`. Threads may do so at once. */
MUST_CHECK bool segment_write_part(SegmentWriter *writer, const Disk__Part *header, uint32_t label,
                                   const Rows *rows);

/* Writes the footer, after which any host can read the file. `*entry` is NULL if there were no
 * parts. */
MUST_CHECK bool segment_finish(SegmentWriter *writer, bool durable, Disk__SegmentEntry **entry);
