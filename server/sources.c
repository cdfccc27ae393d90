#include "server/sources.h"

typedef struct SourceSearch {
    Arena *arena;
    const ServerSettings *settings;
    const Request *request;
    SourceChoice *choice;
} SourceSearch;

static Text unalias(const Request *request, Text name) {
    const Syntax *items = request->aliases.items;
    for (size_t i = 0; i < request->aliases.count; i += 2) {
        if (text_equal(value_text(items[i].value), name)) {
            return value_text(items[i + 1].value);
        }
    }
    return name;
}

static bool refuse_unknown(const SourceSearch *search, Text name) {
    Buffer names = {search->arena};
    VECTOR_EACH(database, &search->settings->databases) {
        TRY(buffer_format(&names, names.count ? ", %s" : "%s", database->name));
    }
    return fail(arena_context(search->arena), ERROR_INVALID,
                "there is no traversal source \"%.*s\"; the server has %.*s", TEXT_ARGUMENTS(name),
                TEXT_ARGUMENTS(buffer_text(&names)));
}

static bool choose(const SourceSearch *search, int database) {
    const ServedDatabase *all = search->settings->databases.items;
    int *chosen = &search->choice->database;
    TRY(*chosen < 0 || *chosen == database ||
        fail(arena_context(search->arena), ERROR_INVALID,
             "a request or a session can use one database, and not both %s and %s",
             all[*chosen].name, all[database].name));
    *chosen = database;
    return true;
}

static bool note_name(const SourceSearch *search, Text name) {
    Text meant = unalias(search->request, name);
    int database = server_settings_find(search->settings, meant);
    if (database < 0) {
        return text_equal(meant, name) || refuse_unknown(search, meant);
    }
    const char *kept;
    return choose(search, database) &&
           (text_is(name, "g") || ((kept = arena_copy(search->arena, name)) &&
                                   names_add(search->arena, &search->choice->names, kept)));
}

/* A source is a word that begins a chain or is assigned. Whatever cannot be read is left for the
 * parser to report. */
static bool scan_script(const SourceSearch *search) {
    Lexer lexer = {search->arena, &(Passage){search->request->script, NULL, 1, 1}};
    Token before = {0};
    Token word = {0};
    for (Token after; lexer_next(&lexer, &after); before = word, word = after) {
        bool may_be_source =
            word.kind == TOKEN_NAME && !text_is(before.text, ".") && !text_is(before.text, "@") &&
            (text_is(after.text, ".") || (text_is(before.text, "=") && !text_is(after.text, "(")));
        TRY(!may_be_source || note_name(search, word.text));
        if (after.kind == TOKEN_END) {
            return true;
        }
    }
    context_recover(arena_context(search->arena));
    return true;
}

bool source_choose(Arena *arena, const ServerSettings *settings, const Request *request,
                   int settled, SourceChoice *choice) {
    SourceSearch search = {arena, settings, request, choice};
    Text usual = text_of("g");
    *choice = (SourceChoice){settled};
    TRY(request->operation == OPERATION_BYTECODE || scan_script(&search));
    bool is_aliased = !text_equal(unalias(request, usual), usual);
    bool needs_usual = request->operation == OPERATION_BYTECODE || choice->database < 0;
    TRY(!(needs_usual || (is_aliased && !choice->names.count)) || note_name(&search, usual));
    return choice->database >= 0 || refuse_unknown(&search, usual);
}
