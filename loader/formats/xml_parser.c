/* expat.h declares the limits on entities only if this is defined. */
#define XML_DTD
#include "loader/formats/xml_parser.h"

#include "loader/lines.h"

#include <errno.h>
#include <iconv.h>

enum {
    MOST_AMPLIFICATION = 10,  /* Of the whole text by entities... */
    FREE_EXPANSION = 1 << 20, /* ...once it has grown to this many bytes. */
    MALFORMED = -1,
    INCOMPLETE = -2, /* To expat, the first byte of two. */
};

Origin xml_parser_origin(const XmlParser *parser) {
    return origin_of(parser->source->number,
                     parser->skipped_lines + XML_GetCurrentLineNumber(parser->expat));
}

void xml_parser_stop(XmlParser *parser) {
    parser->stopped = true;
    XML_StopParser(parser->expat, XML_FALSE);
}

const char *xml_attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2) {
        if (strcmp(*attributes, name) == 0) {
            return attributes[1];
        }
    }
    return NULL;
}

/* The code point of exactly these bytes. */
static int decode(iconv_t decoder, const char *bytes, size_t length) {
    int point = MALFORMED;
    char *room = (char *)&point;
    size_t size = sizeof point;
    if (iconv(decoder, (char **)&bytes, &length, &room, &size) == (size_t)-1) {
        return errno == EINVAL ? INCOMPLETE : MALFORMED;
    }
    /* Some decoders hold a letter back, in case an accent follows. */
    iconv(decoder, NULL, NULL, &room, &size);
    return point;
}

/* expat has made sure of as many bytes as the map promised it, which is two. */
static int decode_pair(void *decoder, const char *bytes) {
    return LARGER(decode(decoder, bytes, 2), MALFORMED);
}

static void close_decoder(void *decoder) {
    iconv_close(decoder);
}

static int on_unknown_encoding(void *data, const char *name, XML_Encoding *encoding) {
    (void)data;
    iconv_t decoder = iconv_open("UTF-32LE", name);
    if (decoder == (iconv_t)-1) {
        return XML_STATUS_ERROR;
    }
    *encoding = (XML_Encoding){.data = decoder, decode_pair, close_decoder};
    for (size_t byte = 0; byte < LENGTH(encoding->map); byte++) {
        encoding->map[byte] = decode(decoder, &(char){(char)byte}, 1);
    }
    return XML_STATUS_OK;
}

static int on_external_entity(XML_Parser expat, const char *context, const char *base,
                              const char *system_id, const char *public_id) {
    (void)expat, (void)context, (void)base, (void)system_id, (void)public_id;
    return XML_STATUS_ERROR;
}

static void close_expat(void *expat) {
    XML_ParserFree(expat);
}

/* Whether the input driver has turned the text into UTF-8, whatever it declares. A declaration of
 * UTF-16 or UTF-32 that can be read as ASCII shows that it has. */
static bool is_decoded(const Source *source, Text text) {
    const char *end = memchr(text.data, '>', text.length);
    size_t length = end && text_starts_with(text, text_of("<?xml")) ? (size_t)(end - text.data) : 0;
    return source->options.encoding || memmem(text.data, length, "-16", strlen("-16")) ||
           memmem(text.data, length, "-32", strlen("-32"));
}

XmlParser *xml_parser_open(Arena *arena, LoadReport *report, const Source *source, Text head) {
    XmlParser *parser;
    Text text = text_trim(head);
    size_t skipped = (size_t)(text.data - head.data);
    if (!ALLOCATE(arena, parser, 1)) {
        return NULL;
    }
    XML_Parser expat =
        XML_ParserCreateNS(is_decoded(source, text) ? "UTF-8" : NULL, XML_NAMESPACE_SEPARATOR);
    if (!expat) {
        fail(arena_context(arena), ERROR_LIMIT, "out of memory");
        return NULL;
    }
    *parser = (XmlParser){expat, report, source, skipped, lines_count(head, skipped)};
    XML_SetUnknownEncodingHandler(expat, on_unknown_encoding, NULL);
    XML_SetExternalEntityRefHandler(expat, on_external_entity);
    XML_SetBillionLaughsAttackProtectionMaximumAmplification(expat, MOST_AMPLIFICATION);
    XML_SetBillionLaughsAttackProtectionActivationThreshold(expat, FREE_EXPANSION);
    return arena_defer(arena, close_expat, expat) ? parser : NULL;
}

static bool fail_as_expat(const XmlParser *parser) {
    Origin origin = xml_parser_origin(parser);
    enum XML_Error error = XML_GetErrorCode(parser->expat);
    const char *advice = "";
    switch (error) {
    case XML_ERROR_EXTERNAL_ENTITY_HANDLING:
        return load_report_fail(parser->report, ERROR_UNSUPPORTED, origin,
                                "external entities are not read; put the text in the file itself");
    case XML_ERROR_AMPLIFICATION_LIMIT_BREACH:
        return load_report_fail(parser->report, ERROR_LIMIT, origin,
                                "entities make the text more than %d times as long",
                                MOST_AMPLIFICATION);
    case XML_ERROR_NO_ELEMENTS:
    case XML_ERROR_UNCLOSED_TOKEN:
    case XML_ERROR_PARTIAL_CHAR:
    case XML_ERROR_UNCLOSED_CDATA_SECTION:
        return load_report_fail(parser->report, ERROR_INVALID, origin,
                                "the XML ends before its last tag; was the file cut short?");
    case XML_ERROR_INVALID_TOKEN:
        advice = "; write & as &amp; and < as &lt;, or name the file's encoding with --encoding";
        break;
    case XML_ERROR_UNKNOWN_ENCODING:
    case XML_ERROR_INCORRECT_ENCODING:
        advice = "; name the file's encoding with --encoding";
        break;
    default:
        break;
    }
    return load_report_fail(
        parser->report, error == XML_ERROR_NO_MEMORY ? ERROR_LIMIT : ERROR_INVALID, origin,
        "malformed XML at column %lu: %s%s", XML_GetCurrentColumnNumber(parser->expat) + 1,
        XML_ErrorString(error), advice);
}

bool xml_parser_read(XmlParser *parser, Piece piece) {
    if (XML_Parse(parser->expat, piece.text.data, (int)piece.text.length, piece.last) !=
        XML_STATUS_OK) {
        return !parser->stopped && fail_as_expat(parser);
    }
    return true;
}
