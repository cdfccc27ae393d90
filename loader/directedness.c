#include "loader/directedness.h"

#include "base/cluster.h"

#include <inttypes.h>

#define SETTLING_ADVICE                                                                          \
    "a label is one or the other, so pass --directed or --undirected before the files, or give " \
    "these edges another label"

typedef VECTOR(DirectionClaims) ClaimsOfLabels;

static const char *word_for(bool undirected) {
    return undirected ? "undirected" : "directed";
}

static bool merge_claims(Arena *arena, Text packed, Dictionary *labels, ClaimsOfLabels *merged) {
    for (Cursor cursor = {arena, packed}; cursor.rest.length;) {
        Text label;
        DirectionClaims claims;
        uint32_t ordinal;
        TRY(cursor_sized(&cursor, &label) && cursor_read(&cursor, &claims, sizeof claims));
        TRY(dictionary_intern(labels, label, &ordinal));
        TRY(ordinal < merged->count || VECTOR_PUSH(arena, merged, claims));
        DirectionClaims *into = &merged->items[ordinal];
        for (Directedness each = 0; each < DIRECTEDNESSES; each++) {
            into->by_file[each] = SMALLER(into->by_file[each], claims.by_file[each]);
            into->by_user[each] = SMALLER(into->by_user[each], claims.by_user[each]);
        }
    }
    return true;
}

static Origin first_claim(const DirectionClaims *claims, bool undirected) {
    Directedness stated = undirected ? STATED_UNDIRECTED : STATED_DIRECTED;
    return SMALLER(claims->by_file[stated], claims->by_user[stated]);
}

/* Fails unless the claims agree with each other and, where only files make them, with the store. */
static bool check_claims(const LoadReport *report, const char *name, const Label *stored,
                         const DirectionClaims *claims, bool undirected) {
    Origin first = first_claim(claims, undirected);
    Origin contrary = first_claim(claims, !undirected);
    if (contrary != NO_ORIGIN) {
        char place[LONGEST_PLACE];
        load_report_place(report, first, place);
        return load_report_fail(report, ERROR_INVALID, contrary,
                                "this \"%s\" edge is %s, and the one at %s is %s; " SETTLING_ADVICE,
                                name, word_for(!undirected), place, word_for(undirected));
    }
    bool is_fixed = stored && stored->count;
    bool by_user = claims->by_user[undirected ? STATED_UNDIRECTED : STATED_DIRECTED] != NO_ORIGIN;
    return !is_fixed || stored->undirected == undirected || by_user ||
           load_report_fail(
               report, ERROR_INVALID, first,
               "this edge is %s, and the label \"%s\" is %s in the database; " SETTLING_ADVICE,
               word_for(undirected), name, word_for(!undirected));
}

static bool set_direction(Commit *commit, const char *name, bool undirected) {
    Elements *elements = commit->next->elements[KIND_EDGE];
    Label *label = schema_label(elements, name);
    if (undirected == (label && label->undirected)) {
        return true;
    }
    TRY(label = schema_add_label(commit->arena, elements, name, commit->next->version));
    if (label->count) {
        warn(arena_context(commit->arena),
             "the label \"%s\" becomes %s, also for the %" PRId64
             " edges that it has in the database",
             name, word_for(undirected), label->count);
    }
    label->undirected = undirected;
    commit->changed = true;
    return true;
}

bool directedness_settle(Arena *arena, Commit *commit, const LoadReport *report, Text mine,
                         Dictionary *undirected) {
    const Elements *elements = commit->next->elements[KIND_EDGE];
    Dictionary labels = {{arena}};
    ClaimsOfLabels claims = {0};
    Text *all;
    TRY(cluster_gather_all(arena, mine, &all));
    for (int rank = 0; rank < arena_context(arena)->ranks; rank++) {
        TRY(merge_claims(arena, all[rank], &labels, &claims));
    }

    /* The labels are in no order, so check them all: the error earliest in the input is
     * reported. */
    bool sound = true;
    *undirected = (Dictionary){{arena}};
    for (size_t i = 0; i < claims.count; i++) {
        const char *name = labels.keys.items[i].data;
        const Label *stored = schema_label(elements, name);
        Origin for_directed = first_claim(&claims.items[i], false);
        Origin for_undirected = first_claim(&claims.items[i], true);
        bool is_claimed = SMALLER(for_directed, for_undirected) != NO_ORIGIN;
        bool is_undirected =
            is_claimed ? for_undirected < for_directed : stored && stored->undirected;
        uint32_t ordinal;
        sound &= !is_claimed || check_claims(report, name, stored, &claims.items[i], is_undirected);
        TRY(!is_undirected || dictionary_intern(undirected, labels.keys.items[i], &ordinal));
    }
    VECTOR_EACH(name, &labels.keys) {
        TRY(sound &&
            set_direction(commit, name->data, dictionary_find(undirected, *name) != NOT_FOUND));
    }
    return true;
}
