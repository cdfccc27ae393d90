/* The filter of find(), as steps. */
#include "command/find/compiler.h"
#include "programs/traversal/predicate.h"
#include "store/declared.h"

enum {
    /* An && of more terms becomes one and() step, which runs its children in groups. */
    LONGEST_CHAIN = 64
};

static bool check_schema(const FindCompiler *compiler, const Syntax *node, const char **schema) {
    *schema = strcmp(node->name, "*") == 0 ? NULL : node->name;
    return !*schema || !compiler->manifest ||
           schema_require_selected(compiler->statement->context, compiler->manifest, compiler->kind,
                                   *schema, NULL) ||
           statement_locate_error(compiler->statement, node);
}

static bool add_schema_filter(const FindCompiler *compiler, Traversal *traversal,
                              const Syntax *syntax, const char *schema) {
    return !schema || find_add_step(compiler, traversal, syntax, "hasLabel",
                                    (Operand[]){find_name_operand(syntax, schema)}, 1);
}

static bool is_attribute(const Syntax *node) {
    return node->kind == SYNTAX_CHAIN || (node->kind == SYNTAX_SCHEMA && node->count);
}

/* Reads age, @user.age or this.age, and adds the filter for its schema. */
static bool read_attribute(const FindCompiler *compiler, Traversal *traversal, const Syntax *node,
                           FindAttribute *attribute) {
    const Syntax *link = &node->items[node->count - 1];
    bool prefixed =
        node->count == 2 && node->items->kind == SYNTAX_WORD &&
        (strcmp(node->items->name, "this") == 0 || find_is_alias(compiler, node->items));
    *attribute = (FindAttribute){link, .name = link->name};
    if (link->kind != SYNTAX_WORD || (node->count > 1 && !prefixed)) {
        return statement_fail(compiler->statement, node,
                              "expected a property, such as age or @user.age, or a value");
    }
    return (node->kind != SYNTAX_SCHEMA || check_schema(compiler, node, &attribute->schema)) &&
           find_resolve(compiler, attribute) &&
           add_schema_filter(compiler, traversal, node, attribute->schema);
}

/* A literal is read as insert() would have stored it: 0.1 as a float, or text as a datetime. */
static bool adapt_literal(const FindCompiler *compiler, const FindAttribute *attribute,
                          Value *value) {
    if (value->type == VALUE_LIST || value->type == VALUE_SET) {
        TRY(value_collect(compiler->arena, VALUE_LIST, value->items, value->length, value));
        for (size_t i = 0; i < value->length; i++) {
            TRY(adapt_literal(compiler, attribute, (Value *)&value->items[i]));
        }
        return true;
    }
    if (!compiler->manifest) {
        return true;
    }
    const Elements *elements = compiler->manifest->elements[compiler->kind];
    const char *schema = attribute->schema ? attribute->schema : compiler->schema;
    TypeSet types = 0;
    for (size_t i = 0; i < elements->n_labels; i++) {
        const Key *key = schema_key(elements->labels[i], attribute->name);
        types |= key && schema_selects(compiler->kind, schema, elements->labels[i]->name)
                     ? key->types
                     : 0;
    }
    types &= ~TYPE_BIT(MULTI);
    const DeclaredType *type = types == TYPE_BIT(FLOAT)      ? declared_type("float")
                               : types == TYPE_BIT(DATETIME) ? declared_type("timestamp")
                                                             : NULL;
    Value converted = *value;
    bool fits = false;
    TRY(!type || declared_convert(compiler->arena, type, &converted, &fits));
    *value = fits ? converted : *value;
    return true;
}

typedef struct Comparison {
    const char *symbol;
    const char *predicate;
    /* The predicate if the value is on the left. NULL if the right side is a list. */
    const char *mirrored;
    const char *upper; /* The predicate for the upper bound of a range. */
} Comparison;

