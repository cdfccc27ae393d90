/* Finds the detached elements among the arguments of a statement in the graph again. */
#include "partition/id.h"
#include "programs/traversal/groovy/chain.h"
#include "programs/traversal/groovy/results.h"
#include "programs/traversal/predicate.h"

/* What a step does with the elements among its arguments. */
typedef enum ElementUse {
    USE_OBJECT,
    USE_COMPARAND, /* An argument of a predicate. The element need not exist any more. */
    USE_END,       /* An argument of from() or to(), which would mistake a string id for a label. */
    USE_ID,
} ElementUse;

typedef struct Attaching {
    Arena *arena;
    IdMap ids[ELEMENT_KINDS]; /* The ids of the elements that must be looked up. */
    /* NULL in the first pass, which only lists the ids. Then the element for each id. */
    Value *found[ELEMENT_KINDS];
    bool is_uql;
    bool with_properties;
} Attaching;

static bool names_token(const Syntax *node, const char *names) {
    return node->kind == SYNTAX_CHAIN && node->items[node->count - 1].kind == SYNTAX_WORD &&
           name_among(node->items[node->count - 1].name, names);
}

static ElementUse use_within(const Syntax *call, ElementUse outer) {
    if (outer == USE_ID || link_calls(call, "V E hasId mergeV mergeE") ||
        (syntax_calls(call, "has") && call->count && names_token(call->items, "id")) ||
        (syntax_calls(call, "option") && call->count == 2 && call->items[1].kind != SYNTAX_CHAIN &&
         names_token(call->items, "onCreate onMatch"))) {
        return USE_ID;
    }
    return link_calls(call, "from to")                                  ? USE_END
           : syntax_calls(call, "is") || predicate_is_named(call->name) ? USE_COMPARAND
                                                                        : USE_OBJECT;
}

static bool attach_element(Attaching *attaching, const Syntax *node, ElementUse use,
                           Value *element) {
    ElementKind kind = graph_kind(*element);
    Value id = element->items[ELEMENT_ID];
    uint32_t ordinal;
    TRY(id_map_intern(&attaching->ids[kind], id, &ordinal));
    if (!attaching->found[kind]) {
        return true;
    }
    Value found = attaching->found[kind][ordinal];
    if (found.type != VALUE_ABSENT) {
        *element = use == USE_COMPARAND ? found : value_reference(found);
        return true;
    }
    TRY(use == USE_COMPARAND ||
        syntax_fail(arena_context(attaching->arena), node, ERROR_INVALID,
                    "%s %s is no longer in the graph", value_type_name(element->type),
                    id_describe(attaching->arena, id)));
    Value gone;
    TRY(value_collect(attaching->arena, element->type, element->items, element->length, &gone));
    /* No element has this handle, so the deleted one equals none. */
    ((Value *)gone.items)[ELEMENT_REFERENCE].word = ~(uint64_t)ordinal;
    element->items = gone.items;
    return true;
}

/* A collection is copied only if something in it changes. */
static bool attach_value(Attaching *attaching, const Syntax *node, ElementUse use, Value *value) {
    if (value_is_element(*value) && use < USE_END) {
        return attach_element(attaching, node, use, value);
    }
    if (value_is_element(*value) || (value->type == VALUE_VERTEX_PROPERTY && use == USE_ID)) {
        *value = value->items[value_is_element(*value) ? ELEMENT_ID : (ElementItem)PROPERTY_ID];
        return true;
    }
    Value *copy = NULL;
    for (size_t i = 0; value_has_items(*value) && i < value->length; i++) {
        Value item = value->items[i];
        TRY(attach_value(attaching, node, use, &item));
        if (!copy && (item.word != value->items[i].word || item.type != value->items[i].type)) {
            TRY(ALLOCATE(attaching->arena, copy, value->length));
            value->items = memcpy(copy, value->items, value->length * sizeof item);
        }
        if (copy) {
            copy[i] = item;
        }
    }
    return true;
}

static bool spell_collection(Arena *arena, Syntax *node) {
    Value whole = node->value;
    Syntax *items;
    if (whole.type != VALUE_LIST && whole.type != VALUE_SET && whole.type != VALUE_MAP) {
        return true;
    }
    TRY(ALLOCATE(arena, items, whole.length));
    for (size_t i = 0; i < whole.length; i++) {
        items[i] = syntax_literal(node, whole.items[i]);
        TRY(spell_collection(arena, &items[i]));
    }
    *node = syntax_node(node, whole.type == VALUE_MAP ? SYNTAX_MAP : SYNTAX_LIST, "", items,
                        whole.length);
    return true;
}

