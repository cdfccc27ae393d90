#include "store/schema.h"

#include "base/protobuf.h"

_Static_assert(offsetof(Label, name) == offsetof(Key, name), "both are searched by one function");

static const char *name_at(const void *array, size_t index) {
    const char *message = ((const char *const *)array)[index];
    return *(char *const *)(message + offsetof(Label, name));
}

/* Where `name` is, or would be inserted, in an array of labels or keys. */
static bool locate(const void *array, size_t count, const char *name, size_t *place) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(name_at(array, middle), name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *place = low;
    return low < count && strcmp(name_at(array, low), name) == 0;
}

/* Moves the last of `count` pointers to `place`. */
static void move_last_to(void *array, size_t count, size_t place) {
    void **pointers = array;
    void *last = pointers[count - 1];
    memmove(pointers + place + 1, pointers + place, (count - 1 - place) * sizeof *pointers);
    pointers[place] = last;
}

static void remove_named(void *array, size_t *count, const char *name) {
    void **pointers = array;
    size_t place;
    if (locate(array, *count, name, &place)) {
        memmove(pointers + place, pointers + place + 1, (--*count - place) * sizeof *pointers);
    }
}

int schema_label_index(const Elements *elements, const char *name) {
    size_t place;
    return locate(elements->labels, elements->n_labels, name, &place) ? (int)place : -1;
}

Label *schema_label(const Elements *elements, const char *name) {
    int index = schema_label_index(elements, name);
    return index < 0 ? NULL : elements->labels[index];
}

Key *schema_key(const Label *label, const char *name) {
    size_t place;
    return label && locate(label->keys, label->n_keys, name, &place) ? label->keys[place] : NULL;
}

static bool insert_label(Arena *arena, Elements *elements, const char *name, uint64_t version,
                         size_t place) {
    if (elements->n_labels >= MOST_LABELS) {
        return fail(arena_context(arena), ERROR_LIMIT, "there are more than %d labels",
                    MOST_LABELS);
    }
    Label *label;
    TRY(label = message_new(arena, &disk__label__descriptor));
    TRY(label->name = arena_copy(arena, text_of(name)));
    label->since = version;
    TRY(MESSAGE_PUSH(arena, elements, labels, label));
    move_last_to(elements->labels, elements->n_labels, place);
    return true;
}

Label *schema_add_label(Arena *arena, Elements *elements, const char *name, uint64_t version) {
    size_t place;
    bool present = locate(elements->labels, elements->n_labels, name, &place) ||
                   insert_label(arena, elements, name, version, place);
    return present ? elements->labels[place] : NULL;
}

static bool insert_key(Arena *arena, Label *label, const char *name, uint64_t version,
                       size_t place) {
    if (label->n_keys >= MOST_KEYS) {
        return fail(arena_context(arena), ERROR_LIMIT, "label \"%s\" has more than %d keys",
                    label->name, MOST_KEYS);
    }
    Key *key;
    TRY(key = message_new(arena, &disk__key__descriptor));
    TRY(key->name = arena_copy(arena, text_of(name)));
    key->since = version;
    TRY(MESSAGE_PUSH(arena, label, keys, key));
    move_last_to(label->keys, label->n_keys, place);
    return true;
}

Key *schema_add_key(Arena *arena, Label *label, const char *name, uint64_t version) {
    size_t place;
    bool present = locate(label->keys, label->n_keys, name, &place) ||
                   insert_key(arena, label, name, version, place);
    return present ? label->keys[place] : NULL;
}

void schema_remove_label(Elements *elements, const char *name) {
    remove_named(elements->labels, &elements->n_labels, name);
}

void schema_remove_key(Label *label, const char *name) {
    remove_named(label->keys, &label->n_keys, name);
}

Label *schema_require_label(Context *context, const Manifest *manifest, ElementKind kind,
                            const char *name) {
    const Elements *elements = manifest->elements[kind];
    Label *label = schema_label(elements, name);
    if (!label) {
        Suggestion suggestion = {name};
        for (size_t i = 0; i < elements->n_labels; i++) {
            ASSUME(elements->labels[i]);
            suggestion_offer(&suggestion, elements->labels[i]->name);
        }
        fail(context, ERROR_INVALID, "there is no %s schema \"%s\"%s", schema_kind_name(kind), name,
             suggestion_advice(&suggestion));
    }
    return label;
}

