#include "loader/input/stream.h"

#include "base/file.h"
#include "loader/input/codec.h"

#include "loader/arrow/files.h"
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 1 << 17,
    LONGEST_CHARACTER = 4,
};

typedef struct ByteOrderMark {
    Text bytes;
    const char *encoding;
} ByteOrderMark;

static const ByteOrderMark BYTE_ORDER_MARKS[] = {
    {BYTES("\xEF\xBB\xBF"), "UTF-8"},    {BYTES("\xFF\xFE\0\0"), "UTF-32LE"},
    {BYTES("\0\0\xFE\xFF"), "UTF-32BE"}, {BYTES("\xFF\xFE"), "UTF-16LE"},
    {BYTES("\xFE\xFF"), "UTF-16BE"},
};

/* Bytes that one stage has made and the next has yet to use. */
typedef struct StreamBuffer {
    Text unread;
    bool ended; /* No more will follow them. */
    char bytes[BUFFER_BYTES];
} StreamBuffer;

struct Stream {
    Arena *arena;
    File *file;
    uint64_t position;
    const char *problem;
    bool ended;

    StreamBuffer stored;
    const Codec *codec; /* NULL if there is no compression. */
    Decompressor decompressor;

    StreamBuffer expanded;
    size_t mark_size;
    const char *encoding; /* NULL for UTF-8. */
    iconv_t decoder;
};

static const ByteOrderMark *find_mark(Text bytes) {
    for (size_t i = 0; i < LENGTH(BYTE_ORDER_MARKS); i++) {
        if (text_starts_with(bytes, BYTE_ORDER_MARKS[i].bytes)) {
            return &BYTE_ORDER_MARKS[i];
        }
    }
    return NULL;
}

/* Moves what is unread to the front, and gives the room after it. */
static Room make_room(StreamBuffer *buffer) {
    if (buffer->unread.length) {
        memmove(buffer->bytes, buffer->unread.data, buffer->unread.length);
    }
    buffer->unread.data = buffer->bytes;
    return (Room){buffer->bytes + buffer->unread.length, BUFFER_BYTES - buffer->unread.length};
}

static void copy(StreamBuffer *from, Room *to) {
    size_t size = SMALLER(from->unread.length, to->size);
    memcpy(to->at, from->unread.data, size);
    room_advance(&from->unread, size, to, size);
}

static bool refill_stored(Stream *stream) {
    StreamBuffer *stored = &stream->stored;
    for (Room room = make_room(stored); room.size && !stored->ended;) {
        size_t size;
        TRY(file_read_some(stream->file, room.at, room.size, &size));
        room = (Room){room.at + size, room.size - size};
        stored->unread.length += size;
        stream->position += size;
        stored->ended = size == 0;
    }
    return true;
}

/* Fills the room with decompressed bytes, unless they end. */
static bool expand(Stream *stream, Room *room) {
    const Codec *codec = stream->codec;
    Decompressor *decompressor = &stream->decompressor;
    while (room->size && !stream->expanded.ended) {
        TRY(stream->stored.unread.length || refill_stored(stream));
        bool drained = stream->stored.unread.length == 0;
        size_t before = room->size;
        if (!codec) {
            copy(&stream->stored, room);
        } else if (!drained || decompressor->within_member) {
            TRY(codec->expand(decompressor, &stream->stored.unread, room));
        }

        bool stuck = drained && room->size == before;
        if (codec && decompressor->corruption) {
            TRY(stream->problem = arena_format(stream->arena, "the %s data is corrupt (%s)",
                                               codec->name, decompressor->corruption));
        } else if (codec && stuck && decompressor->within_member) {
            TRY(stream->problem =
                    arena_format(stream->arena, "the %s data is cut short", codec->name));
        }
        stream->expanded.ended = stuck || stream->problem;
    }
    return true;
}

static bool refill_expanded(Stream *stream) {
    Room room = make_room(&stream->expanded);
    TRY(expand(stream, &room));
    stream->expanded.unread.length = BUFFER_BYTES - room.size;
    return true;
}

