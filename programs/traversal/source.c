#include "programs/traversal/source.h"

#include "programs/traversal/parse.h"
#include "programs/traversal/signature.h"

static const struct {
    const char *name;
    const char *signature; /* NULL if its arguments are not operands. */
} KINDS[] = {
    {"with", "string value?"},       {"withBulk", "bool"},
    {"withComputer", NULL},          {"withPath", ""},
    {"withSack", "value Operator?"}, {"withSideEffect", "string value Operator?"},
    {"withStrategies", NULL},        {"withoutStrategies", NULL},
};

const char *source_name_at(size_t index) {
    return index < LENGTH(KINDS) ? KINDS[index].name : NULL;
}

static bool add_configuration(Arena *arena, const Syntax *call, const char *signature,
                              Configurations *source) {
    Configuration configuration = {call};
    TRY(!signature || operands_parse(arena, call, &configuration.operands));
    if (signature && !operands_are_pending(&configuration.operands) &&
        !signature_fits(signature, &configuration.operands)) {
        return signature_refuse(arena, call, call->name, signature);
    }
    return VECTOR_PUSH(arena, source, configuration);
}

/* Each option of an OptionsStrategy is as if with() had given it. */
static bool add_options(Arena *arena, const Syntax *call, Configurations *source) {
    for (const Syntax *node = call->items; node && node < call->items + call->count; node++) {
        if (node->kind != SYNTAX_CHAIN || !syntax_is(node->items, SYNTAX_CALL, "OptionsStrategy") ||
            node->items->count != 1 || node->items->items->kind != SYNTAX_MAP) {
            continue;
        }
        const Syntax *map = node->items->items;
        for (const Syntax *key = map->items; key && key < map->items + map->count; key += 2) {
            Syntax *with;
            TRY(ALLOCATE(arena, with, 1));
            *with = (Syntax){SYNTAX_CALL, key->passage, key->offset, "with", .items = key, 2};
            TRY(add_configuration(arena, with, KINDS[0].signature, source));
        }
    }
    return true;
}

bool source_parse(Arena *arena, const Syntax *links, size_t count, Configurations *source,
                  size_t *taken) {
    for (*taken = 0; *taken < count; ++*taken) {
        size_t kind = 0;
        while (kind < LENGTH(KINDS) && !syntax_is(&links[*taken], SYNTAX_CALL, KINDS[kind].name)) {
            kind++;
        }
        if (kind == LENGTH(KINDS)) {
            break;
        }
        TRY(add_configuration(arena, &links[*taken], KINDS[kind].signature, source));
        TRY(strcmp(KINDS[kind].name, "withStrategies") != 0 ||
            add_options(arena, &links[*taken], source));
    }
    return true;
}

const Configuration *source_find(const Configurations *source, const char *name, const char *key) {
    for (size_t i = source->count; i-- > 0;) {
        const Configuration *each = &source->items[i];
        if (strcmp(each->call->name, name) == 0 &&
            (!key || text_is(value_text(each->operands.items->value), key))) {
            return each;
        }
    }
    return NULL;
}

Value source_option(const Configurations *source, const char *key) {
    const Configuration *with = source_find(source, "with", key);
    return !with                      ? ABSENT_VALUE
           : with->operands.count < 2 ? value_of_bool(true)
                                      : with->operands.items[1].value;
}

bool source_text(Arena *arena, const Configurations *source, const char *key, const char **text) {
    const Configuration *with = source_find(source, "with", key);
    *text = NULL;
    if (with && (with->operands.count < 2 || !value_is_name(with->operands.items[1].value))) {
        return syntax_fail(arena_context(arena), with->call, ERROR_INVALID,
                           "with(\"%s\", …) takes a name in quotes", key);
    }
    return !with || (*text = arena_copy(arena, value_text(with->operands.items[1].value)));
}

bool source_asks_for_references(const Configurations *source) {
    Value option = source_option(source, "materializeProperties");
    bool asks = option.type == VALUE_STRING && text_is(value_text(option), "tokens");
    VECTOR_EACH(configuration, source) {
        const Syntax *call = configuration->call;
        for (size_t i = 0; strcmp(call->name, "withStrategies") == 0 && i < call->count; i++) {
            asks |= call->items[i].kind == SYNTAX_CHAIN &&
                    strcmp(call->items[i].items->name, "ReferenceElementStrategy") == 0;
        }
    }
    return asks;
}
