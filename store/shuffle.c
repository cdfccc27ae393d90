#include "store/shuffle.h"

#include "base/cluster.h"

enum {
    PACKET_ROWS = 680,         /* The mean rows of a packet. Fewer would cost more headers. */
    MOST_SLICE_ROWS = 1 << 20, /* A longer slice would not fit the cache. */
    RARE_SHARE = 16,           /* A column with at most one value in so many rows is rare. */
};

/* Some packed rows of one label for one shard. In a buffer, each packet follows its size. */
typedef struct Packet {
    uint64_t shard;
    ShardSize size;
    Text label;
    Cursor rows;
} Packet;

typedef struct Arrivals {
    SpillBuffer packets;
    _Atomic uint64_t rows;
    _Atomic uint64_t bytes;
} Arrivals;

struct Shuffle {
    Arena *arena;
    Sharding sharding;
    Arrivals *arrived;     /* By shard. */
    SpillBuffer *outgoing; /* By rank. */
};

Shuffle *shuffle_open(Arena *arena, Sharding sharding, Spill *spill) {
    int ranks = arena_context(arena)->ranks;
    Shuffle *shuffle;
    if (!ALLOCATE(arena, shuffle, 1) || !ALLOCATE(arena, shuffle->arrived, sharding.shards) ||
        !ALLOCATE(arena, shuffle->outgoing, (size_t)ranks)) {
        return NULL;
    }
    shuffle->arena = arena;
    shuffle->sharding = sharding;
    for (uint32_t shard = 0; shard < sharding.shards; shard++) {
        shuffle->arrived[shard] = (Arrivals){spill_buffer_empty(arena, spill)};
    }
    for (int rank = 0; rank < ranks; rank++) {
        shuffle->outgoing[rank] = spill_buffer_empty(arena, NULL);
    }
    return shuffle;
}

VECTORISED static void route_integers(Sharding sharding, const uint64_t *ids, size_t count,
                                      uint32_t *restrict routes) {
    for (size_t row = 0; row < count; row++) {
        routes[row] = shard_of_integer(sharding, ids[row]);
    }
}

bool shuffle_route(Arena *arena, Sharding sharding, const Rows *rows, Facet facet,
                   uint32_t **shards) {
    uint32_t *routes;
    TRY(*shards = ALLOCATE(arena, routes, rows->count));
    const uint64_t *integers = rows_words(rows, facet);
    if (integers) {
        route_integers(sharding, integers, rows->count, routes);
        return true;
    }
    const Column *ids = rows_find(rows, facet, "");
    const uint64_t *origins = rows_words(rows, FACET_ORIGIN);
    for (size_t row = 0; row < rows->count; row++) {
        Value id = ABSENT_VALUE;
        TRY(!ids || column_get(ids, row, arena, &id));
        routes[row] = id.type == VALUE_ABSENT ? shard_of_hash(sharding, hash_mix(origins[row]))
                                              : shard_of_id(sharding, id);
    }
    return true;
}

/* The rare columns of the rows that go to one shard. They are partitioned value by value, rather
 * than row by row. */
typedef struct RareFields {
    Buffer packed;
    uint64_t bytes;
} RareFields;

static bool pack_packet(Buffer *buffer, uint32_t shard, const char *label, const Rows *rows,
                        RareFields rare) {
    uint64_t bytes = rare.bytes;
    VECTOR_EACH(field, &rows->fields) {
        bytes += column_size(&(*field)->column);
    }
    buffer->count = 0;
    return buffer_add_varint(buffer, shard) && buffer_add_varint(buffer, rows->count) &&
           buffer_add_varint(buffer, bytes) && buffer_add_sized(buffer, text_of(label)) &&
           rows_pack(buffer, rows, buffer_text(&rare.packed));
}

static bool open_packet(Arena *arena, Text packed, Packet *packet) {
    Cursor *cursor = &packet->rows;
    *cursor = (Cursor){arena, packed};
    return cursor_varint(cursor, &packet->shard) && cursor_varint(cursor, &packet->size.rows) &&
           cursor_varint(cursor, &packet->size.bytes) && cursor_sized(cursor, &packet->label);
}

static bool route_packet(Shuffle *shuffle, Text packed) {
    const Context *context = arena_context(shuffle->arena);
    Packet packet;
    TRY(open_packet(shuffle->arena, packed, &packet));
    int rank = shard_writer(context, (uint32_t)packet.shard);
    if (rank != context->rank) {
        return spill_buffer_add(&shuffle->outgoing[rank], packed);
    }
    Arrivals *arrivals = &shuffle->arrived[packet.shard];
    arrivals->rows += packet.size.rows;
    arrivals->bytes += packet.size.bytes;
    return spill_buffer_add(&arrivals->packets, packed);
}

