/* Collects the violations of one constraint, sends them to their elements' shards, and describes
 * them. */
#include "store/audit_check.h"

#include "base/cluster.h"
#include "base/packing.h"
#include "store/lookup.h"

#include <stdlib.h>

static int order_by_origin(const Violation *a, const Violation *b) {
    int order = COMPARE(a->origin, b->origin);
    order = order ? order : COMPARE(a->uuid, b->uuid);
    return order ? order : COMPARE(a->other, b->other);
}

static int order_by_uuid(const void *a, const void *b) {
    int order = COMPARE(((const Violation *)a)->uuid, ((const Violation *)b)->uuid);
    return order ? order : order_by_origin(a, b);
}

static bool keep(ConstraintCheck *check, Violation violation) {
    check->found++;
    if (!check->audit->lists_all && check->violations.count) {
        if (order_by_origin(&violation, check->violations.items) >= 0) {
            return true;
        }
        check->violations.count = 0;
    }
    return value_keep(check->arena, &violation.value) &&
           VECTOR_PUSH(check->arena, &check->violations, violation);
}

bool check_report(ConstraintCheck *check, Violation violation) {
    pthread_mutex_lock(&check->lock);
    bool kept = keep(check, violation);
    pthread_mutex_unlock(&check->lock);
    return kept;
}

/* Collective. Sends each violation to the writer of its element's shard or, if only the earliest is
 * wanted, to rank 0. */
static bool exchange(ConstraintCheck *check) {
    const Context *context = arena_context(check->arena);
    Buffer *outgoing;
    Text *incoming;
    TRY(outgoing = buffers_open(check->arena, (size_t)context->ranks));
    VECTOR_EACH(violation, &check->violations) {
        Buffer *box = &outgoing[check->audit->lists_all
                                    ? shard_writer(context, uuid_shard(check->snapshot->sharding,
                                                                       violation->uuid))
                                    : 0];
        TRY(buffer_append(box, violation, offsetof(Violation, value)) &&
            value_encode(box, violation->value.type ? violation->value : NULL_VALUE));
    }
    TRY(cluster_exchange_buffers(check->arena, outgoing, &incoming));

    check->violations.count = 0;
    for (int rank = 0; rank < context->ranks; rank++) {
        for (Cursor cursor = {check->arena, incoming[rank]}; cursor.rest.length;) {
            Violation violation = {0};
            TRY(cursor_read(&cursor, &violation, offsetof(Violation, value)) &&
                value_decode(&cursor, &violation.value) && keep(check, violation));
        }
    }
    if (check->violations.count) {
        qsort(check->violations.items, check->violations.count, sizeof(Violation), order_by_uuid);
    }
    return true;
}

/* What the message for one violation names: the two elements and, if they are edges, their ends. */
typedef struct ViolationElements {
    const StoredElement *elements;
    const StoredElement *ends;
} ViolationElements;

static const char *describe_element(const ConstraintCheck *check, ViolationElements involved,
                                    int which) {
    Arena *arena = check->arena;
    Value id = involved.elements[which].id;
    if (check->kind == KIND_VERTEX) {
        return arena_format(arena, "vertex %s", id_describe(arena, id));
    }
    return arena_format(arena, "%s%s from %s to %s", id.type ? "edge " : "the edge",
                        id.type ? id_describe(arena, id) : "",
                        id_describe(arena, involved.ends[2 * which].id),
                        id_describe(arena, involved.ends[2 * which + 1].id));
}

static const char *describe_value(Arena *arena, Value value) {
    return id_is_valid(value) ? id_describe(arena, value)
                              : arena_format(arena, "a %s", value_type_name(value.type));
}

