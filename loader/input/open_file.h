/* A file whose format is known, and the four ways to read one. For this folder alone. */
#pragma once

#include "base/file.h"
#include "loader/input/input.h"
#include "loader/input/stream.h"
#include "loader/lines.h"

typedef enum FileAccess {
    ACCESS_NONE,       /* It is empty. */
    ACCESS_BLOCKS,     /* Every rank reads its share of the bytes. */
    ACCESS_SCATTERED,  /* Its owner cuts the text into pieces, and scatters them to the ranks. */
    ACCESS_SERIAL,     /* One thread of its owner parses all of it. */
    ACCESS_ROW_GROUPS, /* It is an Arrow table, whose groups of rows are shared among the ranks. */
} FileAccess;

typedef struct OpenFile {
    const Source *source;
    FormatReader reader;
    FileAccess access;
    Delimiters delimiters;

    uint64_t line; /* On which the text that is yet to be read begins. */

    File *file; /* For blocks: the records lie from `offset` up to `size`. */
    uint64_t offset;
    uint64_t size;
    Quoting quoting; /* At `offset`. */

    struct ArrowTable *table;

    Stream *stream;
    Buffer pending;   /* What the stream has given and no piece has taken. */
    uint64_t counted; /* The stored bytes that have been reported as progress. */
    bool finished;
} OpenFile;

/* Files that are read at the same time. */
typedef struct FileGroup {
    Arena *arena;
    LoadReport *report;
    Load *load;
    OpenFile *files;
    size_t count;
    bool has_only_edges; /* True only if the earlier groups did too; see load_expect_only_edges. */
    Arena **scratches;   /* By thread. */
} FileGroup;

enum {
    PIECES_PER_THREAD =
        2 /* Between two exchanges. More would even out the work, and cost memory. */
};

/* Collective. Each reads the files of the group that have its kind of access. */
MUST_CHECK bool group_read_blocks(FileGroup *group);
MUST_CHECK bool group_read_scattered(FileGroup *group);
MUST_CHECK bool group_read_serial(FileGroup *group);
MUST_CHECK bool group_read_row_groups(FileGroup *group);

/* The rest are local. */

/* Gives a piece to the file's reader, with the appender and the scratch arena of `thread`. */
MUST_CHECK bool group_parse(const FileGroup *group, const OpenFile *file, Piece piece, int thread);

/* Adds about `size` bytes of the stream to those pending, or fails with the stream's problem. */
MUST_CHECK bool group_read_stream(const FileGroup *group, OpenFile *file, size_t size);

/* Fails if the record that `text` ends with, or ends within, is past the limit. The text begins
 * with a record, on `line`. */
MUST_CHECK bool group_check_length(const FileGroup *group, const OpenFile *file, Text text,
                                   uint64_t line);