/* Some consecutive rows, being put in the order of their shards. */
typedef struct ShuffleSlice {
    const Rows *rows;
    VECTOR(const Field *) common;
    VECTOR(const Field *) rare;
    RareFields *rare_fields; /* By shard, if there are any. */
    size_t begin;
    size_t count;
    uint32_t *ends;      /* Where each shard's rows end. Dropped rows come after the last. */
    uint32_t *positions; /* Where each row lies, once the rows are sorted by shard. */
    uint32_t *order;     /* The inverse of `positions`, if any column needs it. */
    uint64_t **words;    /* By common field: its column in that order, or NULL if not of words. */
} ShuffleSlice;

static bool is_of_words(const Column *column, size_t rows) {
    return column->width == sizeof(uint64_t) && column->count >= rows && column_is_dense(column);
}

static void sort_slice(ShuffleSlice *slice, const uint32_t *shards, uint32_t shard_count) {
    uint32_t *restrict ends = slice->ends;
    uint32_t *restrict positions = slice->positions;
    size_t count = slice->count;
    shards += slice->begin;
    memset(ends, 0, ((size_t)shard_count + 2) * sizeof *ends);
    for (size_t row = 0; row < count; row++) {
        ends[SMALLER(shards[row], shard_count) + 1]++;
    }
    for (uint32_t shard = 0; shard < shard_count; shard++) {
        ends[shard + 1] += ends[shard];
    }
    for (size_t row = 0; row < count; row++) {
        positions[row] = ends[SMALLER(shards[row], shard_count)]++;
    }

    for (size_t row = 0; slice->order && row < count; row++) {
        slice->order[positions[row]] = (uint32_t)(slice->begin + row);
    }
    /* Scattering reads a column once. Gathering by shard would fetch each cache line again. */
    for (size_t i = 0; i < slice->common.count; i++) {
        uint64_t *restrict to = slice->words[i];
        const uint64_t *from = (const uint64_t *)slice->common.items[i]->column.data.items;
        for (size_t row = 0; to && row < count; row++) {
            to[positions[row]] = from[slice->begin + row];
        }
    }
}

/* Packs each rare column for those shards only that get a value of it. */
static bool partition_rare_fields(const ShuffleSlice *slice, uint32_t shards, Arena *scratch) {
    Arena *arena;
    uint32_t *shard_at;
    TRY((arena = arena_child(scratch)) && ALLOCATE(arena, shard_at, slice->count));
    for (uint32_t shard = 0, position = 0; shard < shards; shard++) {
        slice->rare_fields[shard].packed.count = slice->rare_fields[shard].bytes = 0;
        while (position < slice->ends[shard]) {
            shard_at[position++] = shard;
        }
    }
    Column sorted = column_empty(arena);
    Column piece = column_empty(arena);
    VECTOR_EACH(field, &slice->rare) {
        column_clear(&sorted);
        TRY(column_scatter(&sorted, &(*field)->column, slice->begin, slice->begin + slice->count,
                           slice->positions, shards ? slice->ends[shards - 1] : 0));
        for (uint64_t row = 0; (row = column_next(&sorted, row)) < sorted.rows;) {
            uint32_t shard = shard_at[row];
            RareFields *rare = &slice->rare_fields[shard];
            row = slice->ends[shard];
            column_clear(&piece);
            TRY(column_extend(&piece, &sorted, shard ? slice->ends[shard - 1] : 0, row) &&
                field_pack(&rare->packed, (*field)->facet, (*field)->key, &piece));
            rare->bytes += column_size(&piece);
        }
    }
    arena_close(arena);
    return true;
}

/* Fills `chosen`, which has the slice's common fields, with a range of the sorted rows. Its columns
 * of words point into the slice. */
static bool choose_rows(const ShuffleSlice *slice, size_t begin, size_t count, Rows *chosen) {
    for (size_t i = 0; i < chosen->fields.count; i++) {
        const Column *from = &slice->common.items[i]->column;
        Column *to = &chosen->fields.items[i]->column;
        if (slice->words[i]) {
            *to = (Column){from->type,
                           from->variant,
                           from->width,
                           count,
                           count,
                           .data = {NULL, (char *)(slice->words[i] + begin), count * from->width}};
        } else {
            column_clear(to);
            TRY(column_gather(to, from, slice->order + begin, count));
        }
    }
    chosen->count = count;
    return true;
}

