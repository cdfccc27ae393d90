/* The rows of a commit: their ids and places, and the parts that they become. */
#include "store/commit.h"

#include "base/cluster.h"
#include "base/protobuf.h"
#include "store/audit.h"

enum {
    /* Up to so many rows are written without a scratch arena, which would cost more than they
     * do. */
    FEW_ROWS = 16
};

bool commit_open_segment(Commit *commit) {
    Arena *arena = commit->arena;
    TRY(commit->contribution = message_new(arena, &disk__contribution__descriptor));
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        Elements *elements;
        TRY((elements = message_new(arena, &disk__elements__descriptor)) &&
            MESSAGE_PUSH(arena, commit->contribution, elements, elements));
        commit->noted_names[kind].table.arena = arena;
    }
    return (commit->writer = segment_writer_open(arena, commit->base->database->segment_folder,
                                                 commit->next->version));
}

void id_fence_merge(IdFence *fence, IdFence other) {
    fence->below = LARGER(fence->below, other.below);
    /* 0 means none, and wraps to the top. */
    fence->above = SMALLER(fence->above - 1, other.above - 1) + 1;
}

bool commit_fence_ids(Commit *commit, ElementKind kind, IdFence fence) {
    Elements *elements = commit->next->elements[kind];
    id_fence_merge(&fence, (IdFence){0, elements->id_ceiling});
    Reducer nearest[] = {{REDUCE_MAX, .word = fence.below}, {REDUCE_MIN, .word = fence.above - 1}};
    TRY(cluster_reduce(arena_context(commit->arena), nearest, LENGTH(nearest)));
    uint64_t clear = divide_up(nearest[0].word + 1, MOST_SHARDS) * MOST_SHARDS;
    elements->id_base = LARGER(elements->id_base, clear);
    elements->id_ceiling = nearest[1].word + 1;
    return true;
}

bool commit_check_room(const Commit *commit, ElementKind kind, Uuid uuid) {
    Sharding sharding = commit->base->sharding;
    const Elements *elements = commit->next->elements[kind];
    uint64_t end = elements->id_base + uuid_of(sharding, 0, uuid_place(sharding, uuid) + 1);
    return end <= elements->id_ceiling - 1 ||
           fail(arena_context(commit->arena), ERROR_LIMIT,
                "the given %s ids leave no room to generate others; give every %s an id",
                kind_name(kind), kind_name(kind));
}

int64_t commit_generated_id(const Commit *commit, ElementKind kind, Uuid uuid) {
    return sharding_generate_id(commit->base->sharding, commit->next->elements[kind]->id_base,
                                uuid);
}

/* Rebuilds a column: converts its values to the declared type if there is one, and drops nulls
 * unless they are a patch's removals. The column becomes plain if the values that are left allow
 * it. */
static bool conform(const Disk__Part *part, Field *field, const DeclaredType *type) {
    Arena *arena = field->column.data.arena;
    Column conformed = column_empty(arena);
    COLUMN_EACH(row, &field->column) {
        Value value;
        bool fits = true;
        TRY(column_get(&field->column, row, arena, &value));
        TRY(!type || declared_convert(arena, type, &value, &fits));
        if (!fits) {
            return fail(arena_context(arena), ERROR_INVALID,
                        "@%s.%s is declared as %s, which cannot hold this %s", part->label,
                        field->key, type->name, value_type_name(value.type));
        }
        bool is_dropped = value.type == VALUE_NULL && part->action == ACTION_ADD;
        TRY(is_dropped || column_put(&conformed, row, value));
    }
    field->column = conformed;
    return true;
}

typedef struct NotedLabel {
    Label *label;
    uint32_t number; /* The label's number in the segment. */
} NotedLabel;

static bool find_noted(Commit *commit, const Disk__Part *part, NotedLabel *noted) {
    uint32_t ordinal;
    TRY(dictionary_intern(&commit->noted_names[part->kind], text_of(part->label), &ordinal));
    if (ordinal < commit->noted[part->kind].count) {
        *noted = commit->noted[part->kind].items[ordinal];
        return true;
    }
    return (noted->label = schema_add_label(
                commit->arena, commit->contribution->elements[part->kind], part->label, 0)) &&
           segment_add_label(commit->writer, noted->label->name, &noted->number) &&
           VECTOR_PUSH(commit->arena, &commit->noted[part->kind], *noted);
}

