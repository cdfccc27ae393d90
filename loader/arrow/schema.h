/* Settles inferred types, and describes them in Arrow's C interface. Everything here is local. */
#pragma once

#include "loader/arrow/inferred_type.h"
#include "loader/arrow/owner.h"

/* A column of a table. */
typedef struct SchemaColumn {
    const char *name;
    InferredType *type;
} SchemaColumn;

typedef VECTOR(SchemaColumn) SchemaColumns;

typedef struct TableSchema {
    SchemaColumns columns;
    bool is_undirected; /* Its rows are edges that have no direction. */
} TableSchema;

/* Puts the fields of maps in their order, and gives them distinct names. The type can no longer
 * take values. */
MUST_CHECK bool schema_name_fields(Arena *arena, InferredType *type);

/* Chooses the form of a type, and of those within it. If `exact`, values that an import would not
 * get back from Arrow's own types are GraphSON. */
MUST_CHECK bool schema_settle(Arena *arena, InferredType *type, bool exact);

/* Exports settled columns as an Arrow struct, which keeps no pointer into them. */
MUST_CHECK bool schema_export(ArrowOwner *owner, const TableSchema *schema,
                              struct ArrowSchema *exported);
