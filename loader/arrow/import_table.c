#include "loader/arrow/import_table.h"

#include "base/file.h"
#include "loader/arrow/import_header.h"
#include "loader/arrow/read_value.h"
#include "loader/id_spelling.h"

#include <inttypes.h>

/* The sample of a wide table has fewer rows. */
enum {
    MOST_SAMPLED_CELLS = 1 << 16,
    LONGEST_SAMPLED_CELL = 256
};

/* The start of the owner's description. The groups' first rows, the names and the sample follow. */
typedef struct Description {
    uint64_t format;
    uint64_t columns;
    uint64_t directedness;
    uint64_t skipped;
    uint64_t groups;
    PandasIndex index;
} Description;

static bool fail_to_read(const ArrowTable *table, uint64_t row, const char *cause) {
    const Source *source = table->source;
    return fail_at(arena_context(table->arena), ERROR_INVALID, origin_of(source->number, row),
                   "cannot read %s: %s", source->path,
                   cause && *cause ? cause : "its stream has failed");
}

static void release_schema(void *resource) {
    struct ArrowSchema *schema = resource;
    if (schema->release) {
        schema->release(schema);
    }
}

static struct ArrowSchema *new_schema(Arena *arena) {
    struct ArrowSchema *schema;
    return ALLOCATE_ZEROED(arena, schema, 1) && arena_defer(arena, release_schema, schema) ? schema
                                                                                           : NULL;
}

static void close_group(void *resource) {
    ArrowGroup *group = resource;
    if (group->first.release) {
        group->first.release(&group->first);
    }
    if (group->stream.release && !group->table->source->is_in_memory) {
        group->stream.release(&group->stream);
    }
}

/* The caller of an import keeps the stream of a table in memory, so it is used where it lies. */
static struct ArrowArrayStream *stream_of(ArrowGroup *group) {
    const Source *source = group->table->source;
    return source->is_in_memory ? source->batches : &group->stream;
}

static bool read_schema(ArrowGroup *group, struct ArrowSchema **schema) {
    struct ArrowArrayStream *stream = stream_of(group);
    TRY(*schema = new_schema(group->arena));
    TRY(stream->get_schema(stream, *schema) == 0 ||
        fail_to_read(group->table, group->row, stream->get_last_error(stream)));
    return strcmp((*schema)->format, "+s") == 0 ||
           fail_to_read(group->table, group->row, "it is a single column, and not a table");
}

static ArrowGroup *begin_group(const ArrowTable *table, int64_t number, uint64_t row) {
    Arena *arena = arena_child(table->arena);
    ArrowGroup *group;
    if (!arena || !ALLOCATE(arena, group, 1)) {
        return NULL;
    }
    *group = (ArrowGroup){arena, table, .row = row};
    shoal_problem problem;
    bool begun = arena_defer(arena, close_group, group) &&
                 (table->source->is_in_memory ||
                  table->files->read(table->file, number, &group->stream, &problem) ||
                  fail_to_read(table, row, problem.text));
    return begun ? group : NULL;
}

static bool parse_field(ArrowGroup *group, const struct ArrowSchema *schema, const Heading *heading,
                        ArrowField *field) {
    const Source *source = group->table->source;
    const char *problem = NULL;
    bool is_text = heading->role != ROLE_PROPERTY || heading->type == VALUE_STRING ||
                   key_types_find(source->options.types, heading->key) == VALUE_STRING;
    *field = (ArrowField){.layout = LAYOUT_NULL};
    TRY(heading->role == ROLE_IGNORED ||
        arrow_field_parse(group->arena, schema, is_text, field, &problem));
    return !problem ||
           fail_at(arena_context(group->arena), ERROR_UNSUPPORTED, origin_of(source->number, 1),
                   "%s: the column \"%.*s\" %s; to leave it out, pass --ignore '%.*s'",
                   source->path, TEXT_ARGUMENTS(heading->written), problem,
                   TEXT_ARGUMENTS(heading->name));
}

ArrowGroup *arrow_group_open(const ArrowTable *table, size_t number) {
    ArrowGroup *group =
        number == 0 && table->peeked
            ? table->peeked
            : begin_group(table, table->skipped + (int64_t)number, table->first_rows.items[number]);
    struct ArrowSchema *schema;
    bool opened = group && read_schema(group, &schema) &&
                  ((size_t)schema->n_children == table->columns ||
                   fail_to_read(table, group->row, "its columns have changed")) &&
                  ALLOCATE(group->arena, group->fields, table->columns);
    for (size_t i = 0; opened && i < table->columns + table->index.is_range; i++) {
        const Heading *heading = &table->header->headings[i];
        size_t column = arrow_table_column(table, i);
        if (column < table->columns) {
            opened = parse_field(group, schema->children[column], heading, &group->fields[column]);
        } else {
            group->ends_range =
                heading->role != ROLE_IGNORED && number + 1 == table->first_rows.count;
        }
    }
    return opened ? group : NULL;
}

