#include "programs/traversal/parse.h"

#include "base/compare.h"
#include "programs/traversal/constants.h"
#include "programs/traversal/functions/big_number.h"
#include "programs/traversal/infix.h"
#include "programs/traversal/predicate.h"
#include "programs/traversal/signature.h"

typedef struct ModulatorKind {
    const char *name;
    const char *signature;
    bool may_lead;
} ModulatorKind;

static const ModulatorKind MODULATORS[] = {
    {"by", "string/T/Column/traversal? Order?"},
    {"option", "value/predicate/traversal? value/traversal Cardinality?"},
    {"from", "value/traversal"},
    {"to", "value/traversal"},
    {"with", "string value/traversal/predicate?"},
    {"times", "integer", true},
    {"until", "traversal/predicate", true},
    {"emit", "traversal/predicate?", true},
};

const char *modulator_name_at(size_t index) {
    return index < LENGTH(MODULATORS) ? MODULATORS[index].name : NULL;
}

static Traversal *parse_traversal(Arena *arena, const Syntax *links, size_t count, bool root);

bool operands_are_pending(const Operands *operands) {
    VECTOR_EACH(operand, operands) {
        if (operand->value.type == VALUE_ABSENT && !operand->traversal && !operand->predicate) {
            return true;
        }
    }
    return false;
}

static bool parse_value(Arena *arena, const Syntax *node, Value *value) {
    Operand operand;
    TRY(operand_parse(arena, node, &operand));
    *value = operand.value;
    return (!operand.traversal && !operand.predicate) ||
           syntax_fail(arena_context(arena), node, ERROR_INVALID, "expected a value, not a %s",
                       operand.traversal ? "traversal" : "predicate");
}

/* If a member or a key is repeated, a set keeps the first, and a map the last value. */
static bool parse_collection(Arena *arena, const Syntax *node, Value *value) {
    ValueType type = node->kind == SYNTAX_LIST  ? VALUE_LIST
                     : node->kind == SYNTAX_SET ? VALUE_SET
                                                : VALUE_MAP;
    size_t stride = type == VALUE_MAP ? 2 : 1;
    ValueSet members = {{arena}};
    Value *items;
    bool pending = false;
    TRY(ALLOCATE(arena, items, node->count));
    for (size_t i = 0; i < node->count; i += stride) {
        Value member;
        uint32_t ordinal = (uint32_t)(i / stride);
        TRY(parse_value(arena, &node->items[i], &member));
        pending |= member.type == VALUE_ABSENT;
        TRY(type == VALUE_LIST || pending || value_set_intern(&members, member, &ordinal));
        items[ordinal * stride] = member;
        TRY(stride == 1 || parse_value(arena, &node->items[i + 1], &items[ordinal * stride + 1]));
        pending |= items[ordinal * stride + stride - 1].type == VALUE_ABSENT;
    }
    size_t count = type == VALUE_LIST ? node->count : members.values.count * stride;
    *value = pending ? ABSENT_VALUE : value_of_items(type, items, count);
    return true;
}

static bool extend_predicate(Arena *arena, const Syntax *link, Predicate **predicate) {
    Operands operands;
    TRY(operands_parse(arena, link, &operands));
    bool negates = strcmp(link->name, *predicate ? "negate" : "not") == 0;
    if (!*predicate && !negates) {
        return (*predicate =
                    operands_are_pending(&operands) && predicate_is_named(link->name)
                        ? predicate_new(arena, link, "eq",
                                        &(Operands){&(Operand){NULL_VALUE, .syntax = link}, 1})
                        : predicate_new(arena, link, link->name, &operands));
    }
    Connective connective = negates                          ? CONNECTIVE_NOT
                            : strcmp(link->name, "and") == 0 ? CONNECTIVE_AND
                            : strcmp(link->name, "or") == 0  ? CONNECTIVE_OR
                                                             : CONNECTIVE_NONE;
    if (!connective || !signature_fits(negates && *predicate ? "" : "predicate", &operands)) {
        return syntax_fail(arena_context(arena), link, ERROR_INVALID,
                           "expected not(predicate), and(predicate), or(predicate) or negate()");
    }
    const Predicate *other = operands.count ? operands.items[0].predicate : NULL;
    return (*predicate = predicate_connect(arena, connective, *predicate ? *predicate : other,
                                           *predicate ? other : NULL));
}

