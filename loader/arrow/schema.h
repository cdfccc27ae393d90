/* Settles inferred types, and describes them in Arrow's C interface. Everything here is local. */
#pragma once

#include "loader/arrow/inferred_type.h"
#include "loader/arrow/owner.h"

/* A column of a table. */
typedef struct SchemaColumn {
    const char *name;
    InferredType *type;

    /* For an export, the key of the property that it holds. Its values are then written so that an
     * import gives them the same types. */
    Text key;
    bool is_multi; /* Its lists are the several values of the key. */
} SchemaColumn;

typedef VECTOR(SchemaColumn) SchemaColumns;

/* Puts the fields of maps in their order, and gives them distinct names. The type can no longer
 * take values. */
MUST_CHECK bool schema_name_fields(Arena *arena, InferredType *type);

/* Chooses the form of a type, and of those within it. */
MUST_CHECK bool schema_settle(Arena *arena, InferredType *type, bool exact);

/* A struct of the columns, whose types are settled. It points to nothing of theirs. */
MUST_CHECK bool schema_export(ArrowOwner *owner, const SchemaColumns *columns,
                              struct ArrowSchema *schema);
