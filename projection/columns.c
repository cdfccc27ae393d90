/* Reads columns of the snapshot into the order of a projection's indexes. */
#include "base/threads.h"
#include "projection/forms.h"
#include "projection/share.h"
#include "projection/uuid_index.h"

#define NO_EDGE UINT64_MAX

enum {
    RARE_SHARE = 8 /* Below one value in so many runs, sorting them beats a walk over the runs. */
};

/* A run of edges, in the portion that holds it. */
typedef struct PlacedRun {
    uint32_t portion;
    uint32_t row;
    uint32_t count;
} PlacedRun;

typedef struct Loading {
    Projection *projection;
    ElementKind kind;
    Arena *scratch;
    Wanted wanted;
    VECTOR(Field) fields; /* Being filled, in `properties` or `others`. */
    Arena *properties;    /* This and `others` move to the projection once all fields are whole. */
    Arena *others;
    UuidIndex indexes;

    Rows vertices;
    RowSelection order; /* The row in `vertices` of each vertex index. */
    Portions portions;
    PlacedRun *runs; /* In the order of the out side. */
    size_t run_count;
    EdgeIndex **edges; /* By portion and row, or NO_EDGE. NULL if there are few keys. */
} Loading;

bool projection_note_loaded(Projection *projection, ElementKind kind, Facet facet,
                            const char *key) {
    uint32_t ordinal;
    return dictionary_intern(&projection->loaded[kind][facet], text_of(key), &ordinal);
}

/* Adds a column to those to be read, unless it is loaded. */
static bool want(Loading *loading, Facet facet, const char *key, bool *wanted) {
    if (dictionary_find(&loading->projection->loaded[loading->kind][facet], text_of(key)) !=
        NOT_FOUND) {
        return true;
    }
    *wanted = true;
    Arena **arena = facet_is_property(facet) ? &loading->properties : &loading->others;
    return (*arena || (*arena = arena_child(loading->scratch))) &&
           VECTOR_PUSH(loading->scratch, &loading->fields,
                       (Field){facet, key, column_empty(*arena)});
}

static bool want_missing(Loading *loading, const Wanted *wanted) {
    TRY(!wanted->ids || want(loading, FACET_ID, "", &loading->wanted.ids));
    TRY(!wanted->places || want(loading, FACET_PLACE, "", &loading->wanted.places));

    const Elements *elements = loading->projection->snapshot->manifest->elements[loading->kind];
    Dictionary seen = {{loading->scratch}};
    for (size_t i = 0; i < elements->n_labels; i++) {
        for (size_t k = 0; k < elements->labels[i]->n_keys; k++) {
            const char *key = elements->labels[i]->keys[k]->name;
            uint32_t known = seen.table.count;
            uint32_t ordinal;
            TRY(dictionary_intern(&seen, text_of(key), &ordinal));
            if (ordinal < known || !wanted_has_key(wanted, key)) {
                continue;
            }
            bool missing = false;
            Facet last = wanted->details ? FACET_METAS : FACET_VALUES;
            for (Facet facet = FACET_VALUES; facet <= last; facet++) {
                TRY(want(loading, facet, key, &missing));
            }
            TRY(!missing || wanted_add_key(loading->scratch, &loading->wanted, key));
        }
    }
    loading->wanted.details = wanted->details;
    return true;
}

static bool gather_vertex_field(void *job, size_t index, int thread) {
    (void)thread;
    Loading *loading = job;
    Field *field = &loading->fields.items[index];
    const Column *read = rows_find(&loading->vertices, field->facet, field->key);
    return !read || row_selection_apply(&loading->order, &field->column, read);
}

static bool load_vertices(Loading *loading) {
    TRY(share_read_vertices(loading->projection, &loading->wanted, loading->scratch,
                            &loading->vertices, NULL));
    uint32_t *rows;
    TRY(ALLOCATE(loading->scratch, rows, loading->vertices.count));
    const Uuid *uuids = rows_words(&loading->vertices, FACET_PLACE);
    for (uint32_t row = 0; row < loading->vertices.count; row++) {
        rows[uuid_index_find(&loading->indexes, uuids[row])] = row;
    }
    TRY(row_selection_open(loading->scratch, &loading->vertices, rows, loading->vertices.count,
                           &loading->order));
    return threads_run(arena_context(loading->scratch), loading->fields.count, gather_vertex_field,
                       loading);
}

