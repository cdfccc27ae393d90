/* Hive's partitions: a folder such as year=2024 gives all rows below it a column. Local. */
#pragma once

#include "loader/cell.h"

typedef struct Partition {
    Text key;
    Text cell; /* Empty for null. */
    Readings readings;
} Partition;

typedef VECTOR(Partition) Partitions;

/* Those of the folders in the path. Of two with one key, the inner counts. */
MUST_CHECK bool partitions_of_path(Arena *arena, const char *path, Partitions *partitions);

/* NULL if none has the key. */
Partition *partitions_find(const Partitions *partitions, Text key);
