/* The elements are cut out of the text by counting braces, and read as lines would be. What is left
 * is the envelope, which goes to a parser of its own with {} in the place of each element. */
#include "loader/formats/graphson_document.h"

#include "loader/formats/graphson_element.h"
#include "loader/lines.h"

enum {
    ENVELOPE_DEEPEST = 63 /* Each level has a bit in a word. */
};

typedef struct JsonEnvelope {
    yajl_handle parser;
    bool wrapped;
    bool has_list; /* The top-level value has had a list of elements, or needs none. */
    int depth;
    uint64_t arrays;  /* A bit for each open level that is an array; the innermost is lowest. */
    int list_depth;   /* Of the key whose value lists elements; -1 outside such a value. */
    ElementKind kind; /* Of those elements. */
    const char *fault;
} JsonEnvelope;

typedef struct Document {
    const Source *source;
    JsonEnvelope envelope;

    Buffer pending; /* The element or the stretch of envelope that earlier pieces have begun. */
    uint64_t line;  /* The line on which that begins. */
    size_t depth;   /* Within the element; 0 in the envelope. */
    bool quoted;
    bool escaped;
} Document;

static bool in_list(const JsonEnvelope *envelope) {
    return envelope->list_depth >= 0 && envelope->arrays & 1;
}

static int on_begin(JsonEnvelope *envelope, bool array) {
    if (envelope->depth == ENVELOPE_DEEPEST) {
        envelope->fault = "the JSON around the vertices nests too deep";
        return false;
    }
    if (envelope->depth == 0) {
        envelope->list_depth = array ? 0 : -1;
        envelope->has_list = array || !envelope->wrapped;
        envelope->kind = KIND_VERTEX;
    }
    if (!array && envelope->arrays & 1 && !in_list(envelope)) {
        envelope->fault = "a list of objects is under neither \"vertices\" nor \"edges\"";
        return false;
    }
    envelope->depth++;
    envelope->arrays = envelope->arrays << 1 | array;
    return true;
}

static int on_object(void *envelope) {
    return on_begin(envelope, false);
}

static int on_array(void *envelope) {
    return on_begin(envelope, true);
}

static int on_end(void *data) {
    JsonEnvelope *envelope = data;
    envelope->arrays >>= 1;
    if (--envelope->depth <= envelope->list_depth) {
        envelope->list_depth = -1;
    }
    if (envelope->depth == 0 && !envelope->has_list) {
        envelope->fault = "this object has neither \"vertices\" nor \"edges\"";
    }
    return !envelope->fault;
}

static int on_key(void *data, const unsigned char *characters, size_t length) {
    JsonEnvelope *envelope = data;
    Text key = {(const char *)characters, length};
    if (envelope->list_depth < 0 || envelope->depth == envelope->list_depth) {
        envelope->list_depth =
            text_is(key, "vertices") || text_is(key, "edges") ? envelope->depth : -1;
        envelope->kind = text_is(key, "edges") ? KIND_EDGE : KIND_VERTEX;
        envelope->has_list |= envelope->list_depth >= 0;
    } else if (!text_is(key, "@type") && !text_is(key, "@value")) {
        envelope->fault = "\"vertices\" and \"edges\" must be arrays";
    }
    return !envelope->fault;
}

static int on_scalar(void *data) {
    JsonEnvelope *envelope = data;
    if (in_list(envelope) || envelope->depth == 0) {
        envelope->fault = "a vertex or an edge must be an object";
    }
    return !envelope->fault;
}

static int on_bool(void *envelope, int truth) {
    (void)truth;
    return on_scalar(envelope);
}

static int on_number(void *envelope, const char *text, size_t length) {
    (void)text;
    (void)length;
    return on_scalar(envelope);
}

/* Version 1 writes a list as ["java.util.ArrayList", […]]. */
static int on_string(void *envelope, const unsigned char *text, size_t length) {
    return text_starts_with((Text){(const char *)text, length}, text_of("java.util.")) ||
           on_scalar(envelope);
}

static bool fail_on_line(const Document *document, const Appender *appender, uint64_t line,
                         const char *cause) {
    return load_report_fail(appender->report, ERROR_INVALID,
                            origin_of(document->source->number, line), "%s", cause);
}

/* Nothing can be set aside when the envelope is malformed, so that is always an error. */
static bool read_envelope(Document *document, ElementReader *elements, Text text) {
    JsonEnvelope *envelope = &document->envelope;
    if (text.length == 0 || yajl_parse(envelope->parser, (const unsigned char *)text.data,
                                       text.length) == yajl_status_ok) {
        return true;
    }
    size_t before = LARGER(yajl_get_bytes_consumed(envelope->parser), 1) - 1;
    uint64_t line = document->line + lines_count(text, SMALLER(before, text.length));
    TRY(envelope->fault ||
        (envelope->fault = json_error_message(elements->decoder.arena, envelope->parser)));
    return fail_on_line(document, elements->appender, line, envelope->fault);
}