static bool read_edge_portion(void *job, size_t index, int thread) {
    (void)thread;
    Loading *loading = job;
    Portion *portion = &loading->portions.items[index];
    TRY(share_read(loading->projection, portion, &loading->wanted, loading->scratch,
                   loading->scratch));

    VECTOR_EACH(run, &portion->runs) {
        run->source = uuid_index_find(&loading->indexes, run->source);
    }
    return true;
}

/* A counting sort by source. It keeps the order of the portions, as the out side does. */
static bool order_runs(Loading *loading) {
    VertexIndex owned = loading->projection->owned;
    size_t *next;
    TRY(ALLOCATE_ZEROED(loading->scratch, next, (size_t)owned + 1));
    VECTOR_EACH(portion, &loading->portions) {
        VECTOR_EACH(run, &portion->runs) {
            next[run->source + 1]++;
        }
    }
    for (VertexIndex vertex = 0; vertex < owned; vertex++) {
        next[vertex + 1] += next[vertex];
    }
    loading->run_count = next[owned];
    TRY(ALLOCATE(loading->scratch, loading->runs, loading->run_count));
    for (uint32_t portion = 0; portion < loading->portions.count; portion++) {
        ASSUME(loading->portions.items);
        VECTOR_EACH(run, &loading->portions.items[portion].runs) {
            loading->runs[next[run->source]++] = (PlacedRun){portion, run->row, run->count};
        }
    }
    return true;
}

/* Whether to number the edges, which lets gather_by_values place rare keys. For a few keys, that
 * costs more than walking all the runs for each. */
static bool has_many_keys(const Loading *loading) {
    return loading->wanted.keys.keys.count > RARE_SHARE;
}

static bool number_edges(Loading *loading) {
    TRY(ALLOCATE(loading->scratch, loading->edges, loading->portions.count));
    for (size_t i = 0; i < loading->portions.count; i++) {
        size_t count = loading->portions.items[i].rows.count;
        TRY(ALLOCATE(loading->scratch, loading->edges[i], count));
        memset(loading->edges[i], 0xFF, count * sizeof(EdgeIndex));
    }
    EdgeIndex edge = 0;
    for (const PlacedRun *run = loading->runs; run < loading->runs + loading->run_count; run++) {
        for (uint32_t i = 0; i < run->count; i++) {
            loading->edges[run->portion][run->row + i] = edge++;
        }
    }
    return true;
}

static bool gather_by_runs(const Loading *loading, const Column **read, Column *column) {
    EdgeIndex edge = 0;
    for (size_t i = 0; i < loading->run_count; i++) {
        PlacedRun run = loading->runs[i];
        if (read[run.portion]) {
            TRY(column_pad(column, edge));
            TRY(column_extend(column, read[run.portion], run.row, run.row + run.count));
        }
        edge += run.count;
    }
    return true;
}

static bool gather_by_values(const Loading *loading, const Column **read, size_t values,
                             Arena *scratch, Column *column) {
    EdgeIndex *edges;
    PlacedRun *cells;
    uint32_t *order;
    size_t count = 0;
    TRY(ALLOCATE(scratch, edges, values) && ALLOCATE(scratch, cells, values));
    for (uint32_t i = 0; i < loading->portions.count; i++) {
        if (read[i]) {
            COLUMN_EACH(row, read[i]) {
                edges[count] = loading->edges[i][row];
                cells[count] = (PlacedRun){i, (uint32_t)row, 1};
                count += edges[count] != NO_EDGE;
            }
        }
    }
    TRY((order = sort_identity(scratch, count)) && sort_keys(scratch, edges, order, count));
    for (size_t i = 0; i < count; i++) {
        PlacedRun cell = cells[order[i]];
        TRY(column_pad(column, edges[i]) &&
            column_extend(column, read[cell.portion], cell.row, cell.row + 1));
    }
    return true;
}

