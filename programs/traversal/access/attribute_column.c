/* The columns and the index of an attribute. */
#include "base/cluster.h"
#include "base/threads.h"
#include "programs/traversal/access/attribute.h"

enum {
    SLOTS_AT_ONCE = 1 << 11
};

static bool may_have(const Attribute *attribute, size_t label) {
    const Elements *vertices = access_elements(attribute->access, KIND_VERTEX);
    return (attribute->source != ATTRIBUTE_PROPERTY && attribute->source != ATTRIBUTE_TEST) ||
           schema_key(vertices->labels[label], attribute->key);
}

static bool fill_vertices(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const Attribute *attribute = job;
    const VertexIndex *indexes = attribute->access->numbering.indexes + attribute->owned.first;
    for (size_t place = begin; place < end; place++) {
        if (indexes[place] != NOT_FOUND) {
            code_column_set(&attribute->owned, place, attribute_code(attribute, indexes[place], 0));
        }
    }
    return true;
}

static bool build_owned(Attribute *attribute) {
    const Numbering *numbering = &attribute->access->numbering;
    Context *context = attribute->access->context;
    CodeColumn *owned = &attribute->owned;
    uint64_t *flags;
    CodeSet spanned;
    TRY(ALLOCATE(attribute->arena, flags, numbering->labels));
    for (size_t label = 0; label < numbering->labels; label++) {
        flags[label] = may_have(attribute, label);
    }
    TRY(numbering_codes_of(numbering, attribute->arena, flags, &spanned));
    owned->shift = numbering->rank_bits;
    numbering_span(numbering, &spanned, &owned->first, &owned->count);
    TRY(code_column_open(attribute->arena, owned, attribute->encoding.most) &&
        threads_run_ranges(context, owned->count, SLOTS_AT_ONCE, fill_vertices, attribute));

    for (size_t label = 0; label < numbering->labels; label++) {
        for (uint64_t i = 0; flags[label] && i < numbering->counts[label]; i++) {
            flags[label] =
                code_column_get(owned, numbering_code(numbering, numbering->starts[label] + i)) !=
                NO_CODE;
        }
    }
    return cluster_reduce_words(context, REDUCE_MIN, flags, numbering->labels) &&
           numbering_codes_of(numbering, attribute->arena, flags, &attribute->complete);
}

const CodeColumn *attribute_of_owned(Attribute *attribute) {
    if (!attribute->owned.items) {
        Phase phase = meter_enter(attribute->access->context, PHASE_PROJECT);
        if (!build_owned(attribute)) {
            return NULL;
        }
        meter_enter(attribute->access->context, phase);
    }
    return &attribute->owned;
}

static bool build_replica(Attribute *attribute) {
    const CodeColumn *owned = &attribute->owned;
    CodeColumn *replica = &attribute->replica;
    Arena *scratch;
    Text *all;
    *replica =
        (CodeColumn){.first = owned->first << owned->shift, .count = owned->count << owned->shift};
    TRY(code_column_open(attribute->arena, replica, attribute->encoding.most) &&
        (scratch = arena_child(attribute->arena)));
    TRY(cluster_gather_all(scratch, (Text){owned->items, owned->count * owned->width}, &all));
    for (uint64_t place = 0; place < owned->count; place++) {
        for (int rank = 0; rank < attribute->access->context->ranks; rank++) {
            code_column_set(replica, place << owned->shift | (uint64_t)rank,
                            code_items_get(all[rank].data, owned->width, place));
        }
    }
    arena_close(scratch);
    return true;
}

const CodeColumn *attribute_replicate(Attribute *attribute) {
    return attribute->replica.items || (attribute_of_owned(attribute) && build_replica(attribute))
               ? &attribute->replica
               : NULL;
}

typedef struct EdgeFilling {
    const Attribute *attribute;
    const EdgeColumn *column;
    const uint64_t *transposed; /* Codes in the order of relation_transpose; NULL for out-edges. */
    atomic_bool lacking;
} EdgeFilling;

/* The stored values if every edge has a long, and otherwise NULL. A code is then the value less the
 * bias. */
static const uint64_t *stored_longs(const Attribute *attribute) {
    uint64_t edges = projection_edges(attribute->access->projection, SIDE_OUT);
    return attribute->stored && !attribute->entries && column_has_words(attribute->stored, edges)
               ? (const uint64_t *)attribute->stored->data.items
               : NULL;
}

static void make_codes(const void *attribute, OutEdgeRun run, uint64_t *codes) {
    for (EdgeIndex edge = run.edges.begin; edge < run.edges.end; edge++) {
        *codes++ = attribute_code(attribute, edge, run.tail);
    }
}

