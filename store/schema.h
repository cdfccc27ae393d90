/* The labels and keys of a manifest. Everything is local. */
#pragma once

#include "base/hash_table.h"
#include "base/value.h"
#include "partition/sharding.h"
#include "store/store.pb-c.h"

typedef Disk__Manifest Manifest;
typedef Disk__Elements Elements;
typedef Disk__Label Label;
typedef Disk__Key Key;

/* The width of the ids that vertex properties get when they are given none. JavaScript holds 53
 * bits. A database that was created in format 1 has 63, since its clients may have kept such
 * ids. */
static inline int schema_property_id_bits(const Manifest *manifest) {
    return manifest->identity ? 53 : 63;
}

/* The label that every database has, for vertices and for edges. */
#define DEFAULT_SCHEMA "default"

enum {
    MOST_LABELS = UINT16_MAX, /* Of each kind. */
    MOST_KEYS = UINT16_MAX,   /* Of each label. */
    LONGEST_NAME = 1024,      /* Of a label or key, in bytes. */
};

/* Labels and keys are kept in the order of their names' bytes, so these are binary searches. They
 * give NULL for a name that is not there; `label` may be NULL. */
Label *schema_label(const Elements *elements, const char *name);
Key *schema_key(const Label *label, const char *name);

/* "node" or "edge", as UQL says it. */
static inline const char *schema_kind_name(ElementKind kind) {
    return kind == KIND_VERTEX ? "node" : "edge";
}

/* How many vertices or edges there are. */
uint64_t schema_count(const Manifest *manifest, ElementKind kind);

/* The place of a label among the labels, or -1. */
int schema_label_index(const Elements *elements, const char *name);

/* A vertex with several labels is stored under one name, which joins them: "Person::Actor". */
#define LABEL_SEPARATOR "::"

/* Takes the first label off such a name. */
Text schema_take_label(Text *name);

/* Whether a vertex stored under the name `stored` has every label that `wanted` names. */
bool schema_label_matches(Text stored, Text wanted);

/* Whether a statement that names the schema `wanted`, or NULL for all, means those stored under
 * `stored`. Only vertices have several labels. */
bool schema_selects(ElementKind kind, const char *wanted, const char *stored);

/* The first label that has edges and is undirected, or directed; NULL if there is none. */
const Label *schema_find_direction(const Manifest *manifest, bool undirected);

/* These find the label or key, or add it as created by `version`. */
MUST_CHECK Label *schema_add_label(Arena *arena, Elements *elements, const char *name,
                                   uint64_t version);
MUST_CHECK Key *schema_add_key(Arena *arena, Label *label, const char *name, uint64_t version);

void schema_remove_label(Elements *elements, const char *name);
void schema_remove_key(Label *label, const char *name);

/* The label, or an error that suggests another. */
MUST_CHECK Label *schema_require_label(Context *context, const Manifest *manifest, ElementKind kind,
                                       const char *name);

/* Fails unless `label`, or any label if that is NULL, has the key. */
MUST_CHECK bool schema_require_key(Context *context, const Manifest *manifest, ElementKind kind,
                                   const char *label, const char *name);

/* For statements that read. Fails unless `label` selects some label and, if `key` is not NULL, one
 * that has the key. */
MUST_CHECK bool schema_require_selected(Context *context, const Manifest *manifest,
                                        ElementKind kind, const char *label, const char *key);

/* Describes a key's `types`: "long", or "long, string (multi-valued)". */
MUST_CHECK const char *schema_describe_types(Arena *arena, uint32_t types);
