/* Checks the constraints that each element meets or breaks by itself: types, cardinalities, and the
 * labels at the ends of edges. */
#include "store/audit_check.h"

#include "base/compare.h"
#include "store/scan.h"
#include "store/vertex_set.h"

static bool is_key(const void *key, Facet facet, const char *name) {
    return facet == FACET_VALUES && strcmp(name, key) == 0;
}

bool check_needs_part(const ConstraintCheck *check, const Part *part) {
    TRY(check_covers(check, part));
    bool is_needed = part->segment->version >= check->since;
    Parts changes = check->key ? snapshot_changes(check->snapshot, part) : (Parts){0};
    VECTOR_EACH(change, &changes) {
        is_needed =
            is_needed ||
            (change->segment->version >= check->since &&
             change->stored->last_place >= part->stored->first_place &&
             change->stored->first_place <= part->stored->last_place &&
             segment_part_offers(change->stored, &(ColumnFilter){is_key, check->key->name, true}));
    }
    return is_needed;
}

bool check_want(const ConstraintCheck *check, Arena *arena, Wanted *wanted) {
    *wanted = (Wanted){.places = true, .ends = !check->key};
    return !check->key || wanted_add_key(arena, wanted, check->key->name);
}

typedef struct ElementCheck {
    ConstraintCheck *check;
    VertexSet ends[2]; /* The vertices that an edge may leave, and enter. */
} ElementCheck;

/* Sets `*offending` to a value that breaks the constraint, if there is one. */
static bool find_offending_value(const ConstraintCheck *check, Arena *arena, Value stored,
                                 Value *offending) {
    const Value *values;
    size_t count = value_each(&stored, &values);
    ValueSet seen = {{arena}};
    for (size_t i = 0; i < count && !offending->type; i++) {
        Value converted = values[i];
        uint32_t ordinal = (uint32_t)i;
        bool fits = check->constraint != CONSTRAINT_SINGLE || i == 0;
        TRY(check->constraint != CONSTRAINT_TYPE ||
            declared_convert(arena, schema_declared(check->key), &converted, &fits));
        TRY(check->constraint != CONSTRAINT_SET || count == 1 ||
            value_set_intern(&seen, values[i], &ordinal));
        *offending =
            fits && converted.type == values[i].type && ordinal == i ? ABSENT_VALUE : values[i];
    }
    return true;
}

static bool may_end(const ElementCheck *job, int end, Uuid vertex) {
    return !job->ends[end].bits || vertex_set_has(&job->ends[end], vertex);
}

/* An undirected edge may be stored either way round. */
static bool has_wrong_end(const ElementCheck *job, const Uuid ends[2]) {
    int end = job->check->constraint == CONSTRAINT_TARGET;
    return !may_end(job, end, ends[end]) &&
           !(job->check->label->undirected && may_end(job, 0, ends[1]) && may_end(job, 1, ends[0]));
}

static bool check_part(const ElementCheck *job, const Part *part, ShardOrigins *origins,
                       Arena *kept, Arena *scratch) {
    ConstraintCheck *check = job->check;
    Wanted wanted;
    Rows rows;
    TRY(check_want(check, scratch, &wanted) &&
        snapshot_read(check->snapshot, part, &wanted, scratch, &rows));
    const uint64_t *places = rows_words(&rows, FACET_PLACE);
    const Uuid *sources = rows_words(&rows, FACET_SOURCE);
    const Uuid *targets = rows_words(&rows, FACET_TARGET);
    const Column *column = rows_find(&rows, FACET_VALUES, check_key_name(check));

    for (size_t row = 0; row < rows.count; row++) {
        Violation violation = {
            uuid_of(check->snapshot->sharding, part->stored->shard, places[row])};
        Value stored = ABSENT_VALUE;
        TRY(!column || (column_get(column, row, scratch, &stored) &&
                        find_offending_value(check, scratch, stored, &violation.value)));
        if (check->key ? violation.value.type != VALUE_ABSENT
                       : has_wrong_end(job, (Uuid[]){sources[row], targets[row]})) {
            TRY(origins->order || origin_log_read(check->audit->origins, check->kind,
                                                  part->stored->shard, kept, origins));
            violation.origin = origin_log_find(origins, places[row], check_key_name(check));
            violation.other = violation.uuid;
            TRY(check_report(check, violation));
        }
    }
    return true;
}

static bool check_shard(void *data, uint32_t shard, Arena *arena) {
    const ElementCheck *job = data;
    ShardOrigins origins = {0};
    Arena *scratch;
    TRY(scratch = arena_child(arena));
    VECTOR_EACH(part, &job->check->snapshot->shards[job->check->kind][shard].added) {
        TRY(!check_needs_part(job->check, part) || check_part(job, part, &origins, arena, scratch));
        arena_clear(scratch);
    }
    return true;
}

static bool note_ends(void *data, const Part *part, Arena *scratch) {
    ElementCheck *job = data;
    const char *names[] = {job->check->label->source_label, job->check->label->target_label};
    Rows rows = {0};
    for (int end = 0; end < 2; end++) {
        if (job->ends[end].bits && schema_selects(KIND_VERTEX, names[end], part->label->name)) {
            TRY(rows.arena || snapshot_read(job->check->snapshot, part, &(Wanted){.places = true},
                                            scratch, &rows));
            vertex_set_add(&job->ends[end], part->stored->shard, &rows);
        }
    }
    return true;
}

static bool find_ends(ElementCheck *job) {
    const ConstraintCheck *check = job->check;
    const char *names[] = {check->label->source_label, check->label->target_label};
    for (int end = 0; end < 2; end++) {
        bool needed = *names[end] &&
                      (check->label->undirected || end == (check->constraint == CONSTRAINT_TARGET));
        TRY(!needed || vertex_set_open(check->arena, check->snapshot, &job->ends[end]));
    }
    TRY(scan_parts(check->snapshot, KIND_VERTEX, note_ends, job));
    return (!job->ends[0].bits || vertex_set_share(&job->ends[0])) &&
           (!job->ends[1].bits || vertex_set_share(&job->ends[1]));
}

bool check_elements(ConstraintCheck *check) {
    ElementCheck job = {check};
    return (check->key || find_ends(&job)) && scan_shards(check->snapshot, check_shard, &job);
}
