#include "programs/traversal/groovy/chain.h"

#include "loader/writers/display.h"
#include "programs/traversal/source.h"

bool chain_add_links(Chain *chain, const Syntax *links, size_t count) {
    for (size_t i = 0; i < count; i++) {
        TRY(VECTOR_PUSH(chain->arena, &chain->links, links[i]));
    }
    return true;
}

bool chain_add_word(Chain *chain, const char *name) {
    return VECTOR_PUSH(chain->arena, &chain->links,
                       syntax_node(chain->at, SYNTAX_WORD, name, NULL, 0));
}

bool chain_add_call(Chain *chain, const char *name, const Syntax *arguments, size_t count) {
    Syntax call;
    return syntax_make(chain->arena, chain->at, SYNTAX_CALL, name, arguments, count, &call) &&
           chain_add_links(chain, &call, 1);
}

bool chain_add_properties(Chain *chain, const Syntax *call, size_t first) {
    if ((call->count - first) % 2) {
        return syntax_fail(arena_context(chain->arena), call, ERROR_INVALID,
                           "%s() takes properties as pairs of a key and a value", call->name);
    }
    for (size_t i = first; i < call->count; i += 2) {
        TRY(chain_add_call(chain, "property", &call->items[i], 2));
    }
    return true;
}

bool link_is_step(const Syntax *link, unsigned traits) {
    for (const StepKind *const *family = STEP_FAMILIES; link->kind == SYNTAX_CALL && *family;
         family++) {
        for (const StepKind *kind = *family; kind->name; kind++) {
            if ((kind->traits & traits) == traits && strcmp(kind->name, link->name) == 0) {
                return true;
            }
        }
    }
    return false;
}

static bool configures(const Syntax *link) {
    size_t index = 0;
    while (source_name_at(index) && !syntax_calls(link, source_name_at(index))) {
        index++;
    }
    return source_name_at(index);
}

size_t chain_source_length(const Syntax *chain) {
    size_t length = 1;
    while (length < chain->count && configures(&chain->items[length])) {
        length++;
    }
    return length;
}

bool chain_add_plain_source(Chain *chain, const Syntax *traversal) {
    TRY(chain_add_word(chain, "g"));
    for (size_t i = 1; traversal && i < chain_source_length(traversal); i++) {
        const Syntax *link = &traversal->items[i];
        bool sets_options = syntax_calls(link, "with");
        for (size_t j = 0; j < link->count; j++) {
            const Syntax *strategy = &link->items[j];
            TRY(strategy->kind != SYNTAX_CHAIN ||
                !syntax_calls(strategy->items, "OptionsStrategy") ||
                chain_add_call(chain, link->name, strategy, 1));
        }
        TRY(!sets_options || chain_add_links(chain, link, 1));
    }
    return true;
}

size_t chain_terminal(const Syntax *chain) {
    size_t place = chain_source_length(chain);
    while (place < chain->count &&
           !link_calls(&chain->items[place],
                       "next tryNext hasNext toList toSet toBulkSet iterate size")) {
        place++;
    }
    return place;
}

static bool describe_items(Buffer *text, const Syntax *node, const char *opening,
                           const char *separator, const char *closing) {
    TRY(buffer_add_string(text, opening));
    for (size_t i = 0; i < node->count; i++) {
        TRY(i == 0 ||
            buffer_add_string(text, node->kind == SYNTAX_MAP && i % 2 ? ": " : separator));
        TRY(chain_describe(text, &node->items[i]));
    }
    return buffer_add_string(text, closing);
}

bool chain_describe(Buffer *text, const Syntax *node) {
    const char *quote = node->value.type == VALUE_STRING ? "'" : "";
    switch (node->kind) {
    case SYNTAX_LITERAL:
        return buffer_add_string(text, quote) && display_add(text, node->value) &&
               buffer_add_string(text, quote);
    case SYNTAX_CHAIN:
        return describe_items(text, node, "", ".", "");
    case SYNTAX_WORD:
        return buffer_add_string(text, node->name);
    case SYNTAX_SCHEMA:
        return buffer_format(text, "@%s", node->name) &&
               describe_items(text, node, node->count ? "." : "", "", "");
    case SYNTAX_LIST:
    case SYNTAX_MAP:
        return describe_items(text, node, "[", ", ", "]");
    case SYNTAX_SET:
        return describe_items(text, node, "{", ", ", "}");
    default:
        return buffer_add_string(text, node->name) && describe_items(text, node, "(", ", ", ")");
    }
}