static bool check_length(Arena *arena, const Syntax *links, size_t count) {
    return count <= MOST_STEPS || syntax_fail(arena_context(arena), &links[MOST_STEPS], ERROR_LIMIT,
                                              "a chain may have at most %d steps", MOST_STEPS);
}

static bool starts_predicate(const Syntax *link) {
    while (syntax_is(link, SYNTAX_CALL, "not") && link->count == 1 &&
           link->items->kind == SYNTAX_CHAIN) {
        link = link->items->items;
    }
    return (link->kind == SYNTAX_WORD && name_among(link->name, "P TextP Text Geo")) ||
           (link->kind == SYNTAX_CALL && predicate_is_named(link->name));
}

static bool parse_predicate(Arena *arena, const Syntax *node, Operand *operand) {
    TRY(check_length(arena, node->items, node->count));
    for (size_t i = node->count > 1 && node->items->kind == SYNTAX_WORD; i < node->count; i++) {
        TRY(extend_predicate(arena, &node->items[i], &operand->predicate));
    }
    return true;
}

/* Leaves the value absent if the chain is no constant. A family may itself have a prefix, as in
 * VertexProperty.Cardinality.list. */
static bool parse_constant(Arena *arena, const Syntax *node, Value *value) {
    const Syntax *last = &node->items[node->count - 1];
    for (const Syntax *link = node->items; link < last; link++) {
        if (link->kind != SYNTAX_WORD) {
            return true;
        }
    }
    Value pair[2];
    TRY(constant_find(arena, node->count > 1 ? last[-1].name : NULL, last->name, &pair[0]));
    if (last->kind == SYNTAX_WORD) {
        *value = pair[0];
    } else if (last->count == 1 && pair[0].type == VALUE_TOKEN &&
               text_starts_with(value_text(pair[0]), text_of("Cardinality."))) {
        return parse_value(arena, last->items, &pair[1]) &&
               value_collect(arena, VALUE_ENTRY, pair, 2, value);
    }
    return true;
}

static bool parse_chain(Arena *arena, const Syntax *node, Operand *operand) {
    Context *context = arena_context(arena);
    const Syntax *head = node->items;
    if (starts_predicate(head)) {
        return parse_predicate(arena, node, operand);
    }
    TRY(parse_constant(arena, node, &operand->value));
    if (operand->value.type != VALUE_ABSENT) {
        return true;
    }
    bool anonymous = syntax_is(head, SYNTAX_WORD, "__");
    if (anonymous || head->kind == SYNTAX_CALL) {
        return (operand->traversal =
                    parse_traversal(arena, head + anonymous, node->count - anonymous, false));
    }
    if (strcmp(head->name, "it") == 0 || strcmp(head->name, "Lambda") == 0) {
        return syntax_fail_lambda(context, head);
    }
    if (strcmp(head->name, "g") == 0) {
        return syntax_fail(context, head, ERROR_INVALID,
                           "a child traversal begins with __; one that begins with g stands for a "
                           "value, and ends with next() or toList()");
    }
    return syntax_fail(context, head, ERROR_INVALID,
                       "unknown name; put text in quotes, or assign the variable first");
}

bool operand_parse(Arena *arena, const Syntax *node, Operand *operand) {
    *operand = (Operand){node->value, .syntax = node};
    switch (node->kind) {
    case SYNTAX_LITERAL: /* 1e2m and 1E+2m are one value, so they get one spelling. */
        return node->value.type != VALUE_BIGDECIMAL ||
               big_convert(arena, node->value, VALUE_BIGDECIMAL, &operand->value);
    case SYNTAX_CHAIN:
        return parse_chain(arena, node, operand);
    case SYNTAX_LIST:
    case SYNTAX_SET:
    case SYNTAX_MAP:
        return parse_collection(arena, node, &operand->value);
    default:
        return syntax_fail(arena_context(arena), node, ERROR_SYNTAX,
                           "Gremlin has no operators or schemas; use a predicate, such as gt(1)");
    }
}

/* Only in these calls is a bare word such as `list` or `vertex` the name of a type. */
static bool takes_type(const Syntax *call) {
    return strcmp(call->name, "typeOf") == 0 || strcmp(call->name, "asNumber") == 0;
}

