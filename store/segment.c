#include "store/segment.h"

#include "base/compression.h"
#include "base/packing.h"
#include "base/protobuf.h"

#include <fcntl.h>

static bool expand(Arena *arena, const Segment *segment, Text frame, Text *plain) {
    char *bytes;
    TRY(compression_plain_size(frame, &plain->length) ||
        fail_damaged(arena_context(arena), segment->path));
    TRY(plain->data = ALLOCATE(arena, bytes, plain->length));
    return compression_expand(frame, bytes, plain->length) ||
           fail_damaged(arena_context(arena), segment->path);
}

static bool take_small_part(Cursor *cursor, const Disk__Footer *footer, Disk__Part *part) {
    uint64_t numbers[SMALL_PART_NUMBERS];
    Text columns;
    for (size_t i = 0; i < LENGTH(numbers); i++) {
        TRY(cursor_varint(cursor, &numbers[i]));
    }
    TRY(cursor_sized(cursor, &columns) && (numbers[3] < footer->n_labels || cursor_fail(cursor)));
    *part = (Disk__Part){
        .base = {&disk__part__descriptor},
        .kind = (uint32_t)numbers[0],
        .action = (uint32_t)numbers[1],
        .shard = (uint32_t)numbers[2],
        .label = footer->labels[numbers[3]],
        .rows = (uint32_t)numbers[4],
        .first_place = numbers[5],
        .last_place = numbers[5] + numbers[6],
        .first_source = numbers[7],
        .last_source = numbers[7] + numbers[8],
        .id_base = numbers[9],
        .columns = {columns.length, (uint8_t *)columns.data},
    };
    return true;
}

static bool list_small_parts(Arena *arena, const Disk__Footer *footer, Segment *segment) {
    Cursor cursor = {arena};
    Disk__Part *parts;
    TRY(expand(arena, segment, (Text){(char *)footer->small_parts.data, footer->small_parts.len},
               &cursor.rest));
    arena_release(footer->small_parts.data);
    TRY(footer->small_part_count <= cursor.rest.length || cursor_fail(&cursor));
    TRY(ALLOCATE(arena, parts, footer->small_part_count) &&
        VECTOR_RESERVE(arena, &segment->parts, footer->small_part_count));
    for (size_t i = 0; i < footer->small_part_count; i++) {
        TRY(take_small_part(&cursor, footer, &parts[i]));
        segment->parts.items[segment->parts.count++] = &parts[i];
    }
    return true;
}

static bool read_footer(Arena *arena, Segment *segment, const Disk__SegmentEntry *entry) {
    Arena *scratch;
    File *file;
    char *sealed;
    const Disk__Footer *footer;
    TRY(scratch = arena_child(arena));
    TRY(file = file_open(scratch, segment->path, O_RDONLY));
    TRY(ALLOCATE(scratch, sealed, entry->footer_size));
    TRY(file_read_at(file, entry->footer_offset, sealed, entry->footer_size));
    TRY(footer = message_unseal(arena, &disk__footer__descriptor,
                                (Text){sealed, entry->footer_size}, segment->path));
    arena_close(scratch);

    TRY(VECTOR_RESERVE(arena, &segment->parts, footer->n_parts));
    for (size_t i = 0; i < footer->n_parts; i++) {
        segment->parts.items[segment->parts.count++] = footer->parts[i];
    }
    return !footer->small_part_count || list_small_parts(arena, footer, segment);
}

Segment *segment_open(Arena *arena, const char *folder, const Disk__SegmentEntry *entry) {
    Segment *segment;
    if (!ALLOCATE(arena, segment, 1)) {
        return NULL;
    }
    *segment = (Segment){arena_format(arena, "%s/%s", folder, entry->name), entry->version};
    return segment->path && read_footer(arena, segment, entry) ? segment : NULL;
}

/* One of a list of small columns. */
typedef struct ListedColumn {
    Facet facet;
    const char *key;
    Text packed;
} ListedColumn;

/* Takes the next column off the list. False at the end of the list, and also if the list is
 * malformed, in which case it is not left empty. */
