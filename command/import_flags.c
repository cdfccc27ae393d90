/* The flags and files of `shoal import`. */
#include "command/import.h"

#include "base/spill.h"
#include "loader/formats/delimited.h"
#include "loader/formats/registry.h"

#include "loader/arrow/files.h"
#include "loader/output_guard.h"
#include "loader/rejects.h"
#include <ctype.h>

/* The place of the flag's value among `choices`, counted from 1; 0 if it has no value. */
static bool choose(Context *context, const char *flag, const char *value, const char *choices,
                   int *choice) {
    *choice = 0;
    for (const char *at = choices; value && *at;) {
        size_t length = strcspn(at, "|");
        ++*choice;
        if (text_is_any_case((Text){at, length}, value)) {
            return true;
        }
        at += length + (at[length] == '|');
    }
    return !value || fail(context, ERROR_SYNTAX, "%s must be %s, not \"%s\"", flag, choices, value);
}

static bool parse_end_label(Import *import, const char *flag, const char **label) {
    Context *context = arena_context(import->arena);
    *label = arguments_value(&import->invocation->arguments, flag);
    if (!*label) {
        return true;
    }
    Text name = text_of(*label);
    if (!name.length || name.length > LONGEST_NAME || text_valid_length(name) < name.length) {
        return fail(context, ERROR_SYNTAX, "%s takes 1 to %d bytes of UTF-8", flag, LONGEST_NAME);
    }
    if (import->load.dangling == DANGLING_FAIL || import->load.dangling == DANGLING_SKIP) {
        return fail(context, ERROR_SYNTAX, "%s creates vertices, which this --dangling forbids",
                    flag);
    }
    import->load.dangling = DANGLING_CREATE;
    return true;
}

/* Takes the next name off a list with commas between. It may be empty. */
static Text take_listed(const char **list) {
    Text name = {*list, strcspn(*list, ",")};
    *list += name.length + ((*list)[name.length] == ',');
    return text_trim(name);
}

static bool parse_edge_match(Import *import) {
    Context *context = arena_context(import->arena);
    LoadOptions *load = &import->load;
    const char *value = arguments_value(&import->invocation->arguments, "--match-edges");
    if (value && load->mode == LOAD_INSERT) {
        return fail(context, ERROR_SYNTAX, "--match-edges needs --incremental");
    }
    load->edge_match = !value                                     ? MATCH_UNAMBIGUOUS
                       : text_is_any_case(text_of(value), "ends") ? MATCH_ENDS
                       : text_is_any_case(text_of(value), "all")  ? MATCH_ALL
                                                                  : MATCH_KEYS;
    for (const char *at = value; load->edge_match == MATCH_KEYS && *at;) {
        const char *key;
        TRY(key = arena_copy(import->arena, take_listed(&at)));
        TRY(!*key || VECTOR_PUSH(import->arena, &load->match_keys, key));
    }
    return load->edge_match != MATCH_KEYS || load->match_keys.count ||
           fail(context, ERROR_SYNTAX,
                "--match-edges takes ends, all, or keys such as day,account");
}

static bool parse_modes(Import *import) {
    Context *context = arena_context(import->arena);
    const CommandArguments *arguments = &import->invocation->arguments;
    bool incremental = arguments_value(arguments, "--incremental");
    import->replaces = arguments_value(arguments, "--replace");
    import->is_dry = arguments_value(arguments, "--dry-run");
    if (incremental && import->replaces) {
        return fail(context, ERROR_SYNTAX, "pass --incremental or --replace, not both");
    }
    int64_t shards = 0;
    int dangling;
    TRY(arguments_number(context, arguments, "--shards", 1, MOST_SHARDS, &shards));
    TRY(choose(context, "--dangling", arguments_value(arguments, "--dangling"), "fail|skip|create",
               &dangling));
    import->rejects_path = arguments_value(arguments, "--rejects");
    import->database = (DatabaseOptions){.create = true, .shards = (uint32_t)shards};
    import->load = (LoadOptions){incremental ? LOAD_UPSERT : LOAD_INSERT, (Dangling)dangling,
                                 "pass --incremental to update it",
                                 "import its vertices too, or pass --dangling create",
                                 arguments_value(arguments, "--spill")};
    import->load.types = &import->types;
    TRY(parse_edge_match(import));
    TRY(parse_end_label(import, "--from-label", &import->load.source_label));
    TRY(parse_end_label(import, "--to-label", &import->load.target_label));
    return spill_check_folder(context, import->load.spill_folder);
}

