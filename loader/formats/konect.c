#include "loader/formats/konect.h"

#include "loader/lines.h"

#include <ctype.h>

static const struct {
    const char *word;
    Konect konect;
} STRUCTURES[] = {
    {"sym", {STATED_UNDIRECTED}},
    {"asym", {STATED_DIRECTED}},
    {"bip", {STATED_UNDIRECTED, true}},
};

Konect konect_header(Text head) {
    head = text_trim(head);
    if (!text_starts_with(head, text_of("%"))) {
        return (Konect){0};
    }
    Text line = text_trim(text_from(lines_take(&head), 1));
    Text word = {line.data, 0};
    while (word.length < line.length && isalnum((unsigned char)line.data[word.length])) {
        word.length++;
    }
    for (size_t i = 0; i < LENGTH(STRUCTURES); i++) {
        if (text_is_any_case(word, STRUCTURES[i].word)) {
            return STRUCTURES[i].konect;
        }
    }
    return (Konect){0};
}
