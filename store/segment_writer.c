#include "store/segment_writer.h"

#include "base/compression.h"
#include "base/packing.h"
#include "base/protobuf.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    /* Bytes reserved for a small part, so that most need no second allocation. */
    USUAL_SMALL_PART = 96
};

struct SegmentWriter {
    Arena *arena;
    const char *folder;
    pthread_mutex_t lock;
    File *file;
    Disk__SegmentEntry *entry;
    Disk__Footer *footer;
    Buffer small_parts;
};

SegmentWriter *segment_writer_open(Arena *arena, const char *folder, uint64_t version) {
    SegmentWriter *writer;
    if (!ALLOCATE(arena, writer, 1)) {
        return NULL;
    }
    *writer = (SegmentWriter){arena, folder, PTHREAD_MUTEX_INITIALIZER, .small_parts = {arena}};
    writer->entry = message_new(arena, &disk__segment_entry__descriptor);
    writer->footer = message_new(arena, &disk__footer__descriptor);
    if (!writer->entry || !writer->footer) {
        return NULL;
    }
    writer->entry->version = version;
    writer->entry->name = arena_format(arena, "%08" PRIu64 "-%016" PRIx64, version, unique_token());
    return writer->entry->name ? writer : NULL;
}

static bool is_stored(const Field *field) {
    return field->facet < FACET_CELLS && field->column.count;
}

static bool pack(Buffer *packed, const Field *field) {
    packed->count = 0;
    return column_pack(packed, &field->column);
}

/* The key keeps its zero byte, so that a reader need not copy it. */
static bool add_to_list(Buffer *list, const Field *field, Text packed) {
    return buffer_add_byte(list, field->facet) &&
           (!facet_is_property(field->facet) ||
            buffer_add_sized(list, (Text){field->key, strlen(field->key) + 1})) &&
           buffer_add_sized(list, packed);
}

/* Packs all columns into `list`, and sets `*small` to whether they fit a small part. It stops as
 * soon as they do not. */
static bool list_if_small(const Rows *rows, Buffer *packed, Buffer *list, bool *small) {
    size_t most = arena_context(rows->arena)->chunk_sizes.small_bytes;
    *small = rows->count <= most;
    for (size_t i = 0; *small && i < rows->fields.count; i++) {
        const Field *field = rows->fields.items[i];
        TRY(!is_stored(field) ||
            (pack(packed, field) && add_to_list(list, field, buffer_text(packed))));
        *small = list->count <= most;
    }
    return true;
}

/* Under the lock. */
static bool add_small_part(SegmentWriter *writer, const Disk__Part *part, uint32_t label,
                           Text columns) {
    const uint64_t numbers[SMALL_PART_NUMBERS] = {
        part->kind,
        part->action,
        part->shard,
        label,
        part->rows,
        part->first_place,
        part->last_place - part->first_place,
        part->first_source,
        part->last_source - part->first_source,
        part->id_base,
    };
    for (size_t i = 0; i < LENGTH(numbers); i++) {
        TRY(buffer_add_varint(&writer->small_parts, numbers[i]));
    }
    writer->footer->small_part_count++;
    return buffer_add_sized(&writer->small_parts, columns);
}

/* Compresses `plain` onto the end of `blocks`, and says where it lies in them. */
static bool add_block(Arena *arena, Text plain, Buffer *blocks, Disk__Block **block) {
    size_t offset = blocks->count;
    bool is_temporary = arena_context(arena)->process->unsynced_folder;
    TRY((is_temporary ? compression_append_quickly : compression_append)(blocks, plain) &&
        (*block = message_new(arena, &disk__block__descriptor)));
    (*block)->offset = offset;
    (*block)->size = blocks->count - offset;
    (*block)->checksum = hash_text(text_from(buffer_text(blocks), offset));
    return true;
}

static bool add_blocks(Arena *arena, Disk__Part *part, const Rows *rows, Buffer *packed,
                       Buffer *blocks) {
    size_t most = arena_context(arena)->chunk_sizes.small_bytes;
    Buffer list = {rows->arena};
    VECTOR_EACH(each, &rows->fields) {
        const Field *field = *each;
        if (!is_stored(field)) {
            continue;
        }
        TRY(pack(packed, field));
        if (facet_is_property(field->facet) && packed->count <= most) {
            TRY(add_to_list(&list, field, buffer_text(packed)));
            continue;
        }
        Disk__Block *block;
        TRY(add_block(arena, buffer_text(packed), blocks, &block) &&
            (block->key = arena_copy(arena, text_of(field->key))));
        block->facet = field->facet;
        TRY(MESSAGE_PUSH(arena, part, blocks, block));
    }
    return !list.count || add_block(arena, buffer_text(&list), blocks, &part->small_columns);
}

