/* Where an export goes: one file, stdout, or a folder whose files are shared by all ranks or are a
 * part for each. Nothing appears before output_publish. Everything here is collective. */
#pragma once

#include "loader/export/compression.h"

typedef struct ExportOutput ExportOutput;

/* A path that ends with a slash or names a folder gets parts, and "-" is stdout. `ending` is that
 * of the files in a folder. Fails now if the path cannot be written. */
MUST_CHECK ExportOutput *output_open(Arena *arena, const char *path, const char *ending,
                                     bool several_files);

/* Local. The compressor that the caller must apply to what it appends. */
Compressor output_compressor(const ExportOutput *output);

typedef enum OutputFile {
    FILE_OF_GRAPH,
    FILE_OF_VERTICES,
    FILE_OF_EDGES,
    FILE_OF_DELETED_VERTICES, /* These two are always CSV. */
    FILE_OF_DELETED_EDGES,
    OUTPUT_FILES,
} OutputFile;

/* The header and the footer are plain text, and each part gets its own. */
MUST_CHECK bool output_begin(ExportOutput *output, OutputFile file, Text header);
MUST_CHECK bool output_append(ExportOutput *output, Text bytes);
MUST_CHECK bool output_end(ExportOutput *output, Text footer);

/* Where a file lies until the folder is published. */
typedef struct OutputPlace {
    const char *folder;
    const char *path;
    const char *name; /* Of the export, for messages. */
    bool is_part;     /* Otherwise all ranks have the same path. */
} OutputPlace;

/* Local. In place of output_begin, output_append and output_end, for a file of a folder that the
 * caller writes and syncs. */
MUST_CHECK bool output_place(const ExportOutput *output, OutputFile file, OutputPlace *place);

MUST_CHECK bool output_publish(ExportOutput *output);