static const char *describe_key_violation(const ConstraintCheck *check, const Violation *violation,
                                          const char *element, const char *other) {
    Arena *arena = check->audit->arena;
    const char *label = check->label->name;
    const char *key = check->key->name;
    const char *value = describe_value(check->arena, violation->value);
    if (!value) {
        return NULL;
    }
    switch (check->constraint) {
    case CONSTRAINT_TYPE:
        return arena_format(arena,
                            "@%s.%s cannot be declared as %s: %s has %s, of type %s; leave out the "
                            "type, or convert the values first",
                            label, key, check->key->declared, element, value,
                            value_type_name(violation->value.type));
    case CONSTRAINT_SINGLE:
        return arena_format(arena, "@%s.%s has the cardinality single, but %s has several values",
                            label, key, element);
    case CONSTRAINT_SET:
        return arena_format(arena, "@%s.%s has the cardinality set, but %s has %s twice", label,
                            key, element, value);
    default:
        return arena_format(arena, "@%s.%s is unique, but %s has %s in common with %s", label, key,
                            element, value, other);
    }
}

static const char *describe(const ConstraintCheck *check, const Violation *violation,
                            ViolationElements involved) {
    Arena *arena = check->audit->arena;
    const Label *label = check->label;
    const char *element = describe_element(check, involved, 0);
    const char *other = describe_element(check, involved, 1);
    if (!element || !other) {
        return NULL;
    }
    if (check->key) {
        return describe_key_violation(check, violation, element, other);
    }
    if (check->constraint < CONSTRAINT_UNIQUE) {
        bool enters = check->constraint == CONSTRAINT_TARGET;
        const Label *found = involved.ends[enters].label;
        return arena_format(arena, "@%s goes %s @%s, but %s %s a vertex of @%s", label->name,
                            enters ? "to" : "from",
                            enters ? label->target_label : label->source_label, element,
                            enters ? "enters" : "leaves", found ? found->name : "");
    }
    return arena_format(arena, "@%s has the multiplicity %s, but %s %s as %s", label->name,
                        MULTIPLICITY_NAMES[label->multiplicity], element,
                        check->constraint == CONSTRAINT_ONE_OUT  ? "leaves the same vertex"
                        : check->constraint == CONSTRAINT_ONE_IN ? "enters the same vertex"
                                                                 : "joins the same vertices",
                        other);
}

static bool describe_violations(ConstraintCheck *check) {
    Audit *audit = check->audit;
    size_t count = check->violations.count;
    StoredElement *elements;
    StoredElement *ends;
    TRY(ALLOCATE(check->arena, elements, 2 * count) && ALLOCATE(check->arena, ends, 4 * count));
    for (size_t i = 0; i < count; i++) {
        elements[2 * i].uuid = check->violations.items[i].uuid;
        elements[2 * i + 1].uuid = check->violations.items[i].other;
    }
    TRY(lookup_elements(check->snapshot, check->kind, check->arena, elements, 2 * count));
    for (size_t i = 0; i < 2 * count; i++) {
        ends[2 * i].uuid = elements[i].source;
        ends[2 * i + 1].uuid = elements[i].target;
    }
    TRY(check->kind == KIND_VERTEX ||
        lookup_elements(check->snapshot, KIND_VERTEX, check->arena, ends, 4 * count));

    for (size_t i = 0; i < count; i++) {
        Violation violation = check->violations.items[i];
        if (i == 0 || violation.uuid != check->violations.items[i - 1].uuid) {
            TRY((violation.reason = describe(
                     check, &violation, (ViolationElements){elements + 2 * i, ends + 4 * i})) &&
                (violation.label = arena_copy(audit->arena, text_of(elements[2 * i].label->name))));
            violation.value = ABSENT_VALUE;
            TRY(VECTOR_PUSH(audit->arena, &audit->violations, violation));
        }
    }
    return true;
}

bool check_conclude(ConstraintCheck *check) {
    Audit *audit = check->audit;
    audit->kind = check->kind;
    audit->total = check->found;
    return cluster_reduce_words(arena_context(check->arena), REDUCE_SUM, &audit->total, 1) &&
           (!audit->total || (exchange(check) && describe_violations(check)));
}