static bool decode(Stream *stream, Room *room) {
    StreamBuffer *expanded = &stream->expanded;
    while (room->size >= LONGEST_CHARACTER && !stream->ended) {
        size_t status = iconv(stream->decoder, (char **)&expanded->unread.data,
                              &expanded->unread.length, &room->at, &room->size);
        int cause = status == (size_t)-1 ? errno : 0;
        if (cause == E2BIG) {
            break;
        }
        stream->ended = cause == EILSEQ || expanded->ended;
        if (!stream->ended) {
            TRY(refill_expanded(stream));
        } else if (cause && !stream->problem) {
            TRY(stream->problem =
                    arena_format(stream->arena, "the text is not valid %s", stream->encoding));
        }
    }
    return true;
}

bool stream_read(Stream *stream, Buffer *text, size_t size) {
    size += stream->encoding ? LONGEST_CHARACTER - 1 : 0;
    TRY(buffer_reserve(text, size));
    Room room = {text->items + text->count, size};
    if (stream->encoding) {
        TRY(decode(stream, &room));
    } else {
        copy(&stream->expanded, &room);
        TRY(expand(stream, &room));
        stream->ended = stream->expanded.ended && !stream->expanded.unread.length;
    }
    text->count += size - room.size;
    return true;
}

static void close_stream(void *data) {
    Stream *stream = data;
    if (stream->encoding) {
        iconv_close(stream->decoder);
    }
}

static bool choose_compression(Stream *stream, const char *path) {
    TRY(refill_stored(stream));
    stream->codec = codec_choose(path, stream->stored.unread);
    stream->decompressor.arena = stream->arena;
    TRY((!stream->codec || stream->codec->open(&stream->decompressor)) && refill_expanded(stream));

    Text start = stream->expanded.unread;
    if (arrow_format_of_bytes(start, &(shoal_arrow_format){0})) {
        return fail(
            arena_context(stream->arena), ERROR_UNSUPPORTED,
            "%s is Parquet or Arrow in an archive or a pipe; import it from a file of its own",
            path);
    }
    const char *binary =
        stream->codec && codec_choose("", start) ? "compressed twice" : binary_format_name(start);
    return !binary ||
           fail(arena_context(stream->arena), ERROR_UNSUPPORTED,
                "%s is %s; import what it holds as text, plain or as .gz or .zst", path, binary);
}

static bool choose_encoding(Stream *stream, const char *encoding) {
    const ByteOrderMark *mark = find_mark(stream->expanded.unread);
    if (mark) {
        encoding = mark->encoding;
        stream->mark_size = mark->bytes.length;
        stream->expanded.unread = text_from(stream->expanded.unread, stream->mark_size);
    }
    if (!encoding || text_is_any_case(text_of(encoding), "utf-8")) {
        return true;
    }
    stream->decoder = iconv_open("UTF-8", encoding);
    if (stream->decoder == (iconv_t)-1) {
        return fail(arena_context(stream->arena), ERROR_SYNTAX,
                    "unknown encoding \"%s\"; `iconv --list` gives their names", encoding);
    }
    stream->encoding = encoding;
    return true;
}

static bool open_file(Stream *stream, const char *path) {
    if (strcmp(path, "-") != 0) {
        return (stream->file = file_open_stream(stream->arena, path, O_RDONLY));
    }
    TRY(ALLOCATE(stream->arena, stream->file, 1));
    *stream->file = (File){arena_context(stream->arena), "standard input", STDIN_FILENO};
    return true;
}

Stream *stream_open(Arena *arena, const char *path, const char *encoding) {
    Stream *stream;
    if (!ALLOCATE_ZEROED(arena, stream, 1)) {
        return NULL;
    }
    stream->arena = arena;
    bool opened = arena_defer(arena, close_stream, stream) && open_file(stream, path) &&
                  choose_compression(stream, path) && choose_encoding(stream, encoding);
    return opened ? stream : NULL;
}

bool stream_has_ended(const Stream *stream) {
    return stream->ended;
}

uint64_t stream_position(const Stream *stream) {
    return stream->position;
}

const char *stream_problem(const Stream *stream) {
    return stream->ended ? stream->problem : NULL;
}

bool stream_is_verbatim(const Stream *stream, uint64_t *start) {
    *start = stream->mark_size;
    return !stream->codec && !stream->encoding;
}
