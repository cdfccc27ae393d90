/* What a link such as node_property(…) is about. */
#pragma once

#include "base/syntax.h"
#include "partition/sharding.h"

typedef struct SchemaSubject {
    const char *name;
    ElementKind kind; /* ELEMENT_KINDS for both, which only show() takes. */
    bool is_property;
} SchemaSubject;

/* Local. NULL for any other link. */
const SchemaSubject *schema_subject_of(const Syntax *link);
