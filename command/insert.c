/* insert(), insert().overwrite() and upsert(): the records of a statement become a bulk load. */
#include "command/statement.h"
#include "loader/edge_ids.h"
#include "loader/load_constraints.h"

typedef struct Insertion {
    Statement *statement;
    ElementKind kind;
    const char *schema;
    const Syntax *records;
    size_t count;
    Commit *commit; /* NULL while the statement is only checked. */
    LoadReport *report;
} Insertion;

/* Reads `into(@schema).nodes(…)`, and the overwrite() that may stand before it. */
static bool read_links(Insertion *insertion) {
    const Statement *statement = insertion->statement;
    size_t first = strcmp(statement->links[1].name, "overwrite") == 0 ? 2 : 1;
    TRY(first == 1 || statement_arity(statement, &statement->links[1], 0, 0));
    const Syntax *into = &statement->links[SMALLER(first, statement->count - 1)];
    if (statement->count < first + 2 || strcmp(into->name, "into") != 0) {
        return syntax_fail(statement->context, into, ERROR_SYNTAX,
                           "expected into(@schema).nodes([…]) or into(@schema).edges([…])");
    }
    const Syntax *call = into + 1;
    if (strcmp(call->name, "nodes") != 0 && strcmp(call->name, "edges") != 0) {
        return syntax_fail(statement->context, call, ERROR_SYNTAX,
                           "expected nodes([…]) or edges([…])");
    }
    TRY(statement_arity(statement, into, 1, 1) && statement_arity(statement, call, 1, 1));
    TRY(statement_ends_after(statement, first + 2));

    bool listed = call->items->kind == SYNTAX_LIST;
    insertion->kind = strcmp(call->name, "nodes") == 0 ? KIND_VERTEX : KIND_EDGE;
    insertion->records = listed ? call->items->items : call->items;
    insertion->count = listed ? call->items->count : 1;
    return statement_schema(statement, into->items, false, &insertion->schema);
}

/* The field of a record that a key such as _id stands for; NULL for a property. */
static Value *reserved_field(Record *record, Text key) {
    bool has_ends = record->kind == KIND_EDGE;
    return text_is(key, "_id")                 ? &record->id
           : has_ends && text_is(key, "_from") ? &record->from
           : has_ends && text_is(key, "_to")   ? &record->to
                                               : NULL;
}

static bool check_key(const Insertion *insertion, const Syntax *key) {
    const Statement *statement = insertion->statement;
    const char *name;
    TRY(statement_name(statement, key, &name));
    if (!insertion->commit) {
        return true;
    }
    const Manifest *manifest = insertion->commit->next;
    if (schema_key(schema_label(manifest->elements[insertion->kind], insertion->schema), name)) {
        return true;
    }
    if (name[0] == '_' && text_ends_with(text_of(name), text_of("_uuid"))) {
        return statement_fail(statement, key, "%s cannot be given; use _id, _from and _to", name);
    }
    return schema_require_key(statement->context, manifest, insertion->kind, insertion->schema,
                              name) ||
           statement_locate_error(statement, key);
}

static bool is_repeated(const Syntax *map, size_t key) {
    for (size_t i = 0; i < key; i += 2) {
        if (text_equal(value_text(map->items[i].value), value_text(map->items[key].value))) {
            return true;
        }
    }
    return false;
}

static bool read_record(const Insertion *insertion, const Syntax *map, Record *record) {
    const Statement *statement = insertion->statement;
    if (map->kind != SYNTAX_MAP && (map->kind != SYNTAX_SET || map->count)) {
        return statement_fail(statement, map, "expected a record, such as {%s}",
                              insertion->kind == KIND_VERTEX ? "_id: \"A\""
                                                             : "_from: \"A\", _to: \"B\"");
    }
    *record = (Record){insertion->kind, map->offset, .label = text_of(insertion->schema)};
    RecordProperty *properties;
    TRY(record->properties = ALLOCATE(statement->arena, properties, map->count / 2));
    for (size_t i = 0; i < map->count; i += 2) {
        const Syntax *key = &map->items[i];
        RecordProperty property = {value_text(key->value)};
        Value *field =
            key->value.type == VALUE_STRING ? reserved_field(record, property.key) : NULL;
        TRY(field || check_key(insertion, key));
        if (is_repeated(map, i)) {
            return statement_fail(statement, key, "%.*s is given twice",
                                  TEXT_ARGUMENTS(property.key));
        }
        TRY(syntax_to_value(statement->arena, key + 1, field ? field : &property.value));
        if (!field) {
            properties[record->property_count++] = property;
        }
    }
    return true;
}

/* Every rank reads every record, so that all find the same fault first, and loads its share. */
static bool load_records(const Insertion *insertion, LoadOptions options) {
    const Context *context = insertion->statement->context;
    Arena *arena = insertion->statement->arena;
    Records records = {0};
    TRY(VECTOR_RESERVE(arena, &records, insertion->count));
    for (; records.count < insertion->count; records.count++) {
        TRY(read_record(insertion, &insertion->records[records.count],
                        &records.items[records.count]));
    }

    Load *load;
    load_report_defer_errors(insertion->report);
    TRY(insertion->kind == KIND_VERTEX ||
        edge_ids_settle(insertion->commit, insertion->report, &options, arena, &records));
    TRY(load = load_begin(insertion->commit, insertion->report, options));
    for (size_t i = (size_t)context->rank; i < records.count; i += (size_t)context->ranks) {
        TRY(appender_add(load_appender(load, 0), &records.items[i]));
    }
    return load_finish(load);
}

static bool check_insertion(Statement *statement) {
    Insertion insertion = {statement};
    TRY(read_links(&insertion));
    for (size_t i = 0; i < insertion.count; i++) {
        TRY(read_record(&insertion, &insertion.records[i], &(Record){0}));
    }
    statement->may_add_data = true;
    return true;
}

static bool run_insertion(Statement *statement, LoadMode mode) {
    Insertion insertion = {statement};
    TRY(read_links(&insertion));
    meter_enter(statement->context, PHASE_LOAD);
    TRY(insertion.commit = commit_begin(statement->session->instance->database, statement->arena));
    TRY(schema_require_label(statement->context, insertion.commit->next, insertion.kind,
                             insertion.schema) ||
        statement_locate_error(statement, statement->links[statement->count - 2].items));

    TRY(insertion.report = load_report_open(statement->arena, (Names){0}, false));
    insertion.report->passage = statement->links->passage;
    LoadOptions options = {mode, DANGLING_FAIL, "upsert() or insert().overwrite() would update it",
                           "insert that first"};
    return load_watch_constraints(insertion.commit, insertion.report, NULL) &&
           load_records(&insertion, options) && load_commit(insertion.commit, insertion.report);
}

static bool insert(Statement *statement) {
    return run_insertion(statement, LOAD_INSERT);
}

static bool overwrite(Statement *statement) {
    return run_insertion(statement, LOAD_OVERWRITE);
}

static bool upsert(Statement *statement) {
    return run_insertion(statement, LOAD_UPSERT);
}

const StatementKind INSERT_STATEMENTS[] = {
    {"insert", "into", NULL, check_insertion, insert},
    {"insert", "overwrite", NULL, check_insertion, overwrite},
    {"upsert", "into", NULL, check_insertion, upsert},
    {NULL},
};