static bool hold(Document *document, const Appender *appender, Text text) {
    if (document->pending.count + text.length > LONGEST_RECORD) {
        return load_report_fail(appender->report, ERROR_LIMIT,
                                origin_of(document->source->number, document->line),
                                "a record is longer than %d MB", LONGEST_RECORD >> 20);
    }
    return buffer_add_text(&document->pending, text);
}

/* Reads the element, or the stretch of envelope, that ends with `text`. */
static bool read_stretch(Document *document, ElementReader *elements, Text text, bool is_element) {
    if (document->pending.count) {
        TRY(hold(document, elements->appender, text));
        text = buffer_text(&document->pending);
    }
    if (is_element) {
        ElementKind kind = in_list(&document->envelope) ? document->envelope.kind : KIND_VERTEX;
        TRY(element_reader_read(elements, text, document->line, kind));
    }
    TRY(read_envelope(document, elements, is_element ? text_of("{}") : text));
    document->line += lines_count(text, text.length);
    document->pending.count = 0;
    return true;
}

/* The next { of the envelope, or the } that ends the element in hand; `end` if there is none. */
static const char *find_boundary(Document *document, const char *at, const char *end) {
    static const bool NOTABLE[256] = {['"'] = 1, ['\\'] = 1, ['\n'] = 1, ['{'] = 1, ['}'] = 1};
    if (document->escaped && at < end) {
        document->escaped = false;
        at++;
    }
    bool quoted = document->quoted;
    for (; at < end; at++) {
        if (!NOTABLE[(unsigned char)*at]) {
            continue;
        }
        if (*at == '"') {
            quoted = !quoted;
        } else if (*at == '\n') {
            /* A JSON string holds no line end, so a lost quote spoils only its own line. */
            quoted = false;
        } else if (*at == '\\') {
            document->escaped = quoted && at + 1 == end;
            at += quoted && at + 1 < end;
        } else if (!quoted && document->depth == 0) {
            if (*at == '{') {
                break;
            }
        } else if (!quoted && (document->depth += *at == '{' ? 1 : -1) == 0) {
            break;
        }
    }
    document->quoted = quoted;
    return at;
}

static bool finish(Document *document, ElementReader *elements) {
    bool in_element = document->depth > 0;
    TRY(read_stretch(document, elements, text_of(in_element ? "" : " "), in_element));
    /* An element that was cut short has already been rejected, which reports the cut. */
    return in_element || (document->envelope.depth == 0 && !document->quoted) ||
           fail_on_line(document, elements->appender, document->line,
                        "the JSON ends before its last bracket; was the file cut short?");
}

static bool read_piece(void *state, Piece piece, Appender *appender, Arena *scratch) {
    Document *document = state;
    const JsonEnvelope *envelope = &document->envelope;
    ElementReader elements;
    TRY(element_reader_open(&elements, document->source, appender, scratch));

    const char *start = piece.text.data;
    const char *end = start + piece.text.length;
    for (const char *at = start; (at = find_boundary(document, at, end)) < end; at++) {
        bool closes = *at == '}';
        TRY(read_stretch(document, &elements, (Text){start, (size_t)(at + closes - start)},
                         closes));
        start = at + closes;
        document->depth =
            !closes && (in_list(envelope) || (envelope->depth == 0 && !envelope->wrapped));
    }
    TRY(hold(document, appender, (Text){start, (size_t)(end - start)}));
    return !piece.last || finish(document, &elements);
}

static void close_parser(void *parser) {
    yajl_free(parser);
}

bool graphson_document_open(Arena *arena, const Source *source, bool wrapped,
                            FormatReader *reader) {
    static const yajl_callbacks callbacks = {
        .yajl_null = on_scalar,
        .yajl_boolean = on_bool,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    Document *document;
    TRY(ALLOCATE(arena, document, 1));
    *document =
        (Document){source, {.wrapped = wrapped, .list_depth = -1}, .pending = {arena}, .line = 1};

    yajl_handle parser = document->envelope.parser =
        yajl_alloc(&callbacks, NULL, &document->envelope);
    TRY(parser || fail(arena_context(arena), ERROR_LIMIT, "out of memory"));
    TRY(arena_defer(arena, close_parser, parser));
    yajl_config(parser, yajl_allow_multiple_values, 1);
    *reader = (FormatReader){SPLIT_NOWHERE, .state = document, .read = read_piece};
    return true;
}