static bool parse_separator(Context *context, const char **separator) {
    Text given = text_of(*separator);
    *separator = text_is_any_case(given, "tab") || text_is(given, "\\t") ? "\t"
                 : text_is_any_case(given, "space")                      ? " "
                                                                         : *separator;
    return (strlen(*separator) == 1 && !strpbrk(*separator, "\"\r\n0123456789")) ||
           fail(context, ERROR_SYNTAX,
                "--separator must be tab, space, or one character other than a quote or a digit, "
                "not \"%s\"",
                *separator);
}

/* Applies the flag if it is one that governs the files after it. An empty value resets the
 * option. */
static bool apply_file_flag(Context *context, const CommandArgument *argument, FileOptions *options,
                            bool *applied) {
    const Flag *flag = argument->flag;
    const char *value = *argument->value ? argument->value : NULL;
    int choice;
    *applied = true;
    if (strcmp(flag->name, "--undirected") == 0 || strcmp(flag->name, "--directed") == 0) {
        options->directedness =
            strcmp(flag->name, "--directed") == 0 ? STATED_DIRECTED : STATED_UNDIRECTED;
        return true;
    }
    if (strcmp(flag->name, "--decimal") == 0) {
        TRY(choose(context, flag->name, value, flag->value, &choice));
        options->locale.decimal_mark = choice == 1 ? '.' : choice == 2 ? ',' : 0;
        return true;
    }
    if (strcmp(flag->name, "--dates") == 0) {
        TRY(choose(context, flag->name, value, flag->value, &choice));
        options->locale.date_order = choice == 1   ? READING_DAY_FIRST
                                     : choice == 2 ? READING_MONTH_FIRST
                                                   : 0;
        return true;
    }
    if (strcmp(flag->name, "--header") == 0) {
        TRY(choose(context, flag->name, value, flag->value, &choice));
        options->header = (HeaderPresence)choice;
        return true;
    }
    if (strcmp(flag->name, "--holds") == 0) {
        TRY(choose(context, flag->name, value, flag->value, &choice));
        options->holds = (Holds)choice;
        return true;
    }
    if (strcmp(flag->name, "--comments") == 0) {
        TRY(choose(context, flag->name, value, flag->value, &choice));
        options->comments = (MarkedLines)choice;
        return true;
    }
    if (strcmp(flag->name, "--ids") == 0) {
        TRY(choose(context, flag->name, value, flag->value, &choice));
        options->ids = (IdSpelling)choice;
        return true;
    }
    if (strcmp(flag->name, "--escape") == 0) {
        options->escape = value;
        return !value ||
               (strlen(value) == 1 && ispunct((unsigned char)*value) && !strchr("\",;|", *value)) ||
               fail(context, ERROR_SYNTAX,
                    "--escape must be a mark such as \\, and no quote or separator, not \"%s\"",
                    value);
    }

    const struct {
        const char *flag;
        const char **option;
    } texts[] = {{"--format", &options->format},      {"--encoding", &options->encoding},
                 {"--label", &options->label},        {"--id", &options->id_column},
                 {"--from", &options->from_column},   {"--to", &options->to_column},
                 {"--separator", &options->separator}};
    *applied = false;
    for (size_t i = 0; i < LENGTH(texts); i++) {
        if (strcmp(flag->name, texts[i].flag) == 0) {
            *texts[i].option = value;
            *applied = true;
        }
    }
    if (*applied && value && text_valid_length(text_of(value)) < strlen(value)) {
        return fail(context, ERROR_SYNTAX, "the value of %s is not valid UTF-8", flag->name);
    }
    return !options->separator || parse_separator(context, &options->separator);
}

/* Drops columns that were given by position, such as --id column3, when the files change from
 * vertices to edges or back. Any table has a column3, so it would silently apply to those too. */
static void forget_places(const FileOptions *former, FileOptions *options) {
    bool has_new_id = options->id_column && options->id_column != former->id_column;
    bool has_new_ends = (options->from_column && options->from_column != former->from_column) ||
                        (options->to_column && options->to_column != former->to_column);
    if (has_new_ends && !has_new_id && flag_place(options->id_column)) {
        options->id_column = NULL;
    }
    if (has_new_id && !has_new_ends &&
        (flag_place(options->from_column) || flag_place(options->to_column))) {
        options->from_column = options->to_column = NULL;
    }
}