static bool open_slice(Arena *arena, ShuffleSlice *slice, size_t most, uint32_t shards,
                       Rows *chosen) {
    const Rows *rows = slice->rows;
    TRY(ALLOCATE(arena, slice->ends, (size_t)shards + 2) &&
        ALLOCATE(arena, slice->positions, most));
    TRY(ALLOCATE_ZEROED(arena, slice->words, rows->fields.count));
    VECTOR_EACH(each, &rows->fields) {
        const Field *field = *each;
        if (field->column.count <= rows->count / RARE_SHARE) {
            TRY(!field->column.count || VECTOR_PUSH(arena, &slice->rare, field));
            continue;
        }
        TRY(is_of_words(&field->column, rows->count)
                ? ALLOCATE(arena, slice->words[slice->common.count], most) != NULL
                : slice->order || ALLOCATE(arena, slice->order, most));
        TRY(rows_column(chosen, field->facet, field->key) &&
            VECTOR_PUSH(arena, &slice->common, field));
    }
    TRY(!slice->rare.count || ALLOCATE(arena, slice->rare_fields, shards));
    for (uint32_t shard = 0; slice->rare_fields && shard < shards; shard++) {
        slice->rare_fields[shard] = (RareFields){{arena}};
    }
    return true;
}

/* Numbers only the shards that the rows go to, so that few rows cost little among many shards. */
static bool renumber_shards(Arena *arena, size_t count, const uint32_t **shards, Indexes *used) {
    HashTable numbers = {arena};
    uint32_t *renumbered;
    TRY(ALLOCATE(arena, renumbered, count));
    for (size_t row = 0; row < count; row++) {
        renumbered[row] = (*shards)[row];
        if (renumbered[row] != NOT_FOUND) {
            TRY(hash_table_intern(&numbers, (*shards)[row], &renumbered[row]));
            TRY(renumbered[row] < used->count || VECTOR_PUSH(arena, used, (*shards)[row]));
        }
    }
    *shards = renumbered;
    return true;
}

bool shuffle_add(Shuffle *shuffle, const char *label, const Rows *rows, const uint32_t *shards) {
    uint32_t count = shuffle->sharding.shards;
    size_t most = SMALLER(SMALLER((size_t)count * PACKET_ROWS, MOST_SLICE_ROWS), rows->count);
    Arena *scratch;
    TRY(scratch = arena_child(shuffle->arena));
    Indexes used = {0};
    if (rows->count < count) {
        TRY(renumber_shards(scratch, rows->count, &shards, &used));
        count = (uint32_t)used.count;
    }
    ShuffleSlice slice = {rows};
    Rows chosen = rows_empty(scratch);
    Buffer packet = {scratch};
    TRY(open_slice(scratch, &slice, most, count, &chosen));

    for (; slice.begin < rows->count; slice.begin += most) {
        slice.count = SMALLER(most, rows->count - slice.begin);
        sort_slice(&slice, shards, count);
        TRY(!slice.rare_fields || partition_rare_fields(&slice, count, scratch));
        for (uint32_t shard = 0, begin = 0; shard < count; begin = slice.ends[shard++]) {
            if (slice.ends[shard] > begin) {
                TRY(choose_rows(&slice, begin, slice.ends[shard] - begin, &chosen));
                TRY(pack_packet(&packet, used.count ? used.items[shard] : shard, label, &chosen,
                                slice.rare_fields ? slice.rare_fields[shard] : (RareFields){0}) &&
                    route_packet(shuffle, buffer_text(&packet)));
            }
        }
    }
    arena_close(scratch);
    return true;
}

bool shuffle_deliver(Shuffle *shuffle) {
    int ranks = arena_context(shuffle->arena)->ranks;
    Arena *scratch;
    Text *outgoing;
    Text *incoming;
    TRY((scratch = arena_child(shuffle->arena)) && ALLOCATE(scratch, outgoing, (size_t)ranks));
    for (int rank = 0; rank < ranks; rank++) {
        outgoing[rank] = buffer_text(&shuffle->outgoing[rank].newest);
    }
    TRY(cluster_exchange(scratch, outgoing, &incoming));

    for (int rank = 0; rank < ranks; rank++) {
        shuffle->outgoing[rank].newest.count = 0;
        for (Cursor cursor = {scratch, incoming[rank]}; cursor.rest.length;) {
            Text packet;
            TRY(cursor_sized(&cursor, &packet) && route_packet(shuffle, packet));
        }
    }
    arena_close(scratch);
    return true;
}

