/* GraphSON: telling its layouts apart, and reading the one that has an element a line. */
#include "loader/formats/graphson_document.h"
#include "loader/formats/graphson_element.h"
#include "loader/lines.h"

enum {
    LAYOUT_BYTES = 1 << 16 /* Enough to tell the layout; every rank does so for every file. */
};

static int recognise(const Source *source, Text head) {
    Text text = text_trim(head);
    bool listed = text_starts_with(text, text_of("["));
    text = text_trim(text_from(text, listed));
    if (text_starts_with(text, text_of("{")) &&
        text_starts_with(text_trim(text_from(text, 1)), text_of("\""))) {
        return 100;
    }
    bool named = source_is_named(source, ".json") || source_is_named(source, ".jsonl") ||
                 source_is_named(source, ".graphson");
    return named ? 70 : 0;
}

static bool read_lines(void *source, Piece piece, Appender *appender, Arena *scratch) {
    ElementReader elements;
    TRY(element_reader_open(&elements, source, appender, scratch));
    for (; piece.text.length; piece.line++) {
        Text line = lines_take(&piece.text);
        TRY(line.length == 0 || element_reader_read(&elements, line, piece.line, KIND_VERTEX));
    }
    return true;
}

static bool is_wrapper(const Json *object) {
    const Json *typed = json_member(object, "@value");
    object = typed ? typed : object;
    const Json *nested = json_member(object, "graph");
    object = nested ? nested : object;
    return json_member(object, "vertices") || json_member(object, "edges");
}

/* Whether the first value runs over several lines. If it is never closed and the next line begins
 * another, it is only a line that was cut short. */
static bool is_pretty(const JsonTape *tape, Text head) {
    const Json *first = tape->tokens.items;
    Text rest = head;
    Text line = lines_take(&rest);
    bool closed = !tape->fault || first->length < tape->fault_offset;
    return line.length < first->length &&
           (closed || !text_starts_with(text_trim(rest), text_of("{")));
}

static bool open_graphson(Arena *arena, LoadReport *report, const Source *source, Text head,
                          bool whole, FormatReader *reader) {
    (void)report;
    (void)whole;
    Arena *scratch;
    JsonTape *tape;
    TRY((scratch = arena_child(arena)) && (tape = json_tape_open(scratch)));
    head = text_trim(head);
    head.length = SMALLER(head.length, LAYOUT_BYTES);
    TRY(json_tape_read(tape, head));
    const Json *first = tape->tokens.items;
    bool structured = tape->tokens.count && first->kind >= JSON_ARRAY;
    bool wrapped = structured && (first->kind == JSON_ARRAY || is_wrapper(first));
    bool pretty = structured && is_pretty(tape, head);
    arena_close(scratch);

    if (wrapped || pretty) {
        return graphson_document_open(arena, source, wrapped, reader);
    }
    *reader = (FormatReader){SPLIT_LINES, .state = (void *)source, .read = read_lines};
    return true;
}

const Format GRAPHSON_FORMAT = {"graphson", recognise, open_graphson};