static bool fill_edges(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    EdgeFilling *filling = job;
    const Relation *relation = filling->column->relation;
    const Adjacency *side = &filling->attribute->access->projection->sides[SIDE_OUT];
    const CodeColumn codes = filling->column->codes;
    const uint64_t *words =
        filling->transposed ? filling->transposed : stored_longs(filling->attribute);
    uint64_t bias = filling->transposed ? 0 : filling->attribute->encoding.bias;
    bool lacking = false;
    for (size_t row = begin; row < end; row++) {
        EdgeRange rest =
            filling->transposed ? (EdgeRange){0} : relation_projected_row(relation, row);
        EdgeRange run = {0};
        VertexIndex tail =
            filling->attribute->access->numbering.indexes[relation->first_slot + row];
        for (uint32_t position = relation->starts[row]; position < relation->starts[row + 1];
             position++) {
            if (!relation->origins && run.begin == run.end) {
                edge_set_next_run(relation->edge_set, side, &rest, &run);
            }
            uint64_t origin = relation->origins ? relation->origins[position] : run.begin++;
            Code code =
                words ? words[origin] - bias : attribute_code(filling->attribute, origin, tail);
            code_column_set(&codes, position, code);
            lacking |= code == NO_CODE;
        }
    }
    if (lacking) {
        filling->lacking = true;
    }
    return true;
}

static bool fill_edge_column(Attribute *attribute, EdgeColumn *column) {
    Context *context = attribute->access->context;
    const Relation *relation = column->relation;
    EdgeFilling filling = {attribute, column};
    Phase phase = meter_enter(context, PHASE_PROJECT);
    TRY(access_note_change(attribute->access) &&
        (column->codes.items ||
         code_column_open(attribute->arena, &column->codes, attribute->encoding.most)));
    TRY(relation->direction == DIRECTION_OUT ||
        (relation_list(relation) && (filling.transposed = relation_transpose(
                                         attribute->arena, relation, make_codes, attribute))));
    TRY(threads_run_ranges(context, relation->slots, SLOTS_AT_ONCE, fill_edges, &filling));
    arena_release(filling.transposed);

    Reducer lacking = {REDUCE_OR, .word = filling.lacking};
    TRY(cluster_reduce(context, &lacking, 1));
    column->complete = !lacking.word;
    column->sorted = relation->sorted;
    column->codes.zones = NULL;
    meter_enter(context, phase);
    return true;
}

const EdgeColumn *attribute_of_edges(Attribute *attribute, const Relation *relation) {
    EdgeColumn *column;
    VECTOR_EACH(known, &attribute->edge_columns) {
        if ((*known)->relation == relation) {
            return (*known)->sorted == relation->sorted || fill_edge_column(attribute, *known)
                       ? *known
                       : NULL;
        }
    }
    if (!ALLOCATE(attribute->arena, column, 1)) {
        return NULL;
    }
    *column = (EdgeColumn){relation, {.count = relation->neighbours.count}};
    return fill_edge_column(attribute, column) &&
                   VECTOR_PUSH(attribute->arena, &attribute->edge_columns, column)
               ? column
               : NULL;
}

static bool build_index(Attribute *attribute) {
    const CodeColumn *owned = &attribute->owned;
    uint64_t *codes;
    Arena *scratch;
    size_t count = 0;
    TRY((scratch = arena_child(attribute->arena)) && ALLOCATE(scratch, codes, owned->count) &&
        ALLOCATE(attribute->arena, attribute->index, owned->count));
    for (uint64_t place = 0; place < owned->count; place++) {
        codes[count] = code_items_get(owned->items, owned->width, place);
        attribute->index[count] = (uint32_t)(owned->first + place);
        count += codes[count] != NO_CODE;
    }
    TRY(sort_keys(scratch, codes, attribute->index, count));
    attribute->index_count = count;
    arena_close(scratch);
    return true;
}

/* How many entries of the index have a code of at most `code`. */
static size_t count_through(const Attribute *attribute, Code code) {
    const CodeColumn *owned = &attribute->owned;
    size_t low = 0;
    for (size_t high = attribute->index_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        bool within = code_items_get(owned->items, owned->width,
                                     attribute->index[middle] - owned->first) <= code;
        low = within ? middle + 1 : low;
        high = within ? high : middle;
    }
    return low;
}

bool attribute_seek(Attribute *attribute, Code least, Code most, const uint32_t **slots,
                    size_t *count) {
    TRY(attribute->index || build_index(attribute));
    size_t first = least ? count_through(attribute, least - 1) : 0;
    *slots = attribute->index + first;
    *count = count_through(attribute, most) - first;
    return true;
}