static const Comparison COMPARISONS[] = {
    {"==", "eq", "eq"},          {"!=", "neq", "neq"},     {"<", "lt", "gt"}, {"<=", "lte", "gte"},
    {">", "gt", "lt"},           {">=", "gte", "lte"},     {"in", "within"},  {"nin", "without"},
    {"<=>", "gte", NULL, "lte"}, {"<>", "gt", NULL, "lt"},
};

static Predicate *make_predicate(const FindCompiler *compiler, const Syntax *node, const char *name,
                                 Value value) {
    return predicate_new(compiler->arena, node, name,
                         &(Operands){&(Operand){value, .syntax = node}, 1});
}

static bool add_test(const FindCompiler *compiler, Traversal *traversal,
                     const FindAttribute *attribute, Predicate *predicate) {
    const Syntax *syntax = attribute->syntax;
    const ReservedAttribute *reserved = attribute->reserved;
    Operand operands[] = {find_name_operand(syntax, attribute->name),
                          {.predicate = predicate, .syntax = syntax}};
    TRY(predicate);
    if (!reserved) {
        return find_add_step(compiler, traversal, syntax, "has", operands, 2);
    }
    bool by_id = strcmp(reserved->step, "id") == 0;
    if (by_id && !reserved->end) {
        return find_add_step(compiler, traversal, syntax, "hasId", &operands[1], 1);
    }
    Operand child;
    TRY(find_open_child(compiler, syntax, &child));
    TRY(by_id ? find_add_step(compiler, child.traversal, syntax, reserved->end, NULL, 0)
              : find_add_attribute_steps(compiler, child.traversal, attribute));
    return find_add_step(compiler, child.traversal, syntax, by_id ? "hasId" : "is", &operands[1],
                         1) &&
           find_add_step(compiler, traversal, syntax, "filter", &child, 1);
}

static bool compare_with_value(const FindCompiler *compiler, Traversal *traversal,
                               const Syntax *node, const Comparison *comparison, bool mirrored) {
    const Syntax *literal = &node->items[!mirrored];
    const char *name = mirrored ? comparison->mirrored : comparison->predicate;
    FindAttribute attribute;
    Value value;
    TRY(read_attribute(compiler, traversal, &node->items[mirrored], &attribute));
    TRY(syntax_to_value(compiler->arena, literal, &value) &&
        adapt_literal(compiler, &attribute, &value));
    if (!comparison->mirrored &&
        (value.type != VALUE_LIST || (comparison->upper && value.length != 2))) {
        return statement_fail(compiler->statement, literal, "%s needs %s", node->name,
                              comparison->upper ? "two bounds, such as [1, 9]" : "a list");
    }
    if (value.type == VALUE_NULL && !attribute.reserved && strstr("== !=", node->name)) {
        return find_add_step(compiler, traversal, node, node->name[0] == '=' ? "hasNot" : "has",
                             (Operand[]){find_name_operand(node, attribute.name)}, 1);
    }
    Predicate *predicate;
    TRY(predicate =
            make_predicate(compiler, node, name, comparison->upper ? value.items[0] : value));
    if (comparison->upper) {
        const Predicate *upper;
        TRY(upper = make_predicate(compiler, node, comparison->upper, value.items[1]));
        predicate = predicate_connect(compiler->arena, CONNECTIVE_AND, predicate, upper);
    }
    return add_test(compiler, traversal, &attribute, predicate);
}

/* Compares two attributes of one element, as as("it").where(P("it")).by(left).by(right). */
static bool compare_attributes(const FindCompiler *compiler, Traversal *traversal,
                               const Syntax *node, const Comparison *comparison) {
    Operand label = find_name_operand(node, "it");
    Operand test = {.syntax = node};
    Operand *sides;
    TRY(ALLOCATE(compiler->arena, sides, 2));
    for (size_t i = 0; i < 2; i++) {
        FindAttribute attribute;
        TRY(read_attribute(compiler, traversal, &node->items[i], &attribute));
        TRY(find_open_child(compiler, node, &sides[i]) &&
            find_add_attribute_steps(compiler, sides[i].traversal, &attribute));
    }
    TRY(test.predicate = make_predicate(compiler, node, comparison->predicate, label.value));
    TRY(find_add_step(compiler, traversal, node, "as", &label, 1) &&
        find_add_step(compiler, traversal, node, "where", &test, 1));
    Step *where = traversal->steps.items[traversal->steps.count - 1];
    return step_modulate(compiler->arena, where, node, "by", (Operands){&sides[0], 1, 1}) &&
           step_modulate(compiler->arena, where, node, "by", (Operands){&sides[1], 1, 1});
}

