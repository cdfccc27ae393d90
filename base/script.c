#include "base/script.h"

#include "base/cluster.h"
#include "base/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    READ_BYTES = 1 << 16,
    END = -1,
};

struct Script {
    Context *context;
    const char *name;
    File *file;     /* NULL for a text. */
    bool ended;     /* Everything has been read. */
    bool keeps_all; /* All that was read stays in `bytes`, since it cannot be read again. */
    Buffer bytes;
    size_t taken;  /* Bytes that earlier statements have used. */
    uint64_t line; /* Of the first byte that is not taken. */
    uint64_t column;
    bool after_cr;
    bool is_interactive; /* It is stdin, so the next statement may be long in coming. */
};

static Script *script_new(Arena *arena) {
    Script *script;
    if (ALLOCATE(arena, script, 1)) {
        *script = (Script){arena_context(arena), .bytes = {arena}, .line = 1, .column = 1};
    }
    return script;
}

Script *script_open(Arena *arena, const char *path) {
    Script *script = script_new(arena);
    if (!script) {
        return NULL;
    }
    script->is_interactive = strcmp(path, "-") == 0;
    script->name = script->is_interactive ? NULL : path;
    if (script->context->rank != 0) {
        return script;
    }
    if (!script->is_interactive) {
        script->file = file_open(arena, path, O_RDONLY);
    } else if (ALLOCATE(arena, script->file, 1)) {
        *script->file = (File){script->context, "stdin", STDIN_FILENO};
    }
    script->keeps_all =
        script->file && !script->is_interactive && lseek(script->file->descriptor, 0, SEEK_CUR) < 0;
    return script->file ? script : NULL;
}

Script *script_of_text(Arena *arena, Text text) {
    Script *script = script_new(arena);
    return script && buffer_add_text(&script->bytes, text) ? script : NULL;
}

bool script_is_interactive(const Script *script) {
    return script->is_interactive;
}

static bool read_more(Script *script) {
    Buffer *bytes = &script->bytes;
    if (script->taken && !script->keeps_all) {
        memmove(bytes->items, bytes->items + script->taken, bytes->count - script->taken);
        bytes->count -= script->taken;
        script->taken = 0;
    }
    if (bytes->count - script->taken > LONGEST_STATEMENT) {
        return fail(script->context, ERROR_LIMIT,
                    "the statement on line %lu is longer than %d MB; load data by `shoal import`",
                    script->line, LONGEST_STATEMENT >> 20);
    }
    size_t size;
    TRY(buffer_reserve(bytes, READ_BYTES));
    TRY(file_read_some(script->file, bytes->items + bytes->count, READ_BYTES, &size));
    bytes->count += size;
    return size > 0;
}

/* The byte at an offset past what is taken. A failure reads as the end, and stays in the context.
 */
static int byte_at(Script *script, size_t offset) {
    while (script->taken + offset >= script->bytes.count) {
        if (!script->file || script->ended || !read_more(script)) {
            script->ended = true;
            return END;
        }
    }
    return (unsigned char)script->bytes.items[script->taken + offset];
}

static bool has_at(Script *script, size_t offset, const char *text) {
    for (; *text; text++) {
        TRY(byte_at(script, offset++) == (unsigned char)*text);
    }
    return true;
}

static void take(Script *script, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char byte = script->bytes.items[script->taken++];
        script->line += byte == '\r' || (byte == '\n' && !script->after_cr);
        script->column = lexer_ends_line(byte) ? 1 : script->column + !utf8_continues(byte);
        script->after_cr = byte == '\r';
    }
}

/* Skips one space or comment. An unclosed comment is left for the parser to report. */
static size_t skip_blank(Script *script, size_t offset) {
    int byte = byte_at(script, offset);
    if (has_at(script, offset, NO_BREAK_SPACE)) {
        return offset + strlen(NO_BREAK_SPACE);
    }
    if (byte != '/') {
        return offset + (byte != END && isspace(byte));
    }
    size_t end = offset;
    if (has_at(script, offset, "//")) {
        while (!lexer_ends_line(byte_at(script, end)) && byte_at(script, end) != END) {
            end++;
        }
    } else if (has_at(script, offset, "/*")) {
        for (end += 4; !has_at(script, end - 2, "*/"); end++) {
            if (byte_at(script, end - 2) == END) {
                return offset;
            }
        }
    }
    return end;
}

static size_t skip_token(Script *script, size_t offset) {
    int first = byte_at(script, offset);
    bool unclosed_comment = first == '/' && has_at(script, offset, "/*");
    offset++;
    if (first != '"' && first != '\'' && first != '`' && !unclosed_comment) {
        return offset;
    }
    for (bool escaped = false;; offset++) {
        int byte = byte_at(script, offset);
        if (byte == END || (byte == first && !escaped && !unclosed_comment)) {
            return offset + (byte != END);
        }
        escaped = !escaped && byte == '\\';
    }
}

