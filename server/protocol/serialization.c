#include "server/protocol/serialization.h"

#include "base/number.h"

#define UNTYPED ";types=false"

const Serialization SERIALIZATIONS[] = {
    {"application/json", ENCODING_JSON, JSON_GRAPHSON},
    {"application/vnd.graphbinary-v1.0", ENCODING_GRAPHBINARY},
    {"application/vnd.graphbinary-v1.0-stringd", ENCODING_GRAPHBINARY, .as_strings = true},
    {"application/vnd.gremlin-v3.0+json", ENCODING_JSON, JSON_GRAPHSON},
    {"application/vnd.gremlin-v2.0+json", ENCODING_JSON, JSON_GRAPHSON_2},
    {"application/vnd.gremlin-v3.0+json" UNTYPED, ENCODING_JSON, JSON_GRAPHSON_UNTYPED},
    {"application/vnd.gremlin-v2.0+json" UNTYPED, ENCODING_JSON, JSON_GRAPHSON_UNTYPED},
    {"application/vnd.gremlin-v1.0+json" UNTYPED, ENCODING_JSON, JSON_GRAPHSON_UNTYPED},
    {"text/plain", ENCODING_TEXT},
    {NULL},
};

/* Takes what comes before the separator, or all. */
static Text take_part(Text *rest, char separator) {
    const char *end = rest->length ? memchr(rest->data, separator, rest->length) : NULL;
    Text part = {rest->data, end ? (size_t)(end - rest->data) : rest->length};
    *rest = text_from(*rest, part.length + (end != NULL));
    return text_trim(part);
}

static Text parameter_of(Text media_type, const char *name) {
    for (take_part(&media_type, ';'); media_type.length;) {
        Text parameter = take_part(&media_type, ';');
        if (text_is_any_case(take_part(&parameter, '='), name)) {
            return text_trim(parameter);
        }
    }
    return text_of("");
}

const Serialization *serialization_named(Text media_type) {
    bool untyped = text_is_any_case(parameter_of(media_type, "types"), "false");
    Text name = take_part(&media_type, ';');
    for (const Serialization *each = SERIALIZATIONS; each->media_type; each++) {
        if (strcspn(each->media_type, ";") == name.length &&
            strncasecmp(each->media_type, name.data, name.length) == 0 &&
            untyped == (each->dialect == JSON_GRAPHSON_UNTYPED)) {
            return each;
        }
    }
    return NULL;
}

const Serialization *serialization_accepted(Text header) {
    const Serialization *best = text_trim(header).length ? NULL : SERIALIZATIONS;
    for (double best_quality = 0; header.length;) {
        Text range = take_part(&header, ',');
        Value quality;
        if (number_parse(parameter_of(range, "q"), VALUE_DOUBLE, &quality) != PARSED) {
            quality = value_of_double(1);
        }
        bool is_any = text_starts_with(range, text_of("*/*")) ||
                      text_starts_with(range, text_of("application/*"));
        const Serialization *named = is_any ? SERIALIZATIONS : serialization_named(range);

        /* Of equal qualities, a type that is named goes before a wildcard. */
        double rank = quality.real * (is_any ? 0.9999 : 1);
        if (named && rank > best_quality) {
            best = named;
            best_quality = rank;
        }
    }
    return best;
}
