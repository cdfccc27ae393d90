#include "loader/formats/xml_text.h"

#include "loader/input/stream.h"

#include <ctype.h>

/* `*kept` is how many of the last bytes the next piece should begin with. */
typedef bool PieceVisitor(void *job, Piece piece, size_t *kept);

/* Errors of the stream are ignored here, since the importing pass reports them. */
static bool visit_pieces(Arena *arena, XmlText text, PieceVisitor *visit, void *job) {
    size_t kept = 0;
    if (text.whole.length || text.source->is_pipe) {
        return !text.whole.length || visit(job, (Piece){text.whole, .last = true}, &kept);
    }
    Stream *stream;
    Buffer buffer = {arena};
    TRY(stream = stream_open(arena, text.source->path, text.source->options.encoding));
    while (!stream_has_ended(stream)) {
        TRY(stream_read(stream, &buffer, HEAD_BYTES));
        bool is_last = stream_has_ended(stream) && !stream_problem(stream);
        TRY(visit(job, (Piece){buffer_text(&buffer), .last = is_last}, &kept));
        memmove(buffer.items, buffer.items + buffer.count - kept, kept);
        buffer.count = kept;
    }
    return true;
}

typedef struct TagCount {
    Text name;
    size_t count;
} TagCount;

static bool count_in_piece(void *job, Piece piece, size_t *kept) {
    TagCount *tags = job;
    size_t length = tags->name.length;
    const char *end = piece.text.data + piece.text.length;
    for (const char *at = piece.text.data;
         (at = memmem(at, (size_t)(end - at), tags->name.data, length)); at++) {
        tags->count += at > piece.text.data && at + length < end &&
                       (at[-1] == '<' || at[-1] == ':') && isspace((unsigned char)at[length]);
    }
    *kept = SMALLER(length + 1, piece.text.length);
    return true;
}

bool xml_text_count_tags(Arena *arena, XmlText text, const char *name, size_t *count) {
    TagCount tags = {text_of(name)};
    TRY(visit_pieces(arena, text, count_in_piece, &tags));
    *count = tags.count;
    return true;
}

typedef struct XmlPass {
    XmlParser *parser;
    size_t to_skip;
} XmlPass;

static bool parse_piece(void *job, Piece piece, size_t *kept) {
    XmlPass *pass = job;
    piece.text = text_from(piece.text, SMALLER(pass->to_skip, piece.text.length));
    *kept = pass->to_skip = 0;
    return xml_parser_read(pass->parser, piece);
}

bool xml_text_parse(Arena *arena, XmlText text, XmlParser *parser) {
    return visit_pieces(arena, text, parse_piece, &(XmlPass){parser, parser->skipped});
}
