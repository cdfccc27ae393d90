/* The places that a transaction has given out stay taken if it is rolled back or killed, since its
 * client may have kept their ids and uuids. They are noted in the file LOCK, which only the writer
 * reads. That is not synced, so a power failure may forget them. */
#pragma once

#include "store/database.h"

/* For rank 0, with the writer's lock. Notes the places that `next` has and `base` lacks, unless no
 * client can have seen them, as in an import's own transaction. */
MUST_CHECK bool places_reserve(const Database *database, Arena *arena, const Manifest *base,
                               const Manifest *next);

/* Collective, with the writer's lock. Moves the next places and the bases of generated ids past
 * what has been reserved. */
MUST_CHECK bool places_skip_reserved(const Database *database, Arena *arena, Manifest *next);
