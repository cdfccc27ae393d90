/* The names that people give to the columns of an edge's two ends. Two names make a pair if they
 * differ in one word, as source and destination, node_1 and node_2, or fromAccount and toAccount
 * do. Everything here is local. */
#pragma once

#include "loader/table/sample.h"

typedef enum EndsCertainty {
    ENDS_NONE,
    ENDS_POSSIBLE, /* As start and end, or user1 and user2: they may be properties of a vertex. */
    ENDS_PROBABLE, /* As from_account and to_account. */
    ENDS_LIKELY,   /* As source and destination, node_1 and node_2, or Person.id twice. */
    ENDS_CERTAIN,  /* Source, src or from, and target, dst or to. */
} EndsCertainty;

typedef struct EndColumns {
    EndsCertainty certainty;
    size_t from;
    size_t to;
    bool has_rival;       /* Another pair is as good. */
    bool is_common_pair;  /* Vertices often have such properties, as address1 and address2. */
    bool has_two_domains; /* As Person.id and Post.id, whose equal ids are different vertices. */
} EndColumns;

/* Finds the best pair of names whose columns could hold ids: not dates or fractions. */
MUST_CHECK bool end_names_find(Arena *arena, const Text *names, size_t count, TableSample below,
                               EndColumns *ends);

/* Whether the name is a usual one for a column of ids, as user, movie_id and target are. */
bool end_names_is_usual(Text name);

/* Whether it names the id of something, as user_id and movieId do. */
bool end_names_is_reference(Text name);

/* Whether a row with such a pair may just as well be the first edge of a file that has no header,
 * as "user1 user2" is above "user3 user1". */
bool end_names_may_be_ids(const Text *names, size_t count, TableSample below, EndColumns ends);
