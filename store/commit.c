#include "store/commit.h"

#include "base/cluster.h"
#include "base/protobuf.h"

enum {
    FEW_ROWS = 16 /* Writing so many costs less than an arena to write them in. */
};

typedef struct Sweep {
    const Database *database;
    uint64_t identity;
} Sweep;

/* Runs as a commit ends, finished or not, just before it gives up the lock. The outcome is settled
 * by then, so a failure here is kept apart from it. */
static void sweep(void *data) {
    const Sweep *due = data;
    Process process;
    Context *apart = process_init(&process);
    Arena *arena = arena_open(apart);
    if (arena && !database_sweep(due->database, arena, due->identity)) {
        warn(apart, "unused files were left in the database: %s", apart->error.message);
    }
    arena_close(arena);
}

static bool begin(Commit *commit, Database *database) {
    Arena *arena = commit->arena;
    Context *context = arena_context(arena);
    TRY(database_lock(database, arena));
    Sweep *due;
    TRY((commit->base = snapshot_open(database, arena, NULL)) && ALLOCATE(arena, due, 1));
    *due = (Sweep){database, commit->base->manifest->identity};
    TRY(context->rank != 0 || arena_defer(arena, sweep, due));

    Buffer copy = {arena};
    TRY(message_seal(&copy, &commit->base->manifest->base));
    TRY(commit->next = message_unseal(arena, &disk__manifest__descriptor, buffer_text(&copy), ""));
    commit->next->version++;
    commit->next->format = STORE_FORMAT;

    TRY(commit->contribution = message_new(arena, &disk__contribution__descriptor));
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        Elements *elements;
        TRY(elements = message_new(arena, &disk__elements__descriptor));
        TRY(MESSAGE_PUSH(arena, commit->contribution, elements, elements));
        commit->noted_names[kind].table.arena = arena;
        Elements *next = commit->next->elements[kind];
        next->id_base = LARGER(next->id_base, FIRST_GENERATED_ID);
    }
    return (commit->writer =
                segment_writer_open(arena, database->segment_folder, commit->next->version));
}

Commit *commit_begin(Database *database, Arena *parent) {
    Arena *arena = arena_child(parent);
    Commit *commit;
    if (!arena || !ALLOCATE(arena, commit, 1)) {
        return NULL;
    }
    *commit = (Commit){.arena = arena, .lock = PTHREAD_MUTEX_INITIALIZER};
    return begin(commit, database) ? commit : NULL;
}

static void forget_undeclared(Elements *elements) {
    for (size_t i = elements->n_labels; i-- > 0;) {
        Label *label = elements->labels[i];
        for (size_t k = label->n_keys; k-- > 0;) {
            if (!schema_declared(label->keys[k])) {
                schema_remove_key(label, label->keys[k]->name);
            }
        }
        label->undirected = false;
        if (!label->declared) {
            schema_remove_label(elements, label->name);
        }
    }
}

void commit_forget_segments(Commit *commit) {
    commit->changed = true;
    commit->next->n_segments = 0;
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        const Elements *elements = commit->next->elements[kind];
        for (size_t i = 0; i < elements->n_labels; i++) {
            Label *label = elements->labels[i];
            label->count = 0;
            for (size_t k = 0; k < label->n_keys; k++) {
                label->keys[k]->types = 0;
            }
        }
    }
}

void commit_forget_graph(Commit *commit) {
    commit_forget_segments(commit);
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        forget_undeclared(commit->next->elements[kind]);
        commit->next->elements[kind]->id_ceiling = 0;
        memset(commit->base->shards[kind], 0, commit->next->shards * sizeof(ShardParts));
    }
}

void id_fence_merge(IdFence *fence, IdFence other) {
    fence->below = LARGER(fence->below, other.below);
    fence->above = SMALLER(fence->above - 1, other.above - 1) + 1; /* 0, for none, is largest. */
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

/* Writes the column anew: in the declared type if there is one, without nulls unless they remove
 * something, and plain if what is left allows it. */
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
        bool idle = value.type == VALUE_NULL && part->action == ACTION_ADD;
        TRY(idle || column_put(&conformed, row, value));
    }
    field->column = conformed;
    return true;
}

typedef struct NotedLabel {
    Label *label;
    uint32_t number; /* In the segment. */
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
        if (types[i]) {
            Key *key;
            TRY(key = schema_add_key(commit->arena, label, rows->fields.items[i]->key, 0));
            key->types |= types[i];
        }
    }
    return true;
}