static bool require_key(Context *context, const Manifest *manifest, ElementKind kind,
                        const char *label, bool exactly, const char *name) {
    const Elements *elements = manifest->elements[kind];
    Suggestion suggestion = {name};
    for (size_t i = 0; i < elements->n_labels; i++) {
        const Label *candidate = elements->labels[i];
        if (label && exactly ? strcmp(label, candidate->name) != 0
                             : !schema_selects(kind, label, candidate->name)) {
            continue;
        }
        if (schema_key(candidate, name)) {
            return true;
        }
        for (size_t k = 0; k < candidate->n_keys; k++) {
            ASSUME(candidate->keys[k]);
            suggestion_offer(&suggestion, candidate->keys[k]->name);
        }
    }
    return fail(context, ERROR_INVALID, "there is no %s property \"%s\"%s%s%s",
                schema_kind_name(kind), name, label ? " in @" : "", label ? label : "",
                suggestion_advice(&suggestion));
}

bool schema_require_key(Context *context, const Manifest *manifest, ElementKind kind,
                        const char *label, const char *name) {
    return (!label || schema_require_label(context, manifest, kind, label)) &&
           require_key(context, manifest, kind, label, true, name);
}

bool schema_require_selected(Context *context, const Manifest *manifest, ElementKind kind,
                             const char *label, const char *key) {
    const Elements *elements = manifest->elements[kind];
    bool selects = !label || schema_label_index(elements, label) >= 0;
    for (size_t i = 0; !selects && i < elements->n_labels; i++) {
        selects = schema_selects(kind, label, elements->labels[i]->name);
    }
    return (selects || schema_require_label(context, manifest, kind, label)) &&
           (!key || require_key(context, manifest, kind, label, false, key));
}

const char *schema_describe_types(Arena *arena, uint32_t types) {
    const char *words = "";
    for (ValueType type = VALUE_BOOL; words && type < VALUE_TYPES; type++) {
        if (type != VALUE_MULTI && types >> type & 1) {
            words = arena_format(arena, "%s%s%s", words, *words ? ", " : "", value_type_name(type));
        }
    }
    return words && types >> VALUE_MULTI & 1 ? arena_format(arena, "%s (multi-valued)", words)
                                             : words;
}

Text schema_take_label(Text *name) {
    const size_t width = strlen(LABEL_SEPARATOR);
    const char *end = memmem(name->data, name->length, LABEL_SEPARATOR, width);
    Text label = {name->data, end ? (size_t)(end - name->data) : name->length};
    size_t taken = end ? label.length + width : name->length;
    *name = (Text){name->data + taken, name->length - taken};
    return label;
}

static bool has_label(Text stored, Text label) {
    while (stored.length) {
        if (text_equal(schema_take_label(&stored), label)) {
            return true;
        }
    }
    return false;
}

bool schema_label_matches(Text stored, Text wanted) {
    bool matches = wanted.length > 0;
    while (matches && wanted.length) {
        matches = has_label(stored, schema_take_label(&wanted));
    }
    return matches;
}

bool schema_selects(ElementKind kind, const char *wanted, const char *stored) {
    return !wanted || strcmp(wanted, stored) == 0 ||
           (kind == KIND_VERTEX && schema_label_matches(text_of(stored), text_of(wanted)));
}

const Label *schema_find_direction(const Manifest *manifest, bool undirected) {
    const Elements *edges = manifest->elements[KIND_EDGE];
    for (size_t i = 0; i < edges->n_labels; i++) {
        if (edges->labels[i]->count && edges->labels[i]->undirected == undirected) {
            return edges->labels[i];
        }
    }
    return NULL;
}

uint64_t schema_count(const Manifest *manifest, ElementKind kind) {
    const Elements *elements = manifest->elements[kind];
    uint64_t count = 0;
    for (size_t i = 0; i < elements->n_labels; i++) {
        count += (uint64_t)elements->labels[i]->count;
    }
    return count;
}
