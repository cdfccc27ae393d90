/* Hive's partitions: a folder such as year=2024 gives all rows below it a column. Local. */
#pragma once

#include "loader/cell.h"

typedef struct HivePartition {
    Text key;
    Text cell; /* Empty for null. */
    CellReadings readings;
} HivePartition;

typedef VECTOR(HivePartition) HivePartitions;

/* The partitions that the folders in the path name. If two have one key, the inner counts. */
MUST_CHECK bool partitions_of_path(Arena *arena, const char *path, HivePartitions *partitions);

/* NULL if none has the key. */
HivePartition *partitions_find(const HivePartitions *partitions, Text key);