static bool attach_literal(Attaching *attaching, ElementUse use, Syntax *node) {
    bool is_end = use == USE_END && node->value.type == VALUE_VERTEX;
    TRY(attach_value(attaching, node, use, &node->value));
    if (is_end) {
        Chain look_up = {attaching->arena, node};
        TRY(chain_add_call(&look_up, "V", node, 1));
        *node = chain_syntax(&look_up);
    }
    return !attaching->is_uql || spell_collection(attaching->arena, node);
}

static bool may_hold_elements(const Syntax *call) {
    bool may = false;
    for (size_t i = 0; i < call->count; i++) {
        may |= call->items[i].kind != SYNTAX_LITERAL || value_has_items(call->items[i].value);
    }
    return may;
}

/* The nodes are copied only if one of them changes. */
static bool attach_node(Attaching *attaching, ElementUse use, Syntax *node) {
    if (node->kind == SYNTAX_LITERAL) {
        return !value_has_items(node->value) || attach_literal(attaching, use, node);
    }
    if (attaching->is_uql && chain_begins_with(node, "g")) {
        return true; /* A traversal within UQL is attached when it runs. */
    }
    use = node->kind == SYNTAX_CALL && may_hold_elements(node) ? use_within(node, use) : use;
    Syntax *copy = NULL;
    for (size_t i = 0; i < node->count; i++) {
        Syntax item = node->items[i];
        TRY(attach_node(attaching, use, &item));
        TRY(syntax_replace_item(attaching->arena, node, i, &item, &copy));
    }
    return true;
}

/* Runs V(ids) or E(ids) on the projection that the traversal will have. */
static bool look_up(Attaching *attaching, ProjectionCache *projections, const Syntax *chain,
                    ElementKind kind) {
    Arena *arena = attaching->arena;
    const IdMap *ids = &attaching->ids[kind];
    Syntax list = syntax_literal(chain, value_of_items(VALUE_LIST, ids->ids.items, ids->ids.count));
    Chain search = {arena, chain};
    Query query;
    Value all;
    TRY(chain_add_plain_source(&search, chain) &&
        chain_add_call(&search, kind == KIND_VERTEX ? "V" : "E", &list, 1) &&
        query_parse(arena, search.links.items, search.links.count, &query));
    query.has_references = true;
    TRY(query_gather(arena, &query, projections, VALUE_LIST, attaching->with_properties, &all) &&
        ALLOCATE_ZEROED(arena, attaching->found[kind], ids->ids.count));
    for (size_t i = 0; i < all.length; i++) {
        attaching->found[kind][id_map_find(ids, all.items[i].items[ELEMENT_ID])] = all.items[i];
    }
    return true;
}

bool elements_attach(Arena *arena, ProjectionCache *projections, Syntax *chain, bool *attached) {
    Attaching attaching = {arena, {{{arena}}, {{arena}}}};
    TRY(attach_node(&attaching, USE_OBJECT, chain));
    *attached = attaching.ids[KIND_VERTEX].ids.count || attaching.ids[KIND_EDGE].ids.count;
    if (!*attached || !projections) {
        return true;
    }
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        TRY(!attaching.ids[kind].ids.count || look_up(&attaching, projections, chain, kind));
    }
    return attach_node(&attaching, USE_OBJECT, chain);
}

bool elements_fetch_properties(Arena *arena, ProjectionCache *projections, const Syntax *at,
                               Value *value) {
    Attaching attaching = {arena, {{{arena}}, {{arena}}}, .with_properties = true};
    Syntax source;
    TRY(syntax_make(arena, at, SYNTAX_CHAIN, "",
                    (Syntax[]){syntax_node(at, SYNTAX_WORD, "g", NULL, 0)}, 1, &source) &&
        attach_value(&attaching, at, USE_COMPARAND, value));
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        TRY(!attaching.ids[kind].ids.count || look_up(&attaching, projections, &source, kind));
    }
    return attach_value(&attaching, at, USE_COMPARAND, value);
}

bool elements_to_uql(Arena *arena, Syntax *node) {
    return attach_node(&(Attaching){arena, .is_uql = true}, USE_ID, node);
}
