#include "loader/formats/graphml_yed.h"

#include "loader/formats/xml_parser.h"

/* The tags that hold captions. The last two are those of yEd Live and yFiles. */
static const struct {
    const char *tag;
    const char *attribute;
} CAPTIONS[] = {{"NodeLabel"}, {"EdgeLabel"}, {"Label.Text"}, {"Label", "Text"}};

bool yed_is_caption(const char *name, const char **attributes, Text *text) {
    const char *separator = strrchr(name, XML_NAMESPACE_SEPARATOR);
    for (size_t i = 0; separator && i < LENGTH(CAPTIONS); i++) {
        if (strcmp(separator + 1, CAPTIONS[i].tag) == 0 && strstr(name, "yworks.com")) {
            const char *given =
                CAPTIONS[i].attribute ? xml_attribute(attributes, CAPTIONS[i].attribute) : "";
            *text = text_of(given ? given : "");
            return given;
        }
    }
    return false;
}