static const shoal_table *find_table(const Import *import, const char *name) {
    VECTOR_EACH(table, &import->tables) {
        if (strcmp(table->name, name) == 0) {
            return table;
        }
    }
    return NULL;
}

static bool add_sources(Import *import, const char *path, FileOptions options, bool deletes) {
    size_t known = import->sources.count;
    const shoal_table *table = find_table(import, path);
    TRY(table ? input_add_table(import->arena, path, table->stream, options, &import->sources)
              : input_find(import->arena, path, options, &import->sources));
    for (Source *source = import->sources.items + known;
         source < import->sources.items + import->sources.count; source++) {
        plugin_formats_choose(&import->formats, source);
        Sources *use = deletes || text_starts_with(text_of(source->name), text_of(DELETIONS_STEM))
                           ? &import->deleted
                           : &import->added;
        TRY(VECTOR_PUSH(import->arena, use, *source));
    }
    return !import->replaces || !import->deleted.count ||
           fail(arena_context(import->arena), ERROR_SYNTAX,
                "%s lists deletions, and --replace leaves nothing to delete from",
                import->deleted.items->path);
}

static bool parse_ignored(Arena *arena, const char *names, IgnoredColumn **columns) {
    VECTOR(IgnoredColumn) listed = {0};
    for (const char *at = names; *at;) {
        Text name = take_listed(&at);
        TRY(!name.length || VECTOR_PUSH(arena, &listed, (IgnoredColumn){name}));
    }
    TRY(VECTOR_PUSH(arena, &listed, (IgnoredColumn){0}));
    *columns = listed.items;
    return true;
}

static bool find_sources(Import *import) {
    Context *context = arena_context(import->arena);
    FileOptions options = {.types = &import->types};
    FileOptions former = {0};
    const char *unused = NULL;
    VECTOR_EACH(argument, &import->invocation->arguments) {
        if (argument->flag && strcmp(argument->flag->name, "--type") == 0) {
            TRY(key_types_add(import->arena, &import->types, argument->value));
        } else if (argument->flag && strcmp(argument->flag->name, "--ignore") == 0) {
            TRY(parse_ignored(import->arena, argument->value, &options.ignored));
            unused = argument->flag->name;
        } else if (argument->flag && strcmp(argument->flag->name, "--delete") != 0) {
            bool applied;
            TRY(apply_file_flag(context, argument, &options, &applied));
            unused = applied ? argument->flag->name : unused;
        } else {
            options.expects_edges = options.id_column == former.id_column &&
                                    (options.from_column != former.from_column ||
                                     options.to_column != former.to_column);
            forget_places(&former, &options);
            TRY(add_sources(import, argument->value, options, argument->flag));
            former = options;
            unused = NULL;
        }
    }
    if (!import->sources.count) {
        return fail(context, ERROR_SYNTAX, "name the files or folders to import");
    }
    return !unused || fail(context, ERROR_SYNTAX,
                           "%s applies to the files that follow it, and none does", unused);
}

/* Loads the plugins, wherever they are named, and checks the names of formats. */
static bool load_formats(Import *import) {
    PluginFormats *formats = &import->formats;
    const CommandArguments *arguments = &import->invocation->arguments;
    VECTOR_EACH(argument, arguments) {
        TRY(!argument->flag || strcmp(argument->flag->name, "--plugin") != 0 ||
            plugin_formats_load(import->arena, argument->value, formats));
    }
    VECTOR_EACH(argument, arguments) {
        TRY(!argument->flag || strcmp(argument->flag->name, "--format") != 0 || !*argument->value ||
            plugin_format_named(formats, argument->value) ||
            arrow_format_named(argument->value, &(shoal_arrow_format){0}) ||
            format_named(arena_context(import->arena), argument->value));
    }
    return true;
}

bool import_read_arguments(Import *import) {
    Context *context = arena_context(import->arena);
    TRY(parse_modes(import) && load_formats(import) && find_sources(import) &&
        plugin_formats_check_use(context, &import->formats, &import->sources));
    VECTOR_EACH(source, &import->sources) {
        TRY(source->is_in_memory || output_guard_add_input(context, source->path));
    }
    return !import->rejects_path ||
           (import->rejects = rejects_open(import->arena, import->rejects_path));
}
