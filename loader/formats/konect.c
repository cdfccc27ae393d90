#include "loader/formats/konect.h"

#include "loader/formats/edge_list.h"
#include "loader/lines.h"

#include <inttypes.h>

enum {
    COUNTS = 3
};

static const struct {
    const char *word;
    Konect konect;
} STRUCTURES[] = {
    {"sym", {STATED_UNDIRECTED}},
    {"asym", {STATED_DIRECTED}},
    {"bip", {STATED_UNDIRECTED, true}},
};

/* Takes the next comment, past any empty rows, and returns how many words it has; or 0. */
static size_t take_comment(Text *head, Text words[COUNTS]) {
    Text line = text_of("");
    while (head->length && !line_words(line, NULL, 0)) {
        line = text_trim(lines_take(head));
    }
    return text_starts_with(line, text_of("%")) ? line_words(text_from(line, 1), words, COUNTS) : 0;
}

Konect konect_header(Text head) {
    Text words[COUNTS];
    Konect konect = {0};
    for (size_t count = 1; count && !konect.directedness;) {
        count = take_comment(&head, words);
        for (size_t i = 0; count && i < LENGTH(STRUCTURES); i++) {
            konect = text_is_any_case(words[0], STRUCTURES[i].word) ? STRUCTURES[i].konect : konect;
        }
    }
    int64_t sources;
    if (konect.is_bipartite && take_comment(&head, words) == COUNTS && word_is_integer(words[0]) &&
        integer_from_canonical(words[1], &sources) && sources > 0) {
        konect.sources = sources;
    }
    return konect;
}

void konect_announce(const Context *context, const char *path, const Konect *konect) {
    if (konect->sources) {
        notify(context, "%s: the graph is bipartite, so target j becomes vertex %" PRId64 " + j",
               path, konect->sources);
    } else if (konect->is_bipartite) {
        notify(context, "%s: the graph is bipartite, so target j becomes vertex -j", path);
    }
}