static size_t skip_spaces(Script *script, size_t offset) {
    while (byte_at(script, offset) == ' ' || byte_at(script, offset) == '\t') {
        offset++;
    }
    return offset;
}

static bool is_assigned(Script *script, size_t offset) {
    offset = skip_spaces(script, offset);
    int byte = byte_at(script, offset);
    return byte == '=' || (byte > 0 && strchr("+-*/", byte) && byte_at(script, offset + 1) == '=');
}

static bool goes_on_after(int byte) {
    return byte > 0 && strchr(".,=+-*/%&|", byte);
}

/* Whether the byte can be read without waiting for whoever drives the script. */
static bool has_arrived(const Script *script, size_t offset) {
    return !script->is_interactive || script->taken + offset < script->bytes.count ||
           poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0;
}

/* The offset after a ;[] whose semicolon lies at `offset`. 0 if no [] follows, or if it begins a
 * statement of its own. */
static size_t measure_empty_brackets(Script *script, size_t offset) {
    for (const char *expected = "[]"; *expected;) {
        int byte = has_arrived(script, ++offset) ? byte_at(script, offset) : END;
        if (byte != *expected && byte != ' ' && byte != '\t') {
            return 0;
        }
        expected += byte == *expected;
    }
    size_t end = offset + 1;
    int after = ' ';
    while (after == ' ' || after == '\t') {
        after = has_arrived(script, ++offset) ? byte_at(script, offset) : END;
    }
    return after == END || after == ';' || after == '/' || lexer_ends_line(after) ? end : 0;
}

static bool goes_on_at(Script *script, size_t offset) {
    static const char *const WORDS[] = {"as", "return", "limit"};
    for (size_t i = 0; i < LENGTH(WORDS); i++) {
        if (has_at(script, offset, WORDS[i])) {
            int after = byte_at(script, offset + strlen(WORDS[i]));
            return (after == END || !lexer_is_name_byte((char)after)) &&
                   !is_assigned(script, offset + strlen(WORDS[i]));
        }
    }
    return byte_at(script, offset) == '.';
}

static size_t measure_statement(Script *script) {
    size_t length = 0;
    size_t depth = 0;
    bool line_ended = false;
    for (size_t offset = 0;;) {
        int byte = byte_at(script, offset);
        size_t after = skip_blank(script, offset);
        if (after > offset) {
            for (; offset < after; offset++) {
                line_ended |= lexer_ends_line(byte_at(script, offset));
            }
            continue;
        }
        int last = length ? byte_at(script, length - 1) : END;
        if (byte == ';') {
            size_t silenced = measure_empty_brackets(script, offset);
            return silenced ? silenced : length;
        }
        if (byte == END ||
            (line_ended && !depth && !goes_on_after(last) && !goes_on_at(script, offset))) {
            return length;
        }
        depth += byte == '(' || byte == '[' || byte == '{';
        depth -= depth && (byte == ')' || byte == ']' || byte == '}');
        length = offset = skip_token(script, offset);
        line_ended = false;
    }
}

bool script_preview(Script *script, Passage *passage) {
    for (;;) {
        size_t skipped = byte_at(script, 0) == ';'     ? 1
                         : has_at(script, 0, "\uFEFF") ? 3
                                                       : skip_blank(script, 0);
        if (!skipped) {
            break;
        }
        take(script, skipped);
    }
    size_t length = measure_statement(script);
    Text text = length ? (Text){script->bytes.items + script->taken, length} : text_of("");
    *passage = (Passage){
        text,          script->name, script->line, script->column, clock_epoch_milliseconds(),
        unique_token()};
    take(script, length);
    return !script->context->failed;
}

bool script_rewind(Script *script) {
    if (script->file && !script->keeps_all) {
        TRY(lseek(script->file->descriptor, 0, SEEK_SET) == 0 ||
            fail_system(script->context, "read", script->name));
        script->bytes.count = 0;
        script->ended = false;
    }
    script->taken = 0;
    script->line = script->column = 1;
    script->after_cr = false;
    return true;
}

static bool cut_statement(Script *script, Buffer *message) {
    Passage header;
    return script_preview(script, &header) && buffer_append(message, &header, sizeof header) &&
           buffer_add_text(message, header.text);
}

bool script_next(Script *script, Arena *arena, Passage *passage) {
    Buffer message = {arena};
    bool cut = script->context->rank != 0 || cut_statement(script, &message);
    if (script->is_interactive) {
        cluster_idle(script->context);
    }
    Text bytes = buffer_text(&message);
    TRY(cut && cluster_broadcast(arena, 0, &bytes));
    memcpy(passage, bytes.data, sizeof *passage);
    passage->text = text_from(bytes, sizeof *passage);
    passage->script = script->name;
    return true;
}
