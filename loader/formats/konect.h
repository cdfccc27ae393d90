/* KONECT's edge lists, whose first comment is like `% sym unweighted`. Everything here is local. */
#pragma once

#include "loader/appender.h"

typedef struct Konect {
    Directedness directedness;
    bool is_bipartite; /* Sources and targets are different vertices, each numbered from 1. */
} Konect;

/* All zeroes for a file that is not KONECT's. */
Konect konect_header(Text head);
