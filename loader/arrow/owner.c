#include "loader/arrow/owner.h"

#include <stdlib.h>

ArrowOwner *owner_open(void) {
    ArrowOwner *owner = calloc(1, sizeof *owner);
    if (owner && !(owner->arena = arena_open(process_init(&owner->process)))) {
        free(owner);
        return NULL;
    }
    return owner;
}

void owner_discard(ArrowOwner *owner) {
    if (owner) {
        arena_close(owner->arena);
        if (owner->after) {
            owner->after(owner->closure);
        }
        free(owner);
    }
}

static void release_reference(ArrowOwner *owner) {
    if (atomic_fetch_sub(&owner->holders, 1) == 1) {
        owner_discard(owner);
    }
}

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release) {
            schema->children[i]->release(schema->children[i]);
        }
    }
    schema->release = NULL;
    release_reference(schema->private_data);
}

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release) {
            array->children[i]->release(array->children[i]);
        }
    }
    array->release = NULL;
    release_reference(array->private_data);
}

bool owner_add_schema(ArrowOwner *owner, const char *format, size_t children,
                      struct ArrowSchema *schema) {
    struct ArrowSchema *nodes;
    *schema = (struct ArrowSchema){format, "", .flags = ARROW_FLAG_NULLABLE,
                                   .n_children = (int64_t)children, .private_data = owner};
    TRY(format && ALLOCATE(owner->arena, schema->children, children) &&
        ALLOCATE_ZEROED(owner->arena, nodes, children));
    for (size_t i = 0; i < children; i++) {
        schema->children[i] = &nodes[i];
    }
    schema->release = release_schema;
    owner->holders++;
    return true;
}

bool owner_add_array(ArrowOwner *owner, size_t length, size_t buffers, size_t children,
                     struct ArrowArray *array) {
    struct ArrowArray *nodes;
    *array = (struct ArrowArray){(int64_t)length, .n_buffers = (int64_t)buffers,
                                 .n_children = (int64_t)children, .private_data = owner};
    TRY(ALLOCATE_ZEROED(owner->arena, array->buffers, buffers) &&
        ALLOCATE(owner->arena, array->children, children) &&
        ALLOCATE_ZEROED(owner->arena, nodes, children));
    for (size_t i = 0; i < children; i++) {
        array->children[i] = &nodes[i];
    }
    array->release = release_array;
    owner->holders++;
    return true;
}
