/* An attribute is one code for each vertex or each edge: a property, the id, the label, or the
 * element's reference in the projection. Functions are collective unless marked. */
#pragma once

#include "programs/traversal/access/relation.h"

typedef enum AttributeSource {
    ATTRIBUTE_PROPERTY,
    ATTRIBUTE_ID,
    ATTRIBUTE_LABEL,
    ATTRIBUTE_REFERENCE, /* One more than a vertex's index, or than an edge's place in its tail's
                            row. */
    ATTRIBUTE_TAIL, /* The id of an edge's tail, for relations in which that may be either end. */
    ATTRIBUTE_TEST, /* 1 where a property passes a test. */
} AttributeSource;

/* Tests a property, from any thread. `stored` is what an element has under a key, and may be a
 * multi-property. */
typedef bool StoredTest(const void *closure, Arena *scratch, Value stored, bool *passes);

typedef struct EdgeColumn {
    const Relation *relation;
    CodeColumn codes; /* By position. */
    bool complete;    /* On all ranks, every edge has a code. */
    /* Whether the relation was sorted when `codes` was filled. Sorting changes positions. */
    bool sorted;
} EdgeColumn;

typedef struct Attribute {
    Arena *arena;
    Access *access;
    ElementKind kind;
    AttributeSource source;
    const char *key;
    bool coded; /* False if the values are of several types, or of a type without an encoding. */
    Encoding encoding;

    /* The rest is private to attribute.c and attribute_column.c. */
    size_t most_texts;
    /* Coding was put off until the next use, since there are more than `most_texts` texts. */
    bool deferred;
    const Column *stored;
    const struct Attribute *vertex_ids;
    /* Codes of texts or test results by their place in `stored`, or of labels by their number. */
    uint32_t *entries;
    CodeColumn owned; /* By slot. */
    CodeColumn replica;
    CodeSet complete;
    uint32_t *index;
    size_t index_count;
    VECTOR(EdgeColumn *) edge_columns;
} Attribute;

/* `key` is "" unless the source is a property. */
MUST_CHECK Attribute *attribute_open(Access *access, ElementKind kind, AttributeSource source,
                                     const char *key);

/* As attribute_open, for a caller that can do without codes. A large dictionary costs more than one
 * pass over the values, so an attribute that needs one is left uncoded at its first use. */
MUST_CHECK Attribute *attribute_open_cheaply(Access *access, ElementKind kind,
                                             AttributeSource source, const char *key);

/* For a property that is not coded: an attribute with the result of `test` for each element. It
 * lasts as long as `arena`. */
MUST_CHECK Attribute *attribute_open_test(Arena *arena, const Attribute *property, StoredTest *test,
                                          const void *closure);

/* Local, from any thread. The code of a row of the projection. For an edge, `tail` is the vertex
 * that it leaves. */
Code attribute_code(const Attribute *attribute, uint64_t row, VertexIndex tail);

/* Local. The code that an ATTRIBUTE_LABEL has for a label, given by its place in the manifest. */
static inline Code attribute_label_code(const Attribute *attribute, size_t label) {
    return attribute->entries[label];
}

/* The attribute's column for this rank's vertices, keyed by vertex code. It also sets `complete` to
 * the codes of the labels whose vertices all have the attribute. */
MUST_CHECK const CodeColumn *attribute_of_owned(Attribute *attribute);

/* The attribute's column for the vertices of all ranks. Only for a small column. */
MUST_CHECK const CodeColumn *attribute_replicate(Attribute *attribute);

/* The attribute's column for the edges of a relation. It is valid until the relation is sorted. */
MUST_CHECK const EdgeColumn *attribute_of_edges(Attribute *attribute, const Relation *relation);

/* Local, after attribute_of_owned. The slots of this rank's vertices that have a code from `least`
 * to `most`, by an index that is built at the first call. */
MUST_CHECK bool attribute_seek(Attribute *attribute, Code least, Code most, const uint32_t **slots,
                               size_t *count);
