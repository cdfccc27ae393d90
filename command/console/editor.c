#include "command/console/editor.h"

#include "command/console/completion.h"
#include "loader/writers/table_cell.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    HISTORY_ENTRIES = 1000,
    MOST_LISTED = 200,
    LIST_GAP = 2,
};

struct LineEditor {
    Arena *scratch;
    const char *database_path;
    const char *history_path; /* NULL if the history is not saved. */
    EditLine *line;
    History *history;
    const Buffer *entry; /* The lines before the one at hand. */
};

static LineEditor *editor_of(EditLine *line) {
    void *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *prompt(EditLine *line) {
    return editor_of(line)->entry->count ? "  ...> " : "shoal> ";
}

/* Names come from the data, so they are escaped as cells are. */
static bool list_words(Arena *arena, const Names *words) {
    Buffer list = {arena};
    size_t count = SMALLER(words->count, MOST_LISTED);
    size_t widest = 0;
    size_t width;
    for (size_t i = 0; i < count; i++) {
        TRY(table_cell_add(&list, value_of_string(words->items[i]), &width));
        widest = LARGER(widest, width + LIST_GAP);
    }
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    size_t columns = LARGER(1, size.ws_col / LARGER(widest, 1));

    list.count = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(i % columns ? table_cell_pad(&list, list.count, widest - width)
                        : buffer_add_byte(&list, '\n'));
        TRY(table_cell_add(&list, value_of_string(words->items[i]), &width));
    }
    TRY(count == words->count || buffer_format(&list, "\n(and %zu more)", words->count - count));
    printf("%.*s\n", (int)list.count, list.items);
    return true;
}

static bool complete_line(LineEditor *editor, unsigned char *action) {
    const LineInfo *info = el_line(editor->line);
    Buffer typed = {editor->scratch};
    Completion completion;
    TRY(buffer_add_text(&typed, buffer_text(editor->entry)) &&
        buffer_append(&typed, info->buffer, (size_t)(info->cursor - info->buffer)));
    TRY(completion_find(editor->scratch, editor->database_path, buffer_text(&typed), &completion));
    if (*completion.addition) {
        *action = el_insertstr(editor->line, completion.addition) == 0 ? CC_REFRESH : CC_ERROR;
    } else if (completion.words.count) {
        TRY(list_words(editor->scratch, &completion.words));
        *action = CC_REDISPLAY;
    }
    return true;
}

/* Completes the word. A failure only rings the bell: the next statement will report what is wrong
 * with the database. */
static unsigned char on_tab(EditLine *line, int key) {
    (void)key;
    LineEditor *editor = editor_of(line);
    unsigned char action = CC_ERROR;
    if (editor_has_more()) {
        return el_insertstr(line, "\t") == 0 ? CC_REFRESH : CC_ERROR; /* It was pasted. */
    }
    if (!complete_line(editor, &action)) {
        context_recover(arena_context(editor->scratch));
    }
    arena_clear(editor->scratch);
    return action;
}

static void close_editor(void *resource) {
    LineEditor *editor = resource;
    if (editor->line) {
        el_end(editor->line);
    }
    if (editor->history) {
        history_end(editor->history);
    }
}

static void configure(LineEditor *editor) {
    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    if (editor->history_path) {
        history(editor->history, &event, H_LOAD, editor->history_path);
    }

    EditLine *line = editor->line;
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_SIGNAL, 1);
    el_set(line, EL_PROMPT, prompt);
    el_set(line, EL_HIST, history, editor->history);
    el_set(line, EL_ADDFN, "shoal-complete", "Complete a step, label or key", on_tab);
    el_set(line, EL_BIND, "^I", "shoal-complete", NULL);
    el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_source(line, NULL);
}

LineEditor *editor_open(Arena *arena, const char *database_path) {
    const char *home = getenv("HOME");
    LineEditor *editor;
    if (!ALLOCATE_ZEROED(arena, editor, 1) || !(editor->scratch = arena_child(arena)) ||
        (home && !(editor->history_path = arena_format(arena, "%s/.shoal_history", home))) ||
        !arena_defer(arena, close_editor, editor)) {
        return NULL;
    }
    setlocale(LC_CTYPE, "C.UTF-8"); /* Statements are UTF-8, whatever the user's locale. */
    editor->database_path = database_path;
    editor->line = el_init("shoal", stdin, stdout, stderr);
    editor->history = history_init();
    if (!editor->line || !editor->history) {
        fail(arena_context(arena), ERROR_LIMIT, "out of memory");
        return NULL;
    }
    configure(editor);
    return editor;
}

bool editor_read(LineEditor *editor, Buffer *entry, InputEvent *input) {
    int count;
    editor->entry = entry;

    /* libedit would prompt first, and the terminal would echo the keys that came in between. */
    el_set(editor->line, EL_PREP_TERM, 1);
    const char *line = el_gets(editor->line, &count);
    *input = line ? INPUT_LINE : count < 0 && errno == EINTR ? INPUT_INTERRUPT : INPUT_END;
    if (!line) {
        putchar('\n');
    }
    fflush(stdout);
    return !line || buffer_add_string(entry, line);
}

bool editor_has_more(void) {
    int waiting = 0;
    ioctl(STDIN_FILENO, FIONREAD, &waiting);
    return waiting > 0;
}

bool editor_remember(LineEditor *editor, Text entry) {
    HistEvent event;
    const char *text;
    TRY(text = arena_copy(editor->scratch, text_trim(entry)));
    if (*text && history(editor->history, &event, H_ENTER, text) > 0 && editor->history_path &&
        history(editor->history, &event, H_SAVE, editor->history_path) < 0) {
        warn(arena_context(editor->scratch), "cannot save the history in %s: %m",
             editor->history_path);
        editor->history_path = NULL;
    }
    arena_clear(editor->scratch);
    return true;
}