bool operands_parse(Arena *arena, const Syntax *call, Operands *operands) {
    *operands = (Operands){0};
    if (call->kind != SYNTAX_CALL) {
        return syntax_fail(arena_context(arena), call, ERROR_SYNTAX, "expected %s(…)", call->name);
    }
    TRY(VECTOR_RESERVE(arena, operands, call->count));
    for (; operands->count < call->count; operands->count++) {
        const Syntax *node = &call->items[operands->count];
        Operand *operand = &operands->items[operands->count];
        *operand = (Operand){.syntax = node};
        TRY(!takes_type(call) || !syntax_word(node) ||
            constant_find(arena, "GType", syntax_word(node), &operand->value));
        TRY(operand->value.type != VALUE_ABSENT || operand_parse(arena, node, operand));
    }
    return true;
}

static const ModulatorKind *find_modulator(const char *name) {
    for (size_t i = 0; i < LENGTH(MODULATORS); i++) {
        if (strcmp(MODULATORS[i].name, name) == 0) {
            return &MODULATORS[i];
        }
    }
    return NULL;
}

Traversal *traversal_of_token(Arena *arena, const Syntax *syntax, const Operand *token) {
    Text text = value_text(token->value);
    return traversal_of_step(arena, text_starts_with(text, text_of("T."))
                                        ? step_new(arena, syntax, text.data + strlen("T."), NULL, 0)
                                        : step_new(arena, syntax, "select", token, 1));
}

static bool interpret_by(Arena *arena, Modulator *by) {
    VECTOR_EACH(operand, &by->operands) {
        if (operand->traversal) {
            by->traversal = operand->traversal;
        } else if (operand->value.type == VALUE_STRING) {
            TRY(by->traversal =
                    traversal_of_step(arena, step_new(arena, by->syntax, "by", operand, 1)));
        } else if (text_starts_with(value_text(operand->value), text_of("Order."))) {
            by->order = operand->value;
        } else {
            TRY(by->traversal = traversal_of_token(arena, by->syntax, operand));
        }
    }
    return true;
}

/* NULL if the step does not take the modulator. Otherwise the text after its name in
 * StepKind.modulators, which begins with '*' if it may be repeated. */
static const char *acceptance(const Step *step, const char *name) {
    const char *found = strstr(step->kind->modulators ? step->kind->modulators : "", name);
    return strcmp(name, "with") == 0 ? "*" : found ? found + strlen(name) : NULL;
}

bool step_modulate(Arena *arena, Step *step, const Syntax *syntax, const char *name,
                   Operands operands) {
    Context *context = arena_context(arena);
    const ModulatorKind *kind = find_modulator(name);
    const char *accepted = acceptance(step, name);
    if (!accepted || (*accepted != '*' && step_modulator(step, name, 0))) {
        return syntax_fail(context, syntax, ERROR_INVALID, "%s() takes %s %s() here",
                           step->kind->name, accepted ? "only one" : "no", name);
    }
    bool pending = operands_are_pending(&operands);
    if (!pending && !signature_fits(kind->signature, &operands)) {
        return signature_refuse(arena, syntax, name, kind->signature);
    }
    Modulator modulator = {kind->name, syntax, operands};
    return (pending || strcmp(name, "by") != 0 || interpret_by(arena, &modulator)) &&
           VECTOR_PUSH(arena, &step->modulators, modulator);
}

typedef struct Parsing {
    Arena *arena;
    const Syntax *end; /* The end of the chain's links. */
    Traversal *traversal;
    VECTOR(const Syntax *) leading; /* Modulators that wait for their repeat(). */
} Parsing;

/* as() and property() may stand between a step and its modulators. */
static Step *step_to_modulate(const Traversal *traversal, const char *name) {
    for (size_t i = traversal->steps.count; i-- > 0;) {
        Step *step = traversal->steps.items[i];
        if (!step_is(step, "as") &&
            (!step_is(step, "property") || acceptance(step, name) || i == 0)) {
            return step;
        }
    }
    return NULL;
}

static bool modulate(Arena *arena, Step *step, const Syntax *link) {
    Operands operands;
    return operands_parse(arena, link, &operands) &&
           step_modulate(arena, step, link, link->name, operands);
}

/* Whether a times() or until() belongs to the repeat() after it, and not to `step` before it. It
 * does if `step` is a vertex program, or a repeat() that has one of them already. */
static bool opens_next_loop(const Step *step, const Syntax *link, const Syntax *end) {
    TRY(strcmp(link->name, "emit") != 0 &&
        (!step_is(step, "repeat") || step_modulator(step, "times", 0) ||
         step_modulator(step, "until", 0)));
    while (link < end && name_among(link->name, "times until emit")) {
        link++;
    }
    return link < end && strcmp(link->name, "repeat") == 0;
}

