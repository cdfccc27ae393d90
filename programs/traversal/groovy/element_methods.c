/* The methods of TinkerPop's Vertex and Edge that need the graph, as traversals from the element.
 */
#include "programs/traversal/groovy/methods.h"

bool method_needs_graph(const Syntax *link) {
    return link->kind == SYNTAX_CALL && !name_among(link->name, "id label") &&
           (name_among(link->name, "keys edges vertices addEdge remove") || link_is_step(link, 0));
}

static bool add_steps(Chain *traversal, const char *first, const char *second) {
    return chain_add_call(traversal, first, NULL, 0) && chain_add_call(traversal, second, NULL, 0);
}

/* property(key) reads a property, and property(key, value) writes one. */
static bool add_property(Chain *traversal, const Syntax *links, size_t count) {
    bool is_optional = count > 1 && link_calls(&links[1], "isPresent orElse");
    if (links->count == 1) {
        return chain_add_call(traversal, is_optional ? "values" : "properties", links->items, 1) &&
               chain_add_call(traversal, is_optional ? "tryNext" : "next", NULL, 0);
    }
    /* The key comes before the value and any pairs of meta-properties, and perhaps after a
     * cardinality. */
    return chain_add_links(traversal, links, 1) &&
           chain_add_call(traversal, "properties", links->items + links->count % 2,
                          links->count > 0) &&
           add_steps(traversal, "tail", "tryNext") &&
           chain_add_call(traversal, "orElse", (Syntax[]){syntax_literal(links, NULL_VALUE)}, 1);
}

static bool add_method(Chain *traversal, const Syntax *links, size_t count) {
    if (syntax_calls(links, "value") && links->count == 1) {
        return chain_add_call(traversal, "values", links->items, 1) &&
               chain_add_call(traversal, "toList", NULL, 0) &&
               chain_add_call(traversal, METHOD_ONLY_VALUE, links->items, 1);
    }
    if (syntax_calls(links, "property")) {
        return add_property(traversal, links, count);
    }
    if (syntax_calls(links, "keys")) {
        return add_steps(traversal, "properties", "key") &&
               chain_add_call(traversal, "toSet", NULL, 0);
    }
    if (syntax_calls(links, "remove")) {
        return add_steps(traversal, "drop", "iterate");
    }
    if (syntax_calls(links, "addEdge")) {
        TRY(links->count >= 2 || syntax_fail(arena_context(traversal->arena), links, ERROR_INVALID,
                                             "expected addEdge(label, vertex, key, value…)"));
        return chain_add_call(traversal, "addE", links->items, 1) &&
               chain_add_call(traversal, "to", links->items + 1, 1) &&
               chain_add_properties(traversal, links, 2) &&
               chain_add_call(traversal, "next", NULL, 0);
    }
    bool from_edge = syntax_calls(&traversal->links.items[traversal->links.count - 1], "E");
    const char *name = syntax_calls(links, "edges")       ? "toE"
                       : !syntax_calls(links, "vertices") ? links->name
                       : from_edge                        ? "toV"
                                                          : "to";
    return chain_add_call(traversal, name, links->items, links->count);
}

bool method_to_traversal(Chain *traversal, Value element, const Syntax *links, size_t count) {
    Syntax id = syntax_literal(links, element.items[ELEMENT_ID]);
    return chain_add_call(traversal, element.type == VALUE_VERTEX ? "V" : "E", &id, 1) &&
           add_method(traversal, links, count) && chain_add_links(traversal, links + 1, count - 1);
}
