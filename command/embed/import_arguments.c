#include "command/embed/import_arguments.h"

#include "base/cluster.h"

/* The arguments of one rank, and how many of them have been merged. */
typedef struct RankArguments {
    CommandArguments arguments;
    size_t merged;
} RankArguments;

static bool take_word(Cursor *cursor, const char **word) {
    Text text;
    return cursor_sized(cursor, &text) && (*word = arena_copy(cursor->arena, text));
}

/* The rank's own tables are listed first, so those are the ones that a name finds. */
static bool parse_rank_arguments(Import *import, Text packed, RankArguments *rank_arguments) {
    Cursor cursor = {import->arena, packed};
    Names words = {0};
    uint64_t tables;
    TRY(cursor_varint(&cursor, &tables));
    for (uint64_t i = 0; cursor.rest.length; i++) {
        const char *word;
        TRY(take_word(&cursor, &word) &&
            (i < tables ? VECTOR_PUSH(import->arena, &import->tables, (shoal_table){word})
                        : VECTOR_PUSH(import->arena, &words, word)));
    }
    return VECTOR_PUSH(import->arena, &words, NULL) &&
           arguments_parse(import->arena, (char *const *)words.items,
                           (const Flag *[]){IMPORT_FLAGS, NULL}, &rank_arguments->arguments);
}

static const CommandArgument *next_argument(const RankArguments *rank_arguments) {
    return rank_arguments->merged < rank_arguments->arguments.count
               ? &rank_arguments->arguments.items[rank_arguments->merged]
               : NULL;
}

/* Merges the operands up to each rank's next flag. */
static bool merge_operands(Import *import, RankArguments *by_rank, int ranks) {
    Dictionary seen = {{import->arena}};
    for (RankArguments *rank_arguments = by_rank; rank_arguments < by_rank + ranks;
         rank_arguments++) {
        size_t of_others = seen.keys.count;
        for (const CommandArgument *operand;
             (operand = next_argument(rank_arguments)) && !operand->flag;
             rank_arguments->merged++) {
            uint32_t ordinal;
            TRY(dictionary_intern(&seen, text_of(operand->value), &ordinal) &&
                (ordinal < of_others ||
                 VECTOR_PUSH(import->arena, &import->invocation->arguments, *operand)));
        }
    }
    return true;
}

static bool merge_ranks(Import *import, RankArguments *by_rank, int ranks) {
    for (;;) {
        TRY(merge_operands(import, by_rank, ranks));
        const CommandArgument *flag = next_argument(by_rank);
        for (int rank = 0; rank < ranks; rank++) {
            const CommandArgument *own = next_argument(&by_rank[rank]);
            TRY((own && flag ? own->flag == flag->flag && strcmp(own->value, flag->value) == 0
                             : own == flag) ||
                fail(arena_context(import->arena), ERROR_INVALID,
                     "ranks 0 and %d give the import different flags", rank));
            by_rank[rank].merged++;
        }
        if (!flag) {
            return true;
        }
        TRY(VECTOR_PUSH(import->arena, &import->invocation->arguments, *flag));
    }
}

bool import_merge_arguments(Import *import, const char *const *words, size_t count,
                            const shoal_table *tables, size_t table_count) {
    Arena *arena = import->arena;
    int ranks = arena_context(arena)->ranks;
    Buffer packed = {arena};
    Buffer line = {arena};
    TRY(buffer_add_varint(&packed, table_count) && buffer_add_string(&line, "import"));
    for (size_t i = 0; i < table_count; i++) {
        TRY(buffer_add_sized(&packed, text_of(tables[i].name)) &&
            VECTOR_PUSH(arena, &import->tables, tables[i]));
    }
    for (size_t i = 0; i < count; i++) {
        TRY(buffer_add_sized(&packed, text_of(words[i])) && buffer_format(&line, " %s", words[i]));
    }
    import->invocation->line = buffer_text(&line);

    Text *all;
    RankArguments *by_rank;
    TRY(cluster_gather_all(arena, buffer_text(&packed), &all) &&
        ALLOCATE_ZEROED(arena, by_rank, (size_t)ranks));
    for (int rank = 0; rank < ranks; rank++) {
        TRY(parse_rank_arguments(import, all[rank], &by_rank[rank]));
    }
    return merge_ranks(import, by_rank, ranks);
}
