/* The reader interface: what a file format gives the import, which does the rest (finding files,
 * decompressing, decoding, and sharing the text out among ranks and threads). */
#pragma once

#include "loader/appender.h"
#include "loader/lines.h"
#include "loader/load.h"

/* Whether an id such as 2.0 is text or an integer; see id_spelling.h. */
typedef enum IdSpelling {
    IDS_UNSTATED,
    IDS_TEXT,
    IDS_INTEGERS,
    IDS_SEEM_INTEGERS, /* Judged by the first rows; a later id such as 1.5 is an error. */
    IDS_SEEM_REALS,    /* As the last, but those rows have no bare integer, so 1.000 is 1. */
} IdSpelling;

typedef enum HeaderPresence {
    HEADER_UNSTATED,
    HEADER_PRESENT,
    HEADER_ABSENT,
} HeaderPresence;

/* In an edge or vertex list, the meaning of a line that begins with # or % and has the cells of a
 * record. */
typedef enum MarkedLines {
    MARKED_UNSTATED,
    MARKED_COMMENTS,
    MARKED_RECORDS,
} MarkedLines;

/* What the rows of a table are. */
typedef enum Holds {
    HOLDS_UNSTATED,
    HOLDS_VERTICES,
    HOLDS_EDGES,
} Holds;

/* A column that --ignore names. An array of them ends with one that has no name. */
typedef struct IgnoredColumn {
    Text name;
    bool is_found; /* In any file. */
} IgnoredColumn;

/* The flags that apply to one file. Any may be NULL. */
typedef struct FileOptions {
    const char *format;
    const struct Format *plugin; /* The format, if it is a plugin's. */
    const char *encoding;
    const char *label;
    const char *id_column; /* COLUMN[:SPACE], as the next two. */
    const char *from_column;
    const char *to_column;
    bool expects_edges;    /* The flags just before the file named ends and no id. */
    const char *separator; /* One byte. */
    Locale locale;
    IdSpelling ids;
    HeaderPresence header;
    MarkedLines comments;
    Directedness directedness; /* It overrules what the file says. */
    const char *escape;        /* One byte. */
    IgnoredColumn *ignored;
    Holds holds;
    const KeyTypes *types; /* For a reader that has the text of a typed value. */
} FileOptions;

/* What the files opened so far have settled for the rest of the import. Only a format's `open`
 * changes it, so it is the same on all ranks. */
typedef struct EarlierFiles {
    Arena *arena;              /* It lasts for the import. */
    Origin real_id_as_integer; /* The first id such as 2.0 that became an integer, or 0. */
    bool has_real_id_as_text;
    const struct ArrowHeader *arrow_header; /* The latest; see arrow/import_header.h. */
    struct HeaderFiles *headers;            /* See csv/header_files.h. */
} EarlierFiles;

typedef struct Source {
    const char *path;
    const char *name; /* The file's name, in lower case and without the ending of a compression. */
    uint32_t number;  /* In the load report; see origin_of. */
    FileOptions options;
    bool is_pipe; /* Only rank 0 can read it, and only once. */
    EarlierFiles *earlier;
    int owner; /* The rank that opens it. */

    /* A rank's part of a table in memory, whose name is the path. Only the owner may have a stream.
     */
    bool is_in_memory;
    struct ArrowArrayStream *batches;
} Source;

static inline bool source_is_named(const Source *source, const char *ending) {
    return text_ends_with(text_of(source->name), text_of(ending));
}

#define HEADER_WORD "header"

/* Files with "header" in their name are opened first, since other files may need their headers. */
static inline bool source_may_be_header(const Source *source) {
    return strstr(source->name, HEADER_WORD);
}

/* The label that the file's flags give; empty if they give none. */
static inline Text source_label(const Source *source) {
    return text_of(source->options.label ? source->options.label : "");
}

/* The origin of the line on which `part` of the head begins. */
static inline Origin source_origin(const Source *source, Text head, Text part) {
    return origin_of(source->number, 1 + lines_count(head, (size_t)(part.data - head.data)));
}

enum {
    /* The head is the start of a file, which a format sees before reading it. */
    HEAD_BYTES = 1 << 20,
    LONGEST_RECORD = 1 << 30, /* In bytes. */
};

/* Where the text of a file may be cut. */
typedef enum Splitting {
    SPLIT_LINES,        /* After any line end. */
    SPLIT_QUOTED_LINES, /* After a line end that is outside quotes. */
    SPLIT_TERMINATORS,  /* After the terminator of a binary record. */
    SPLIT_NOWHERE,      /* One thread of one rank reads it all, in order. */
} Splitting;

typedef struct Piece {
    Text text;     /* Decompressed, in UTF-8 and without a byte-order mark. */
    uint64_t line; /* The line of its first byte, from 1. */
    bool last;     /* The file ends here. The last piece may be empty. */
} Piece;

/* How to read one file. */
typedef struct FormatReader {
    Splitting splitting;
    size_t skipped; /* Bytes of the head that `open` has dealt with: titles and the header. */
    void *state;

    /* Local. Puts the records of a piece into the appender. Pieces that were cut at lines hold
     * whole records, and are read by many threads at once, so `state` must not change. Pieces of a
     * file that splits nowhere come one after another, to one appender, cut at any byte. The text
     * has not been checked to be valid UTF-8. `scratch` is cleared after the piece. */
    bool (*read)(void *state, Piece piece, Appender *appender, Arena *scratch);

    Delimiters delimiters; /* For SPLIT_QUOTED_LINES and SPLIT_TERMINATORS. */

    /* Collective, after the last piece; may be NULL. */
    bool (*finish)(void *state, Load *load);

    bool has_only_edges; /* A hint; see load_expect_only_edges. */
} FormatReader;

typedef struct Format {
    const char *name; /* As --format spells it; NULL if it cannot be asked for. */

    /* Its confidence that a file is of this format, from 0 (it is not) to 100. */
    int (*recognise)(const Source *source, Text head);

    /* Local, on all ranks with the same head, which is the `whole` file if that is short. What it
     * allocates in `arena` lasts until the file has been read. */
    bool (*open)(Arena *arena, LoadReport *report, const Source *source, Text head, bool whole,
                 FormatReader *reader);
} Format;