static bool take_column(Text *list, ListedColumn *column) {
    TRY(list->length);
    Text rest = text_from(*list, 1);
    Text key = {"", 1};
    column->facet = (uint8_t)list->data[0];
    TRY(!facet_is_property(column->facet) ||
        (text_take_sized(&rest, &key) && key.length && !key.data[key.length - 1]));
    TRY(text_take_sized(&rest, &column->packed));
    column->key = key.data;
    *list = rest;
    return true;
}

static Text columns_of(const Disk__Part *part) {
    return (Text){(const char *)part->columns.data, part->columns.len};
}

typedef struct PartReader {
    const Segment *segment;
    const Disk__Part *part;
    const ColumnFilter *filter;
    Rows *rows;
    Arena *scratch; /* Opened with the file, for the first block. */
    File *file;
} PartReader;

static bool damaged(const PartReader *reader) {
    return fail_damaged(arena_context(reader->rows->arena), reader->segment->path);
}

static bool is_wanted(const ColumnFilter *filter, uint32_t facet, const char *key) {
    return facet < FACET_CELLS && (filter->wants_properties || !facet_is_property(facet)) &&
           filter->wants(filter->data, facet, key);
}

static bool add_column(const PartReader *reader, ListedColumn listed) {
    Rows *rows = reader->rows;
    Column *column;
    TRY(column = rows_column(rows, listed.facet, listed.key));
    TRY(column->rows <= rows->count || damaged(reader));
    TRY(column_pad(column, rows->count) &&
        column_unpack(&(Cursor){reader->scratch ? reader->scratch : rows->arena, listed.packed},
                      column));
    return column->rows <= rows->count + reader->part->rows || damaged(reader);
}

static bool read_list(const PartReader *reader, Text list) {
    for (ListedColumn column; take_column(&list, &column);) {
        TRY(!is_wanted(reader->filter, column.facet, column.key) || add_column(reader, column));
    }
    return list.length == 0 || damaged(reader);
}

static bool read_block(PartReader *reader, const Disk__Block *block, Text *plain) {
    TRY(reader->file ||
        ((reader->scratch = arena_child(reader->rows->arena)) &&
         (reader->file = file_reopen(reader->scratch, reader->segment->path, O_RDONLY))));
    char *stored;
    TRY(ALLOCATE(reader->scratch, stored, block->size));
    TRY(file_read_at(reader->file, block->offset, stored, block->size));
    Text frame = {stored, block->size};
    TRY(hash_text(frame) == block->checksum || damaged(reader));
    TRY(expand(reader->scratch, reader->segment, frame, plain));
    arena_release(stored);
    return true;
}

bool segment_read_part(const Segment *segment, const Disk__Part *part, const ColumnFilter *filter,
                       Rows *rows) {
    PartReader reader = {segment, part, filter, rows};
    Text plain;
    TRY(read_list(&reader, columns_of(part)));
    for (size_t i = 0; i < part->n_blocks; i++) {
        const Disk__Block *block = part->blocks[i];
        if (is_wanted(filter, block->facet, block->key)) {
            TRY(read_block(&reader, block, &plain) &&
                add_column(&reader, (ListedColumn){block->facet, block->key, plain}));
            arena_release(plain.data);
        }
    }
    if (part->small_columns && filter->wants_properties) {
        TRY(read_block(&reader, part->small_columns, &plain) && read_list(&reader, plain));
    }
    arena_close(reader.scratch);
    return true;
}

bool segment_part_offers(const Disk__Part *part, const ColumnFilter *filter) {
    Text list = columns_of(part);
    bool offers = part->small_columns && filter->wants_properties;
    for (ListedColumn column; !offers && take_column(&list, &column);) {
        offers = is_wanted(filter, column.facet, column.key);
    }
    for (size_t i = 0; !offers && i < part->n_blocks; i++) {
        offers = is_wanted(filter, part->blocks[i]->facet, part->blocks[i]->key);
    }
    return offers;
}

static bool wants_ids(const void *data, Facet facet, const char *key) {
    (void)data;
    (void)key;
    return facet == FACET_ID;
}

bool segment_part_has_ids(const Disk__Part *part) {
    return segment_part_offers(part, &(ColumnFilter){wants_ids});
}

uint64_t segment_part_size(const Disk__Part *part) {
    uint64_t size = part->columns.len + (part->small_columns ? part->small_columns->size : 0);
    for (size_t i = 0; i < part->n_blocks; i++) {
        size += part->blocks[i]->size;
    }
    return size;
}