ShardSize shuffle_shard_size(const Shuffle *shuffle, uint32_t shard) {
    return (ShardSize){shuffle->arrived[shard].rows, shuffle->arrived[shard].bytes};
}

bool shuffle_spill(Shuffle *shuffle, uint32_t shard) {
    return spill_buffer_spill(&shuffle->arrived[shard].packets);
}

static int order_by_label(const void *items, uint32_t a, uint32_t b) {
    return strcmp(((const LabelledRows *)items)[a].label, ((const LabelledRows *)items)[b].label);
}

/* The first bytes of a label, as a number that sorts as they do. */
static uint64_t label_prefix(const char *label) {
    uint64_t prefix = 0;
    memcpy(&prefix, label, strnlen(label, sizeof prefix));
    return __builtin_bswap64(prefix);
}

bool shard_rows_sort(Arena *arena, ShardRows *rows) {
    size_t count = rows->count;
    uint64_t *prefixes;
    uint32_t *order;
    LabelledRows *sorted;
    TRY(ALLOCATE(arena, prefixes, count) && ALLOCATE(arena, sorted, count) &&
        (order = sort_identity(arena, count)));
    for (size_t i = 0; i < count; i++) {
        prefixes[i] = label_prefix(rows->items[i].label);
    }
    TRY(sort_keys(arena, prefixes, order, count));
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && prefixes[end] == prefixes[begin]) {
            end++;
        }
        sort_indexes(order + begin, end - begin, order_by_label, rows->items);
    }

    for (size_t i = 0; i < count; i++) {
        sorted[i] = rows->items[order[i]];
    }
    *rows = (ShardRows){sorted, count, count};
    return true;
}

static bool take_packet(Cursor *cursor, Dictionary *labels, Packet *packet, uint32_t *label) {
    Text packed;
    return cursor_sized(cursor, &packed) && open_packet(cursor->arena, packed, packet) &&
           dictionary_intern(labels, packet->label, label);
}

/* Reserves room for `total` rows in the columns that have had a word in every row so far, since
 * they will most likely go on so. */
static bool reserve_rows(Rows *rows, size_t total) {
    VECTOR_EACH(field, &rows->fields) {
        Column *column = &(*field)->column;
        TRY(!is_of_words(column, rows->count) ||
            buffer_reserve(&column->data, (total - rows->count) * column->width));
    }
    return true;
}

bool shuffle_peek(Shuffle *shuffle, uint32_t shard, Arena *arena, ShardRows *taken) {
    TRY(spill_buffer_read_back(&shuffle->arrived[shard].packets));
    Buffer *packets = &shuffle->arrived[shard].packets.newest;
    Dictionary labels = {{arena}};
    Words totals = {0};
    Packet packet;
    uint32_t label;
    *taken = (ShardRows){0};
    for (Cursor cursor = {arena, buffer_text(packets)}; cursor.rest.length;) {
        TRY(take_packet(&cursor, &labels, &packet, &label));
        if (label >= totals.count) {
            LabelledRows empty = {labels.keys.items[label].data, rows_empty(arena)};
            TRY(VECTOR_PUSH(arena, taken, empty) && VECTOR_PUSH(arena, &totals, 0));
        }
        if ((totals.items[label] += packet.size.rows) >= NOT_FOUND) {
            return fail(arena_context(arena), ERROR_LIMIT,
                        "one shard would get more than 4 billion rows at once; use more --shards");
        }
    }

    for (Cursor cursor = {arena, buffer_text(packets)}; cursor.rest.length;) {
        TRY(take_packet(&cursor, &labels, &packet, &label));
        Rows *rows = &taken->items[label].rows;
        TRY(rows_unpack(&packet.rows, rows));
        TRY(rows->count > packet.size.rows || reserve_rows(rows, totals.items[label]));
    }
    return shard_rows_sort(arena, taken);
}

bool shuffle_take(Shuffle *shuffle, uint32_t shard, Arena *arena, ShardRows *taken) {
    TRY(shuffle_peek(shuffle, shard, arena, taken));
    Arrivals *arrivals = &shuffle->arrived[shard];
    buffer_release(&arrivals->packets.newest);
    arrivals->rows = arrivals->bytes = 0;
    return true;
}
