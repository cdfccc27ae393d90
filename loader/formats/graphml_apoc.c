#include "loader/formats/graphml_apoc.h"

#include "store/schema.h"

bool apoc_is_labels(Text text) {
    return text.length > 1 && text.data[0] == ':' && text.data[1] != ':' &&
           text.data[text.length - 1] != ':';
}

/* A label may be quoted as in Cypher, with backticks. */
bool apoc_read_labels(Arena *arena, Text labels, Text *joined) {
    Buffer buffer = {arena};
    bool is_quoted = false;
    for (size_t at = 1; at < labels.length; at++) {
        char byte = labels.data[at];
        if (byte == '`') {
            is_quoted = !is_quoted;
        } else if (byte != ':' || is_quoted) {
            TRY(buffer_add_byte(&buffer, byte));
        } else if (labels.data[at - 1] != ':') {
            TRY(buffer_add_string(&buffer, LABEL_SEPARATOR));
        }
    }
    *joined = buffer_text(&buffer);
    return true;
}

/* In a file for Gephi, APOC also repeats the label under the key TYPE. */
bool apoc_repeats_label(ElementKind kind, Text attribute, Text key, Value value) {
    return attribute.length && value.type == VALUE_STRING &&
           text_equal(value_text(value), attribute) &&
           (text_is(key, apoc_label_key(kind)) || text_is(key, "TYPE"));
}
