#include "loader/arrow/import_partitions.h"

#include <ctype.h>
#include <stdlib.h>

/* Writers escape a byte as %2F. Text that this would make invalid stays as it is. */
static bool unescape(Arena *arena, Text *text) {
    Buffer plain = {arena};
    TRY(buffer_reserve(&plain, text->length + 1));
    ASSUME(plain.items);
    for (size_t at = 0; at < text->length; at++) {
        const char *rest = text->data + at;
        bool is_escape = *rest == '%' && at + 2 < text->length &&
                         isxdigit((unsigned char)rest[1]) && isxdigit((unsigned char)rest[2]);
        plain.items[plain.count++] =
            is_escape ? (char)strtol((char[]){rest[1], rest[2], 0}, NULL, 16) : *rest;
        at += is_escape ? 2 : 0;
    }
    *text = text_valid_length(buffer_text(&plain)) == plain.count ? buffer_text(&plain) : *text;
    return true;
}

HivePartition *partitions_find(const HivePartitions *partitions, Text key) {
    VECTOR_EACH(partition, partitions) {
        if (text_equal(partition->key, key)) {
            return partition;
        }
    }
    return NULL;
}

static bool add_partition(Arena *arena, Text key, Text cell, HivePartitions *partitions) {
    /* The first is what Hive, Spark and pyarrow write for null, and the second what DuckDB does. */
    bool is_null = text_is(cell, "__HIVE_DEFAULT_PARTITION__") || text_is(cell, "NULL");
    TRY(unescape(arena, &key) && unescape(arena, &cell));
    if (text_valid_length(cell) < cell.length) {
        return fail(arena_context(arena), ERROR_INVALID,
                    "the name of a folder for \"%.*s\" is not valid UTF-8",
                    (int)text_valid_length(key), key.data);
    }
    HivePartition partition = {key, is_null ? text_of("") : cell,
                               cell_readings(cell, (Locale){'.'})};
    HivePartition *outer = partitions_find(partitions, key);
    if (outer) {
        *outer = partition;
    }
    return outer || VECTOR_PUSH(arena, partitions, partition);
}

bool partitions_of_path(Arena *arena, const char *path, HivePartitions *partitions) {
    for (const char *end; (end = strchr(path, '/')); path = end + 1) {
        const char *equals = memchr(path, '=', (size_t)(end - path));
        TRY(!equals || equals == path ||
            add_partition(arena, (Text){path, (size_t)(equals - path)},
                          (Text){equals + 1, (size_t)(end - equals - 1)}, partitions));
    }
    return true;
}
