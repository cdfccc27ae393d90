/* Reads lines from the terminal, with libedit's editing and history, and completion on Tab.
 * Everything here is local. */
#pragma once

#include "base/buffer.h"

typedef struct LineEditor LineEditor;

/* The history lies in ~/.shoal_history. Labels and keys come from the database at that path. */
MUST_CHECK LineEditor *editor_open(Arena *arena, const char *database_path);

typedef enum InputEvent {
    INPUT_LINE,
    INPUT_INTERRUPT, /* Ctrl-C, or any other signal. */
    INPUT_END,       /* Ctrl-D, or the terminal has gone. */
} InputEvent;

/* Prompts for a line, and appends it to the entry that it continues. */
MUST_CHECK bool editor_read(LineEditor *editor, Buffer *entry, InputEvent *input);

/* Whether more has been typed already, as when several lines are pasted. */
bool editor_has_more(void);

/* Adds an entry, of however many lines, to the history, and saves that. */
MUST_CHECK bool editor_remember(LineEditor *editor, Text entry);
