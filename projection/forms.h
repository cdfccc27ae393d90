/* Forms that are derived from a projection, such as its in side or its tiles. They are built on
 * first use. If the projection has an image, they are saved beside it in the disk cache, and later
 * jobs map them. All here is collective unless the form is local, and is charged to the project
 * phase. */
#pragma once

#include "projection/image.h"
#include "projection/projection.h"

typedef struct Form {
    const char *name; /* Unique to all that the form depends on, besides the projection. */
    size_t size;      /* Of its struct, which begins zeroed. */

    /* Collective. What is to last goes in `arena`. */
    bool (*build)(void *closure, Arena *arena, void *form);

    /* Local; see image.h. After any change to what it walks, raise FORM_LAYOUT in forms.c. */
    bool (*walk)(Walk *walk, Projection *projection, void *form);

    bool reads_properties;
    bool is_local; /* Each rank maps or builds its own, without the others. */
} Form;

/* Sets `*made`. Its arrays lie in `arena`, and may be neither written nor released. */
MUST_CHECK bool form_make(Projection *projection, Form form, void *closure, Arena *arena,
                          void *made);

/* Returns the form that is kept with the projection, after making it if there is none; see
 * projection_keep. The form must read no properties. */
MUST_CHECK void *form_find(Projection *projection, Form form, void *closure);