static bool next_batch(ArrowGroup *group, struct ArrowArray *batch) {
    struct ArrowArrayStream *stream = stream_of(group);
    for (;; batch->release(batch)) {
        if (stream->get_next(stream, batch) != 0) {
            batch->release = NULL;
            return fail_to_read(group->table, group->row, stream->get_last_error(stream));
        }
        if (!batch->release || batch->length) {
            return true;
        }
    }
}

/* Fails if a pandas range index does not match the rows. A table keeps that metadata when rows are
 * dropped, or are split among files. */
static bool check_range(const ArrowGroup *group) {
    const ArrowTable *table = group->table;
    Text name = table->header->headings->name;
    uint64_t rows = group->row - 1;
    return !rows || rows == table->index.length ||
           fail_at(arena_context(table->arena), ERROR_INVALID, origin_of(table->source->number, 1),
                   "%s: pandas stored its index \"%.*s\" only as a range for %" PRIu64
                   " rows, which does not fit the %" PRIu64
                   " here; call reset_index() on the frame first, or pass --ignore '%.*s'",
                   table->source->path, TEXT_ARGUMENTS(name), table->index.length, rows,
                   TEXT_ARGUMENTS(name));
}

bool arrow_group_next(ArrowGroup *group, struct ArrowArray *batch) {
    *batch = group->first;
    group->first.release = NULL;
    TRY(batch->release || next_batch(group, batch));
    group->row += batch->release ? (uint64_t)batch->length : 0;
    return batch->release || !group->ends_range || check_range(group);
}

static void close_file(void *resource) {
    const ArrowTable *table = resource;
    table->files->close(table->file);
}

static bool open_file(ArrowTable *table, struct ArrowSchema **schema, int64_t *groups) {
    const char *path = table->source->path;
    shoal_problem problem;
    TRY((table->files = arrow_files_get(arena_context(table->arena), path)) &&
        (*schema = new_schema(table->arena)));
    path_refresh(path);
    table->file = table->files->open(path, table->format, *schema, groups, &problem);
    return table->file ? arena_defer(table->arena, close_file, table)
                       : fail_to_read(table, 1, problem.text);
}

bool arrow_table_open(ArrowTable *table) {
    struct ArrowSchema *schema;
    int64_t groups;
    if (table->file || table->source->is_in_memory) {
        return true;
    }
    return open_file(table, &schema, &groups) &&
           (groups == table->skipped + (int64_t)table->first_rows.count ||
            fail_to_read(table, 1, "it is not the same file on all ranks"));
}

/* Lists the columns, and those of the partitions that the table does not have itself. */
static bool list_names(ArrowTable *table, const struct ArrowSchema *schema, Buffer *names) {
    HivePartitions partitions = {0};
    Text range = {0};
    table->columns = (size_t)schema->n_children;
    TRY(pandas_index_read(table->arena, schema, &table->index, &range));
    TRY(table->source->is_in_memory ||
        partitions_of_path(table->arena, table->source->path, &partitions));
    for (size_t i = 0; i < table->columns + table->index.is_range; i++) {
        size_t column = arrow_table_column(table, i);
        Text name =
            column == table->columns
                ? range
                : text_of(schema->children[column]->name ? schema->children[column]->name : "");
        HivePartition *own = partitions_find(&partitions, name);
        if (own) {
            own->key.length = 0;
        }
        TRY(buffer_add_sized(names, name));
    }
    VECTOR_EACH(partition, &partitions) {
        TRY(!partition->key.length || buffer_add_sized(names, partition->key));
    }
    return true;
}

/* Finds the first group that has rows, and reads its first batch. */
static bool peek(ArrowTable *table, int64_t groups) {
    for (; table->skipped < groups; table->skipped++) {
        TRY((table->peeked || (table->peeked = begin_group(table, table->skipped, 1))) &&
            next_batch(table->peeked, &table->peeked->first));
        if (table->peeked->first.release) {
            break;
        }
        arena_close(table->peeked->arena);
        table->peeked = NULL;
    }
    return true;
}

/* A value that has no text, or cannot be read, is an empty cell here. Reading it later tells why.
 */
static bool add_sampled_cell(ArrowDecoder *decoder, const ArrowField *field,
                             const struct ArrowArray *array, int64_t index, Buffer *cells) {
    Value value = NULL_VALUE;
    bool is_text;
    TRY((field->layout >= LAYOUT_LIST && field->layout <= LAYOUT_STRUCT) ||
        arrow_value(decoder, field, array, index, &value));
    value = id_sought(value);
    TRY(key_type_convert(decoder->arena, VALUE_STRING, 0, &value, &is_text));
    Text cell = value.type == VALUE_STRING ? value_text(value) : text_of("");
    cell.length = text_valid_length((Text){cell.data, SMALLER(cell.length, LONGEST_SAMPLED_CELL)});
    return buffer_add_sized(cells, cell);
}

