/* Cuts a script into statements, reading no further than it must, so that a program can drive
 * Shoal through a pipe. Rank 0 reads, and every rank gets each statement.
 *
 * A statement ends at a semicolon, or at a line end outside brackets unless it goes on: a dot, a
 * comma or an operator ends the line, or a dot, `as`, `return` or `limit` begins the next. The ;[]
 * that silences a statement is part of it. */
#pragma once

#include "base/lexer.h"

enum {
    LONGEST_STATEMENT = 256 << 20 /* In bytes. */
};

typedef struct Script Script;

/* Local. A script in a file, which is stdin if `path` is "-"; or one that is given as `text`. */
MUST_CHECK Script *script_open(Arena *arena, const char *path);
MUST_CHECK Script *script_of_text(Arena *arena, Text text);

/* Local. Whether it is stdin, whose writer may wait for one statement's answer before it sends the
 * next. */
bool script_is_interactive(const Script *script);

/* Collective. The next statement, in `arena`. Its text is empty at the script's end. */
MUST_CHECK bool script_next(Script *script, Arena *arena, Passage *passage);

/* For rank 0, to read through a script that is not interactive before it runs. script_preview is a
 * local script_next whose text lasts only until the next call. script_rewind returns to the
 * beginning. */
MUST_CHECK bool script_preview(Script *script, Passage *passage);
MUST_CHECK bool script_rewind(Script *script);