/* Under the lock: notes what the part adds to the schema. */
static bool note_part(Commit *commit, Label *label, const Disk__Part *part, const Rows *rows,
                      const uint32_t *types) {
    label->count += part->action == ACTION_ADD ? (int64_t)rows->count : 0;
    label->count -= part->action == ACTION_DELETE ? (int64_t)rows->count : 0;
    for (size_t i = 0; i < rows->fields.count; i++) {
        const Field *field = rows->fields.items[i];
        bool patches = part->action == ACTION_PATCH && field->facet == FACET_VALUES;
        if (types[i] || patches) {
            Key *key;
            TRY(key = schema_add_key(commit->arena, label, field->key, 0));
            key->types |= types[i];
            key->patched += patches ? field->column.count : 0;
        }
    }
    return true;
}

/* Rebuilds the columns of a key of cardinality set, without the values that a vertex repeats. */
static bool make_sets(Rows *rows, const char *key) {
    Field *fields[FACET_METAS + 1] = {0};
    Column sets[FACET_METAS + 1];
    VECTOR_EACH(field, &rows->fields) {
        if (facet_is_property((*field)->facet) && strcmp((*field)->key, key) == 0) {
            fields[(*field)->facet] = *field;
            sets[(*field)->facet] = column_empty(rows->arena);
        }
    }
    ASSUME(fields[FACET_VALUES]);
    COLUMN_EACH(row, &fields[FACET_VALUES]->column) {
        Value facets[FACET_METAS + 1] = {0};
        for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
            TRY(!fields[facet] ||
                column_get(&fields[facet]->column, row, rows->arena, &facets[facet]));
        }
        TRY(facets[FACET_VALUES].type != VALUE_MULTI ||
            constraints_append(rows->arena, CARDINALITY_SET, facets, (Value[FACET_METAS + 1]){0}));
        for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
            TRY(!fields[facet] || column_put(&sets[facet], row, facets[facet]));
        }
    }
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        if (fields[facet]) {
            fields[facet]->column = sets[facet];
        }
    }
    return true;
}

static bool check_name(const Commit *commit, const Disk__Part *part, const char *key,
                       Arena *arena) {
    const char *refusal;
    return constraints_check_name(arena, commit->next, part->kind, part->label, key, &refusal) &&
           (!refusal || fail(arena_context(arena), ERROR_INVALID, "%s", refusal));
}

/* Makes a field's values conform to the key's declaration, and sets `*types` to a bit for each type
 * that they are stored as. */
static bool prepare_values(const Commit *commit, const Disk__Part *part, Rows *rows, Field *field,
                           uint32_t *types) {
    KeyDeclaration declaration =
        constraints_of_key(commit->next, part->kind, part->label, field->key);
    TRY(!(declaration.type || field->column.type == COLUMN_GENERAL) ||
        conform(part, field, declaration.type));
    TRY(declaration.cardinality != CARDINALITY_SET || field->column.type != COLUMN_GENERAL ||
        make_sets(rows, field->key));
    TRY(column_types(&field->column, rows->arena, types));
    *types &= ~(1U << VALUE_NULL);
    return declaration.exists || !*types || check_name(commit, part, field->key, rows->arena);
}

static bool write_part(Commit *commit, const Disk__Part *part, Rows *rows) {
    uint32_t *types;
    TRY(check_name(commit, part, NULL, rows->arena) &&
        ALLOCATE_ZEROED(rows->arena, types, rows->fields.count));
    for (size_t i = 0; i < rows->fields.count; i++) {
        Field *field = rows->fields.items[i];
        TRY(field->facet != FACET_VALUES || prepare_values(commit, part, rows, field, &types[i]));
    }
    TRY(!commit->audit || origin_log_add(commit->audit->origins, part, rows));

    NotedLabel label;
    pthread_mutex_lock(&commit->lock);
    bool noted =
        find_noted(commit, part, &label) && note_part(commit, label.label, part, rows, types);
    pthread_mutex_unlock(&commit->lock);
    return noted && segment_write_part(commit->writer, part, label.number, rows);
}

