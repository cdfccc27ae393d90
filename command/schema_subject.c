#include "command/schema_subject.h"

static const SchemaSubject SUBJECTS[] = {
    {"node_schema", KIND_VERTEX, false},  {"edge_schema", KIND_EDGE, false},
    {"node_property", KIND_VERTEX, true}, {"edge_property", KIND_EDGE, true},
    {"schema", ELEMENT_KINDS, false},     {"property", ELEMENT_KINDS, true},
};

const SchemaSubject *schema_subject_of(const Syntax *link) {
    for (size_t i = 0; i < LENGTH(SUBJECTS); i++) {
        if (strcmp(SUBJECTS[i].name, link->name) == 0) {
            return &SUBJECTS[i];
        }
    }
    return NULL;
}
