/* Writes one version of the graph in one format: the counterpart of TinkerPop's
 * CloneVertexProgram. A rank holds the ids of its own vertices, and beyond that one part of the
 * store for each thread or, if the format lists edges with their vertices, one shard. */
#pragma once

#include "loader/writers/writer.h"

typedef struct ExportCounts {
    uint64_t elements[ELEMENT_KINDS];
} ExportCounts;

/* Collective. See output_open for the meaning of `path`. Edges that have lost an end are left out.
 * Warns of what the format cannot hold. */
MUST_CHECK bool export_snapshot(Arena *arena, const Snapshot *snapshot, const Writer *writer,
                                const char *path, ExportCounts *counts);

/* Collective. Writes a folder that an import applies to the earlier version to get the later: the
 * elements that are new, the properties that have changed, and lists of deletions as CSV. */
MUST_CHECK bool export_changes(Arena *arena, const Snapshot *earlier, const Snapshot *later,
                               const Writer *writer, const char *path, ExportCounts *written,
                               ExportCounts *removed);