static bool write_part(Commit *commit, const Disk__Part *part, Rows *rows) {
    uint32_t *types;
    TRY(ALLOCATE_ZEROED(rows->arena, types, rows->fields.count));
    for (size_t i = 0; i < rows->fields.count; i++) {
        Field *field = rows->fields.items[i];
        if (field->facet == FACET_VALUES) {
            const DeclaredType *type =
                schema_declared_in(commit->next, part->kind, part->label, field->key);
            TRY(!(type || field->column.type == COLUMN_GENERAL) || conform(part, field, type));
            TRY(column_types(&field->column, rows->arena, &types[i]));
            types[i] &= ~(1U << VALUE_NULL);
        }
    }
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

static bool merge_labels(Commit *commit, Elements *into, const Elements *from) {
    uint64_t version = commit->next->version;
    for (size_t i = 0; i < from->n_labels; i++) {
        const Label *noted = from->labels[i];
        Label *label;
        TRY(label = schema_add_label(commit->arena, into, noted->name, version));
        label->count += noted->count;
        for (size_t k = 0; k < noted->n_keys; k++) {
            Key *key;
            TRY(key = schema_add_key(commit->arena, label, noted->keys[k]->name, version));
            key->types |= noted->keys[k]->types;
        }
    }
    return true;
}

static bool is_empty(const Elements *elements) {
    for (size_t i = 0; i < elements->n_labels; i++) {
        TRY(elements->labels[i]->count == 0);
    }
    return true;
}

/* Hosts that each have a copy of the database would each keep a part of the new version. */
static bool check_shared(const Commit *commit, const Disk__SegmentEntry *segment, int rank) {
    const Database *database = commit->base->database;
    const char *path;
    TRY(path = arena_format(commit->arena, "%s/%s", database->segment_folder, segment->name));
    return path_exists(path) ||
           fail(arena_context(commit->arena), ERROR_INVALID,
                "rank 0 cannot see what rank %d wrote to %s; all hosts must share that directory",
                rank, database->path);
}

static bool merge_contributions(Commit *commit, const Text *contributions) {
    Arena *arena = commit->arena;
    Manifest *next = commit->next;
    for (int rank = 0; rank < arena_context(arena)->ranks; rank++) {
        Disk__Contribution *contribution;
        TRY(contribution = message_unseal(arena, &disk__contribution__descriptor,
                                          contributions[rank], "a message"));
        if (contribution->segment) {
            commit->changed = true;
            TRY(rank == 0 || check_shared(commit, contribution->segment, rank));
            TRY(MESSAGE_PUSH(arena, next, segments, contribution->segment));
        }
        for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
            TRY(merge_labels(commit, next->elements[kind], contribution->elements[kind]));
        }
    }
    return true;
}

/* Completes the next manifest, on rank 0. */
static bool complete(Commit *commit) {
    Context *context = arena_context(commit->arena);
    Buffer sealed = {commit->arena};
    Text *contributions;
    TRY(segment_finish(commit->writer, &commit->contribution->segment));
    TRY(message_seal(&sealed, &commit->contribution->base));
    TRY(cluster_gather(commit->arena, buffer_text(&sealed), &contributions));
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        TRY(cluster_reduce_words(context, REDUCE_MAX, commit->next->elements[kind]->next_places,
                                 commit->next->shards));
    }
    return context->rank != 0 || merge_contributions(commit, contributions);
}

bool commit_finish(Commit *commit) {
    Context *context = arena_context(commit->arena);
    TRY(complete(commit) && cluster_agree_to_finish(context));
    if (is_empty(commit->next->elements[KIND_VERTEX])) {
        commit->next->n_segments = 0;
    }
    TRY(context->rank != 0 || !commit->changed ||
        database_publish(commit->base->database, commit->arena, commit->next));
    TRY(cluster_agree(context));
    arena_close(commit->arena);
    return true;
}

static bool lease_aside(Commit *commit, Arena *arena, Text *bytes) {
    Buffer sealed = {arena};
    TRY(complete(commit));
    TRY(arena_context(arena)->rank != 0 ||
        (database_lease_aside(commit->base->database, arena, commit->next) &&
         message_seal(&sealed, &commit->next->base)));
    *bytes = buffer_text(&sealed);
    return cluster_broadcast(arena, 0, bytes);
}

Manifest *commit_set_aside(Commit *commit, Arena *arena) {
    Text bytes;
    if (!lease_aside(commit, arena, &bytes)) {
        return NULL;
    }
    arena_close(commit->arena);
    return message_unseal(arena, &disk__manifest__descriptor, bytes, "a message");
}