static bool gather_edge_field(void *job, size_t index, int thread) {
    (void)thread;
    Loading *loading = job;
    Field *field = &loading->fields.items[index];
    Arena *scratch;
    const Column **read;
    size_t values = 0;
    TRY((scratch = arena_child(loading->scratch)) &&
        ALLOCATE(scratch, read, loading->portions.count));
    for (size_t i = 0; i < loading->portions.count; i++) {
        read[i] = rows_find(&loading->portions.items[i].rows, field->facet, field->key);
        values += read[i] ? read[i]->count : 0;
    }
    bool rare = loading->edges && values < loading->run_count / RARE_SHARE;
    TRY(!values || (rare ? gather_by_values(loading, read, values, scratch, &field->column)
                         : gather_by_runs(loading, read, &field->column)));
    arena_close(scratch);
    return true;
}

static bool load_edges(Loading *loading) {
    Context *context = arena_context(loading->scratch);
    TRY(share_list(loading->projection, KIND_EDGE, loading->scratch, &loading->portions));
    TRY(threads_run(context, loading->portions.count, read_edge_portion, loading));
    TRY(order_runs(loading) && (!has_many_keys(loading) || number_edges(loading)));
    return threads_run(context, loading->fields.count, gather_edge_field, loading);
}

/* If this fails, the projection has only gained empty columns, or whole ones that will be read
 * again. */
static bool install(Loading *loading) {
    Projection *projection = loading->projection;
    Rows *columns = &projection->columns[loading->kind];
    VECTOR_EACH(field, &loading->fields) {
        TRY(!field->column.count || rows_column(columns, field->facet, field->key));
    }
    if (loading->properties) {
        arena_move(loading->properties, projection->properties);
    }
    if (loading->others) {
        arena_move(loading->others, projection->arena);
    }
    VECTOR_EACH(field, &loading->fields) {
        if (field->column.count) {
            *rows_find(columns, field->facet, field->key) = field->column;
        }
        TRY(projection_note_loaded(projection, loading->kind, field->facet, field->key));
    }
    return true;
}

/* The fields that one call loads, as a form. */
typedef struct LoadedColumns {
    size_t count;
    Column columns[];
} LoadedColumns;

static bool read_columns(void *closure, Arena *arena, void *form) {
    (void)arena;
    Loading *loading = closure;
    LoadedColumns *loaded = form;
    TRY(uuid_index_open(loading->scratch, loading->projection, &loading->indexes));
    TRY(loading->kind == KIND_VERTEX ? load_vertices(loading) : load_edges(loading));
    VECTOR_EACH(field, &loading->fields) {
        loaded->columns[loaded->count++] = field->column;
    }
    return true;
}

static bool walk_columns(Walk *walk, Projection *projection, void *form) {
    (void)projection;
    LoadedColumns *loaded = form;
    TRY(WALK_NUMBER(walk, loaded->count));
    for (size_t i = 0; i < loaded->count; i++) {
        TRY(walk_column(walk, &loaded->columns[i]));
    }
    return true;
}

static bool load(Loading *loading) {
    Buffer name = {loading->scratch};
    TRY(buffer_format(&name, "columns %d", loading->kind));
    VECTOR_EACH(field, &loading->fields) {
        TRY(buffer_format(&name, " %d %zu:%s", field->facet, strlen(field->key), field->key));
    }
    TRY(buffer_add_byte(&name, 0));

    Form form = {name.items,
                 sizeof(LoadedColumns) + loading->fields.count * sizeof(Column),
                 read_columns,
                 walk_columns,
                 .reads_properties = true,
                 .is_local = true};
    LoadedColumns *loaded;
    TRY((loaded = arena_allocate(loading->scratch, 1, form.size)) &&
        form_make(loading->projection, form, loading,
                  loading->others ? loading->others : loading->properties, loaded));
    for (size_t i = 0; i < loading->fields.count; i++) {
        loaded->columns[i].data.arena = loading->fields.items[i].column.data.arena;
        loading->fields.items[i].column = loaded->columns[i];
    }
    return install(loading);
}

bool projection_load(Projection *projection, ElementKind kind, const Wanted *wanted) {
    Loading loading = {projection, kind};
    TRY(loading.scratch = arena_child(projection->arena));
    bool loaded = want_missing(&loading, wanted) && (!loading.fields.count || load(&loading));
    arena_close(loading.scratch);
    return loaded;
}