static bool parse_modulator(Parsing *parsing, const Syntax *link, const ModulatorKind *kind) {
    Step *step = step_to_modulate(parsing->traversal, link->name);
    if (kind->may_lead &&
        (parsing->leading.count || !step || !acceptance(step, link->name) ||
         step_modulator(step, link->name, 0) || opens_next_loop(step, link, parsing->end))) {
        return VECTOR_PUSH(parsing->arena, &parsing->leading, link);
    }
    return step ? modulate(parsing->arena, step, link)
                : syntax_fail(arena_context(parsing->arena), link, ERROR_INVALID,
                              "%s() must follow the step that it modulates", link->name);
}

static bool refuse_leading(const Parsing *parsing) {
    return parsing->leading.count == 0 ||
           syntax_fail(arena_context(parsing->arena), parsing->leading.items[0], ERROR_INVALID,
                       "%s() must stand next to a repeat()", parsing->leading.items[0]->name);
}

/* A step with pending operands, whose form is not known yet. It gets the traits of all forms of its
 * name. */
static Step *pending_step(Arena *arena, const Syntax *link, Operands operands) {
    StepKind *any;
    Step *step;
    if (!ALLOCATE_ZEROED(arena, any, 1) || !ALLOCATE(arena, step, 1)) {
        return NULL;
    }
    for (const StepKind *const *family = STEP_FAMILIES; *family; family++) {
        for (const StepKind *kind = *family; kind->name; kind++) {
            if (strcmp(kind->name, link->name) == 0 && !(kind->traits & STEP_HIDDEN)) {
                any->name = kind->name;
                any->traits |= kind->traits;
                any->modulators = any->modulators ? any->modulators : kind->modulators;
            }
        }
    }
    *step = (Step){any, link, operands};
    return any->name ? step : step_new(arena, link, link->name, operands.items, operands.count);
}

static bool parse_step(Parsing *parsing, const Syntax *link) {
    Operands operands;
    Step *step;
    TRY(operands_parse(parsing->arena, link, &operands));
    TRY(step = operands_are_pending(&operands)
                   ? pending_step(parsing->arena, link, operands)
                   : step_new(parsing->arena, link, link->name, operands.items, operands.count));
    if (step->kind->traits & STEP_HIDDEN) {
        return syntax_fail(arena_context(parsing->arena), link, ERROR_SYNTAX,
                           "there is no step \"%s\"", link->name);
    }
    if (step_is(step, "repeat")) {
        VECTOR_EACH(leading, &parsing->leading) {
            TRY(modulate(parsing->arena, step, *leading));
            step->modulators.items[step->modulators.count - 1].leads = true;
        }
        parsing->leading.count = 0;
    }
    return refuse_leading(parsing) && VECTOR_PUSH(parsing->arena, &parsing->traversal->steps, step);
}

static bool parse_links(Parsing *parsing, const Syntax *links, size_t count) {
    TRY(check_length(parsing->arena, links, count));
    for (const Syntax *link = links; link < links + count; link++) {
        const ModulatorKind *kind = find_modulator(link->name);
        bool walks = strcmp(link->name, "to") == 0 && link->count > 0 &&
                     link->items->kind == SYNTAX_CHAIN &&
                     link->items->items[link->items->count - 1].kind == SYNTAX_WORD;
        TRY(kind && !walks ? parse_modulator(parsing, link, kind) : parse_step(parsing, link));
    }
    return refuse_leading(parsing);
}

static bool complete_steps(Arena *arena, const Traversal *traversal) {
    VECTOR_EACH(step, &traversal->steps) {
        bool pending = false;
        VECTOR_EACH(modulator, &(*step)->modulators) {
            pending |= operands_are_pending(&modulator->operands);
        }
        TRY(pending || !(*step)->kind->complete ||
            (*step)->kind->complete(arena, traversal, *step));
    }
    return true;
}

static Traversal *parse_traversal(Arena *arena, const Syntax *links, size_t count, bool root) {
    Parsing parsing = {arena, links + count};
    return ALLOCATE_ZEROED(arena, parsing.traversal, 1) && parse_links(&parsing, links, count) &&
                   complete_steps(arena, parsing.traversal) &&
                   infix_join(arena, parsing.traversal, root)
               ? parsing.traversal
               : NULL;
}

Traversal *traversal_parse(Arena *arena, const Syntax *links, size_t count) {
    return parse_traversal(arena, links, count, true);
}