/* Sets the part's places, from the rows or else as the next of the shard. */
static void take_places(Commit *commit, Disk__Part *part, Rows *rows) {
    const uint64_t *places = rows_words(rows, FACET_PLACE);
    uint64_t *next = &commit->next->elements[part->kind]->next_places[part->shard];
    part->rows = (uint32_t)rows->count;
    part->first_place = places ? places[0] : *next;
    part->last_place = places ? places[rows->count - 1] : *next + rows->count - 1;
    if (places && part->last_place - part->first_place == rows->count - 1) {
        column_clear(rows_find(rows, FACET_PLACE, ""));
    }
    if (part->action == ACTION_ADD) {
        *next = LARGER(*next, part->last_place + 1);
    }
}

static bool describe_added(const Commit *commit, Disk__Part *part, const Rows *rows) {
    Sharding sharding = commit->base->sharding;
    const Elements *elements = commit->next->elements[part->kind];
    const uint64_t *sources = rows_words(rows, FACET_SOURCE);
    if (sources) {
        Uuid least = UINT64_MAX;
        Uuid greatest = 0;
        for (size_t row = 0; row < rows->count; row++) {
            least = SMALLER(least, sources[row]);
            greatest = LARGER(greatest, sources[row]);
        }
        part->first_source = uuid_place(sharding, least);
        part->last_source = uuid_place(sharding, greatest);
    }
    const Column *ids = rows_find(rows, FACET_ID, "");
    if (!part->id_base && (!ids || ids->count < rows->count)) {
        part->id_base = elements->id_base;
        TRY(commit_check_room(commit, part->kind, uuid_of(sharding, 0, part->last_place)));
    }
    return true;
}

static Disk__Part header_of(Action action, ElementKind kind, uint32_t shard, const char *label) {
    Disk__Part part = DISK__PART__INIT;
    part.kind = kind;
    part.action = action;
    part.shard = shard;
    part.label = (char *)label;
    return part;
}

static bool write_slice(Commit *commit, Disk__Part part, Rows *slice) {
    take_places(commit, &part, slice);
    return (part.action != ACTION_ADD || describe_added(commit, &part, slice)) &&
           write_part(commit, &part, slice);
}

static bool write_rows(Commit *commit, Disk__Part header, const Rows *rows) {
    size_t most = arena_context(commit->arena)->chunk_sizes.part_rows;
    Rows slice;
    if (rows->count && rows->count <= SMALLER(most, FEW_ROWS)) {
        ArenaMark mark = arena_mark(rows->arena);
        TRY(rows_borrow(rows->arena, rows, &slice) && write_slice(commit, header, &slice));
        arena_rewind(rows->arena, mark);
        return true;
    }
    Arena *scratch;
    TRY(scratch = arena_child(commit->arena));
    for (size_t begin = 0; begin < rows->count; begin += most) {
        slice = rows_empty(scratch);
        TRY(rows->count <= most
                ? rows_borrow(scratch, rows, &slice)
                : rows_extend(&slice, rows, begin, SMALLER(begin + most, rows->count)));
        TRY(write_slice(commit, header, &slice));
        arena_clear(scratch);
    }
    arena_close(scratch);
    return true;
}

bool commit_add(Commit *commit, ElementKind kind, uint32_t shard, const char *label,
                const Rows *rows) {
    return write_rows(commit, header_of(ACTION_ADD, kind, shard, label), rows);
}

bool commit_restore(Commit *commit, const Disk__Part *like, const Rows *rows) {
    Disk__Part header = header_of(ACTION_ADD, like->kind, like->shard, like->label);
    header.id_base = like->id_base;
    return write_rows(commit, header, rows);
}

bool commit_patch(Commit *commit, ElementKind kind, uint32_t shard, const char *label,
                  const Rows *rows) {
    return write_rows(commit, header_of(ACTION_PATCH, kind, shard, label), rows);
}

bool commit_delete(Commit *commit, ElementKind kind, uint32_t shard, const char *label,
                   const Rows *rows) {
    return write_rows(commit, header_of(ACTION_DELETE, kind, shard, label), rows);
}