static bool add_comparison(const FindCompiler *compiler, Traversal *traversal, const Syntax *node) {
    const Comparison *comparison = COMPARISONS;
    while (strcmp(comparison->symbol, node->name) != 0) {
        comparison++;
    }
    bool left = is_attribute(&node->items[0]);
    bool right = is_attribute(&node->items[1]);
    if (!left && !(right && comparison->mirrored)) {
        return statement_fail(compiler->statement, node->items, "expected a property before %s",
                              node->name);
    }
    return left && right && comparison->mirrored
               ? compare_attributes(compiler, traversal, node, comparison)
               : compare_with_value(compiler, traversal, node, comparison, !left);
}

static bool add_filter(const FindCompiler *compiler, Traversal *traversal, const Syntax *node) {
    if (is_attribute(node)) {
        FindAttribute attribute;
        return read_attribute(compiler, traversal, node, &attribute) &&
               add_test(compiler, traversal, &attribute,
                        make_predicate(compiler, node, "eq", value_of_bool(true)));
    }
    if (node->kind == SYNTAX_SCHEMA) {
        const char *schema;
        return check_schema(compiler, node, &schema) &&
               add_schema_filter(compiler, traversal, node, schema);
    }
    if (node->kind != SYNTAX_OPERATOR) {
        return statement_fail(compiler->statement, node,
                              "expected a condition, such as @user or age > 30");
    }
    bool all = strcmp(node->name, "&&") == 0;
    bool chained = all && node->count <= LONGEST_CHAIN;
    if (!all && strcmp(node->name, "||") != 0 && strcmp(node->name, "!") != 0) {
        return add_comparison(compiler, traversal, node);
    }
    Operand *children;
    TRY(ALLOCATE(compiler->arena, children, node->count));
    for (size_t i = 0; i < node->count; i++) {
        TRY(chained || find_open_child(compiler, node, &children[i]));
        TRY(add_filter(compiler, chained ? traversal : children[i].traversal, &node->items[i]));
    }
    return chained || find_add_step(compiler, traversal, node,
                                    all               ? "and"
                                    : node->count > 1 ? "or"
                                                      : "not",
                                    children, node->count);
}

static const char *required_schema(const Syntax *node) {
    const char *schema =
        node->kind == SYNTAX_SCHEMA && strcmp(node->name, "*") != 0 ? node->name : NULL;
    bool narrows = node->kind == SYNTAX_OPERATOR && strcmp(node->name, "||") != 0 &&
                   strcmp(node->name, "!") != 0;
    for (size_t i = 0; narrows && !schema && i < node->count; i++) {
        schema = required_schema(&node->items[i]);
    }
    return schema;
}

bool find_add_source(FindCompiler *compiler, const Syntax *call) {
    Traversal *traversal = compiler->query.traversal;
    TRY(statement_arity(compiler->statement, call, 0, 1) &&
        find_add_step(compiler, traversal, call, compiler->kind == KIND_VERTEX ? "V" : "E", NULL,
                      0));
    const Syntax *filter = call->items;
    if (call->count && (filter->kind != SYNTAX_SET || filter->count > 1)) {
        return statement_fail(compiler->statement, filter,
                              "expected one filter in braces, such as {@user && age > 30}");
    }
    if (call->count == 0 || filter->count == 0) {
        return true;
    }
    compiler->schema = required_schema(filter->items);
    return add_filter(compiler, traversal, filter->items);
}