static bool take_sample(const ArrowTable *table, Text names, Buffer *cells) {
    ArrowGroup *group = table->peeked;
    ArrowDecoder decoder = {arena_child(group->arena)};
    struct ArrowSchema *schema;
    VECTOR(ArrowField) fields = {0};
    TRY(decoder.arena && read_schema(group, &schema));
    for (Text name; text_take_sized(&names, &name);) {
        ArrowField field = {.layout = LAYOUT_NULL};
        const char *problem = NULL;
        size_t column = arrow_table_column(table, fields.count);
        TRY(column >= (size_t)schema->n_children ||
            arrow_field_parse(decoder.arena, schema->children[column], true, &field, &problem));
        TRY(VECTOR_PUSH(decoder.arena, &fields,
                        problem ? (ArrowField){.layout = LAYOUT_NULL} : field));
    }

    const struct ArrowArray *batch = &group->first;
    int64_t rows = SMALLER(batch->length, ID_SURVEY_ROWS);
    for (int64_t row = 0; row < rows && (size_t)(row + 1) * fields.count <= MOST_SAMPLED_CELLS;
         row++) {
        for (size_t i = 0; i < fields.count; i++) {
            int64_t column = (int64_t)arrow_table_column(table, i);
            TRY(add_sampled_cell(&decoder, &fields.items[i],
                                 column < batch->n_children ? batch->children[column] : NULL,
                                 batch->offset + row, cells));
        }
    }
    arena_close(decoder.arena);
    return true;
}

static bool list_first_rows(const ArrowTable *table, int64_t groups, Buffer *description) {
    uint64_t first = 1;
    for (int64_t group = table->skipped; group < groups; group++) {
        int64_t rows = 0;
        shoal_problem problem;
        TRY(buffer_append(description, &first, sizeof first));
        TRY(group + 1 == groups || table->files->count_rows(table->file, group, &rows, &problem) ||
            fail_to_read(table, first, problem.text));
        first += (uint64_t)rows;
        TRY((rows >= 0 && first >> (ORIGIN_LINE_BITS - 1) == 0) ||
            fail_to_read(table, 1, "it is damaged, or has more than 2 trillion rows"));
    }
    return true;
}

bool arrow_table_describe(ArrowTable *table, Buffer *description) {
    const Source *source = table->source;
    struct ArrowSchema *schema;
    int64_t groups = 1;
    if (source->is_in_memory && !source->batches) {
        return true;
    }
    TRY(source->is_in_memory
            ? (table->peeked = begin_group(table, 0, 1)) && read_schema(table->peeked, &schema)
            : open_file(table, &schema, &groups));
    TRY(schema->n_children <= MOST_KEYS ||
        fail(arena_context(table->arena), ERROR_LIMIT, "%s has more than %d columns", source->path,
             MOST_KEYS));

    Description told = {table->format, (uint64_t)schema->n_children,
                        text_is(arrow_metadata(schema, "shoal:undirected"), "true")
                            ? STATED_UNDIRECTED
                            : DIRECTION_UNSTATED};
    Buffer names = {table->arena};
    TRY(list_names(table, schema, &names));
    bool needs_sample = !arrow_header_recall(source, buffer_text(&names));
    TRY(!needs_sample || peek(table, groups));
    if (table->skipped == groups || !names.count) {
        return true;
    }

    told.index = table->index;
    told.skipped = (uint64_t)table->skipped;
    told.groups = (uint64_t)(groups - table->skipped);
    return buffer_append(description, &told, sizeof told) &&
           list_first_rows(table, groups, description) &&
           buffer_add_sized(description, buffer_text(&names)) &&
           (!needs_sample || take_sample(table, buffer_text(&names), description));
}

/* Keeps the path's partitions that `names` lists after the table's own columns. */
static bool find_partitions(ArrowTable *table, Text names) {
    HivePartitions all = {0};
    TRY(table->source->is_in_memory || partitions_of_path(table->arena, table->source->path, &all));
    Text name;
    for (size_t column = 0; text_take_sized(&names, &name); column++) {
        TRY(column < table->columns + table->index.is_range ||
            VECTOR_PUSH(table->arena, &table->partitions, *partitions_find(&all, name)));
    }
    return true;
}

bool arrow_table_learn(ArrowTable *table, Text description) {
    if (!description.length) {
        return true;
    }
    Cursor cursor = {table->arena, description};
    Description told;
    Text names;
    TRY(cursor_read(&cursor, &told, sizeof told) &&
        VECTOR_RESERVE(table->arena, &table->first_rows, told.groups) &&
        cursor_read(&cursor, table->first_rows.items, told.groups * sizeof(uint64_t)) &&
        cursor_sized(&cursor, &names));
    table->format = (shoal_arrow_format)told.format;
    table->columns = told.columns;
    table->index = told.index;
    table->directedness = (Directedness)told.directedness;
    table->skipped = (int64_t)told.skipped;
    table->first_rows.count = told.groups;
    return find_partitions(table, names) &&
           ((table->header = arrow_header_recall(table->source, names)) ||
            (table->header = arrow_header_open(table->report, table->source, names, cursor.rest)));
}
