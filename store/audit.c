/* Finds the constraints that a version could have broken, and runs a check for each. */
#include "store/audit_check.h"

typedef struct Auditing {
    Audit *audit;
    Database *database;
    Manifest *manifest;
    Arena *arena;
    const Snapshot *snapshot;
    Indexes written[ELEMENT_KINDS]; /* The labels that have new parts. */
} Auditing;

static bool note_written(const Parts *parts, uint64_t sound, uint64_t *seen, Arena *arena,
                         Indexes *written) {
    VECTOR_EACH(part, parts) {
        TRY(part->segment->version <= sound || part->stored->action == ACTION_DELETE ||
            !bitmap_claim(seen, part->label_index) ||
            VECTOR_PUSH(arena, written, part->label_index));
    }
    return true;
}

static bool list_written(Auditing *auditing, ElementKind kind) {
    uint64_t sound = auditing->audit->sound->version;
    uint64_t *seen;
    TRY(ALLOCATE_ZEROED(auditing->arena, seen,
                        bitmap_words(auditing->manifest->elements[kind]->n_labels)));
    for (uint32_t shard = 0; shard < auditing->manifest->shards; shard++) {
        const ShardParts *parts = &auditing->snapshot->shards[kind][shard];
        TRY(note_written(&parts->added, sound, seen, auditing->arena, &auditing->written[kind]) &&
            note_written(&parts->changes, sound, seen, auditing->arena, &auditing->written[kind]));
    }
    return true;
}

static bool is_written(const Auditing *auditing, ElementKind kind, const Label *label) {
    Label *const *labels = auditing->manifest->elements[kind]->labels;
    VECTOR_EACH(index, &auditing->written[kind]) {
        if (schema_selects(kind, label->name, labels[*index]->name)) {
            return true;
        }
    }
    return false;
}

/* Whether the elements stored under a label could break the constraint. A key that has never had
 * several values meets any cardinality. */
static bool may_break(const ConstraintCheck *check, const Label *stored) {
    const Key *key = check->key ? schema_key(stored, check->key->name) : NULL;
    bool counts_values =
        check->constraint == CONSTRAINT_SINGLE || check->constraint == CONSTRAINT_SET;
    return stored->count && schema_selects(check->kind, check->label->name, stored->name) &&
           (!check->key || (key && (counts_values ? key->types >> VALUE_MULTI & 1 : key->types)));
}

/* `like` gives the constraint, and the label and key that declare it. `held` says that the sound
 * version had the same constraint, so that only newer segments need checking. */
static bool run_check(const Auditing *auditing, ConstraintCheck like, bool held) {
    if (auditing->audit->total || (held && !is_written(auditing, like.kind, like.label))) {
        return true;
    }
    const Elements *elements = auditing->manifest->elements[like.kind];
    ConstraintCheck check = {auditing->audit,
                             auditing->snapshot,
                             arena_child(auditing->arena),
                             like.constraint,
                             like.kind,
                             like.label,
                             like.key,
                             held ? auditing->audit->sound->version + 1 : 0,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(check.arena &&
        ALLOCATE_ZEROED(check.arena, check.labels, bitmap_words(elements->n_labels)));
    bool any = false;
    for (size_t i = 0; i < elements->n_labels; i++) {
        any |= may_break(&check, elements->labels[i]) && bitmap_claim(check.labels, i);
    }
    TRY(!any ||
        ((check.constraint < CONSTRAINT_UNIQUE ? check_elements : check_uniqueness)(&check) &&
         check_conclude(&check)));
    arena_close(check.arena);
    return true;
}

/* Values are converted to their declared type as they are written, so a type is checked only when
 * its declaration is new. */
static bool audit_key(const Auditing *auditing, ElementKind kind, const Label *label,
                      const Key *key, const Key *former) {
    ConstraintCheck like = {.constraint = CONSTRAINT_TYPE, kind, label, key};
    TRY(!*key->declared || (former && strcmp(former->declared, key->declared) == 0) ||
        run_check(auditing, like, false));

    bool held = former && former->cardinality == key->cardinality;
    like.constraint = key->cardinality == CARDINALITY_SET ? CONSTRAINT_SET : CONSTRAINT_SINGLE;
    TRY((key->cardinality != CARDINALITY_SINGLE && (key->cardinality != CARDINALITY_SET || held)) ||
        run_check(auditing, like, held));

    like.constraint = CONSTRAINT_UNIQUE;
    return !key->unique || run_check(auditing, like, former && former->unique);
}

static bool audit_edges(const Auditing *auditing, const Label *label, const Label *former) {
    ConstraintCheck like = {.constraint = CONSTRAINT_SOURCE, KIND_EDGE, label};
    TRY(!*label->source_label ||
        run_check(auditing, like,
                  former && strcmp(former->source_label, label->source_label) == 0));
    like.constraint = CONSTRAINT_TARGET;
    TRY(!*label->target_label ||
        run_check(auditing, like,
                  former && strcmp(former->target_label, label->target_label) == 0));

    Multiplicity multiplicity = label->multiplicity;
    bool held = former && former->multiplicity == multiplicity;
    like.constraint = CONSTRAINT_ONE_PAIR;
    TRY(multiplicity != MULTIPLICITY_SIMPLE || run_check(auditing, like, held));
    like.constraint = CONSTRAINT_ONE_OUT;
    TRY((multiplicity != MULTIPLICITY_MANY2ONE && multiplicity != MULTIPLICITY_ONE2ONE) ||
        run_check(auditing, like, held));
    like.constraint = CONSTRAINT_ONE_IN;
    return (multiplicity != MULTIPLICITY_ONE2MANY && multiplicity != MULTIPLICITY_ONE2ONE) ||
           run_check(auditing, like, held);
}

static bool audit_label(const Auditing *auditing, ElementKind kind, const Label *label) {
    const Label *former = schema_label(auditing->audit->sound->elements[kind], label->name);
    TRY(!label_is_constrained(label) || audit_edges(auditing, label, former));
    for (size_t i = 0; i < label->n_keys; i++) {
        TRY(audit_key(auditing, kind, label, label->keys[i],
                      schema_key(former, label->keys[i]->name)));
    }
    return true;
}

static bool declares_new_type(const Manifest *manifest, const Manifest *sound) {
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        for (size_t i = 0; i < manifest->elements[kind]->n_labels; i++) {
            const Label *label = manifest->elements[kind]->labels[i];
            const Label *former =
                label->declared ? schema_label(sound->elements[kind], label->name) : NULL;
            for (size_t k = 0; label->declared && k < label->n_keys; k++) {
                if (schema_declared(label->keys[k]) !=
                    schema_declared(schema_key(former, label->keys[k]->name))) {
                    return true;
                }
            }
        }
    }
    return false;
}

bool audit_is_needed(const Audit *audit, const Manifest *manifest) {
    return constraints_exist(manifest) || declares_new_type(manifest, audit->sound);
}

bool audit_version(Audit *audit, Snapshot *snapshot) {
    Manifest *manifest = snapshot->manifest;
    Auditing auditing = {audit, snapshot->database, manifest, .snapshot = snapshot};
    TRY(auditing.arena = arena_child(audit->arena));
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        const Elements *elements = manifest->elements[kind];
        TRY(list_written(&auditing, kind));
        for (size_t i = 0; i < elements->n_labels; i++) {
            TRY(!elements->labels[i]->declared ||
                audit_label(&auditing, kind, elements->labels[i]));
        }
    }
    arena_close(auditing.arena);
    return true;
}
