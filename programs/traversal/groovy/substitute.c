#include "programs/traversal/groovy/substitute.h"

#include "programs/traversal/groovy/chain.h"
#include "programs/traversal/groovy/idioms.h"

bool chain_may_write(const Syntax *node) {
    bool writes = link_is_step(node, STEP_WRITES);
    for (size_t i = 0; !writes && i < node->count; i++) {
        writes = chain_may_write(&node->items[i]);
    }
    return writes;
}

/* A traversal runs anew whenever its variable is used, while in Groovy it would go on where it
 * stopped. So after a use that would show the difference, next() or a write, the variable may not
 * be used again. */
static bool note_traversal(Substitution *substitution, const Syntax *chain, const Syntax *meaning) {
    const char *name = chain->items->name;
    if (variables_find(substitution->variables, name)->is_spent ||
        names_find(&substitution->spent, name) >= 0) {
        return syntax_fail(arena_context(substitution->arena), chain, ERROR_INVALID,
                           "the traversal in \"%s\" has run already; to keep its results, end it "
                           "with next() or toList() where it is assigned",
                           name);
    }
    bool advances = chain->count > 1 && link_calls(&chain->items[1], "next tryNext");
    return (!advances && !chain_may_write(meaning)) ||
           names_add(substitution->arena, &substitution->spent, name);
}

static bool substitute_head(Substitution *substitution, Syntax *chain) {
    Arena *arena = substitution->arena;
    const Syntax *head = chain->items;
    const Variable *variable = head->kind == SYNTAX_WORD && head->value.type == VALUE_ABSENT
                                   ? variables_find(substitution->variables, head->name)
                                   : NULL;
    if (!variable) {
        return true;
    }
    Syntax meaning;
    TRY(variable_read(variable, arena, head, &meaning) &&
        VECTOR_PUSH(arena, &substitution->used, head->name));
    TRY(!chain_is_traversal(&meaning) || note_traversal(substitution, chain, &meaning));
    if (chain->count == 1) {
        *chain = meaning;
        return true;
    }
    Chain joined = {arena, head};
    TRY(meaning.kind == SYNTAX_CHAIN ? chain_add_links(&joined, meaning.items, meaning.count)
                                     : chain_add_links(&joined, &meaning, 1));
    TRY(chain_add_links(&joined, head + 1, chain->count - 1));
    *chain = chain_syntax(&joined);
    return true;
}

/* Refuses "${name}" where the name is a variable, since Groovy would interpolate it and
 * gremlin-language would not. */
static bool check_string(const Substitution *substitution, const Syntax *string) {
    Lexer lexer = {substitution->arena, string->passage, string->offset};
    Token token;
    if (string->value.length < 2 || !memmem(string->value.text, string->value.length, "${", 2) ||
        string->offset >= string->passage->text.length ||
        string->passage->text.data[string->offset] != '"') {
        return true;
    }
    TRY(lexer_next(&lexer, &token));
    for (size_t at = 0; at < token.text.length; at += token.text.data[at] == '\\' ? 2 : 1) {
        if (!text_starts_with(text_from(token.text, at), text_of("${"))) {
            continue;
        }
        Text word = {token.text.data + at + 2};
        while (lexer_is_name_byte(word.data[word.length])) {
            word.length++;
        }
        const char *name;
        TRY(name = arena_copy(substitution->arena, word));
        TRY(!variables_find(substitution->variables, name) ||
            syntax_fail(arena_context(substitution->arena), string, ERROR_UNSUPPORTED,
                        "only println puts variables into a string; write 'text' + %s, or single "
                        "quotes for the text itself",
                        name));
    }
    return true;
}

bool substitute(Substitution *substitution, Syntax *node) {
    if (node->kind == SYNTAX_LITERAL) {
        return node->value.type != VALUE_STRING || check_string(substitution, node);
    }
    /* The words in clauses such as `as` and `return` are UQL's own. So is the word in algo(degree),
     * unless it is a variable that holds a string. */
    if (node->kind == SYNTAX_CLAUSE && strcmp(node->name, "limit") != 0) {
        return true;
    }
    for (size_t i = 0; i < node->count; i++) {
        Syntax item = node->items[i];
        TRY(substitute(substitution, &item));
        if (!syntax_calls(node, "algo") || item.value.type == VALUE_STRING) {
            ((Syntax *)node->items)[i] = item;
        }
    }
    return node->kind != SYNTAX_CHAIN ||
           (substitute_head(substitution, node) &&
            (node->kind != SYNTAX_CHAIN || idioms_rewrite_chain(substitution->arena, node)));
}
