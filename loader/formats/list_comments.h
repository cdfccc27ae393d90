/* Tells the comments of a list from records whose first id begins with # or %, as hashtags and
 * percent-encoded names do. Everything here is local. */
#pragma once

#include "loader/formats/list_layout.h"

#define DOUBTFUL_COMMENT \
    "may be a comment or a record; pass --comments yes if it is a comment, or --comments no"

typedef enum LineKind {
    LINE_SKIPPED,
    LINE_RECORD,
    LINE_DOUBTFUL,
} LineKind;

/* Whether trimmed text begins with a comment's mark. */
static inline bool text_is_marked(Text text) {
    return text.length && (text.data[0] == '#' || text.data[0] == '%');
}

/* Whether trimmed, marked text begins as an id might: "#rain", but not "# rain" or "#nodes:". */
bool list_mark_may_begin_id(Text text);

/* Sets the layout's `marked`, and moves its `start` past the first comments. Its separator and
 * widths must be set. `has_numbered_sources` says that all unmarked records begin with a number. */
MUST_CHECK bool list_comments_survey(const LoadReport *report, Text head, bool has_numbered_sources,
                                     ListLine *line, ListLayout *layout);

/* Tells what a line is, and splits it unless it is skipped. */
MUST_CHECK bool list_line_read(const ListLayout *layout, Text text, ListLine *line, LineKind *kind);