static bool open_file(SegmentWriter *writer) {
    const char *path;
    return writer->file ||
           ((path = arena_format(writer->arena, "%s/%s", writer->folder, writer->entry->name)) &&
            (writer->file = file_open(writer->arena, path, O_WRONLY | O_CREAT | O_EXCL)));
}

/* Under the lock: lists the part, and sets aside `size` bytes of the file for it. */
static bool place_part(SegmentWriter *writer, Disk__Part *part, size_t size, uint64_t *offset) {
    TRY(open_file(writer));
    *offset = writer->entry->footer_offset;
    writer->entry->footer_offset += size;
    for (size_t i = 0; i < part->n_blocks; i++) {
        part->blocks[i]->offset += *offset;
    }
    if (part->small_columns) {
        part->small_columns->offset += *offset;
    }
    return MESSAGE_PUSH(writer->arena, writer->footer, parts, part);
}

static bool write_blocks(SegmentWriter *writer, const Disk__Part *header, const Rows *rows,
                         Buffer *packed) {
    Disk__Part *part;
    Buffer blocks = {rows->arena};
    TRY(ALLOCATE(writer->arena, part, 1));
    *part = *header;
    TRY(part->label = arena_copy(writer->arena, text_of(header->label)));
    TRY(add_blocks(writer->arena, part, rows, packed, &blocks));
    buffer_release(packed);

    uint64_t offset;
    pthread_mutex_lock(&writer->lock);
    bool placed = place_part(writer, part, blocks.count, &offset);
    pthread_mutex_unlock(&writer->lock);
    TRY(placed && file_write_at(writer->file, offset, buffer_text(&blocks)));
    file_start_sync(writer->file, offset, blocks.count);
    buffer_release(&blocks);
    return true;
}

bool segment_add_label(SegmentWriter *writer, const char *label, uint32_t *number) {
    pthread_mutex_lock(&writer->lock);
    *number = (uint32_t)writer->footer->n_labels;
    bool added = MESSAGE_PUSH(writer->arena, writer->footer, labels, (char *)label);
    pthread_mutex_unlock(&writer->lock);
    return added;
}

bool segment_write_part(SegmentWriter *writer, const Disk__Part *header, uint32_t label,
                        const Rows *rows) {
    Buffer packed = {rows->arena};
    Buffer list = {rows->arena};
    bool small;
    TRY(buffer_reserve(&packed, USUAL_SMALL_PART) && buffer_reserve(&list, USUAL_SMALL_PART) &&
        list_if_small(rows, &packed, &list, &small));
    if (!small) {
        return write_blocks(writer, header, rows, &packed);
    }
    pthread_mutex_lock(&writer->lock);
    bool added = add_small_part(writer, header, label, buffer_text(&list));
    pthread_mutex_unlock(&writer->lock);
    return added;
}

static bool finish_small_parts(SegmentWriter *writer) {
    Buffer frame = {writer->arena};
    TRY(open_file(writer) && compression_append(&frame, buffer_text(&writer->small_parts)));
    buffer_release(&writer->small_parts);
    writer->footer->small_parts = (ProtobufCBinaryData){frame.count, (uint8_t *)frame.items};
    return true;
}

/* Closing any descriptor of a file makes an NFS client send the file's data to the server, and
 * report an error if that fails. */
static bool flush_to_server(const File *file) {
    int copy = dup(file->descriptor);
    return (copy >= 0 && close(copy) == 0) || fail_system(file->context, "write", file->path);
}

bool segment_finish(SegmentWriter *writer, bool durable, Disk__SegmentEntry **entry) {
    TRY(!writer->small_parts.count || finish_small_parts(writer));
    *entry = writer->file ? writer->entry : NULL;
    if (!writer->file) {
        return true;
    }
    Buffer sealed = {writer->arena};
    TRY(message_seal(&sealed, &writer->footer->base));
    writer->entry->footer_size = sealed.count;
    return file_write_at(writer->file, writer->entry->footer_offset, buffer_text(&sealed)) &&
           (durable ? file_sync(writer->file) && folder_sync(writer->arena, writer->folder)
                    : flush_to_server(writer->file));
}
