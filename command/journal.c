#include "command/journal.h"

#include "base/cluster.h"
#include "base/file.h"
#include "base/protobuf.h"
#include "store/version.h"

#include <inttypes.h>

enum {
    MOST_OUTPUT_BYTES = 8 << 20
};

struct Journal {
    Arena *arena;
    Session *session;
    Saved__Journal saved; /* Ranks other than 0 keep only its `command` and `statement`. */
    uint64_t skipped;
    Buffer output;         /* The results through the last write. */
    Transcript transcript; /* The results since the last write. */
    Buffer variables;      /* As the last write left them. */
    uint64_t failures;

    Arena *statement;
    Names pins_before; /* The pins that existed when the current statement began. */
};

/* Hashes all statements. The hash is 0 if a script is stdin, which cannot be read ahead. */
static bool hash_scripts(Script *const *scripts, size_t count, uint64_t *hash) {
    for (size_t i = 0; i < count; i++) {
        if (script_is_interactive(scripts[i])) {
            *hash = 0;
            return true;
        }
        Passage passage;
        do {
            TRY(script_preview(scripts[i], &passage));
            *hash = passage.text.length ? hash_combine(*hash, hash_text(passage.text)) : *hash;
        } while (passage.text.length);
        TRY(script_rewind(scripts[i]));
    }
    return true;
}

static bool read_version(const Database *database, Arena *arena, uint64_t *version) {
    const Manifest *current = database_peek(database, arena);
    return current && version_fingerprint(arena, current, version);
}

/* Lists the pins, which identify the named projections: each creation of one makes a new pin. */
static bool list_pins(const Database *database, Arena *arena, Names *pins) {
    const char *folder;
    const char **paths;
    size_t count = 0;
    *pins = (Names){0};
    TRY(folder = database_path(database, arena, "pins"));
    TRY(!path_exists(folder) || folder_list(arena, folder, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        TRY(VECTOR_PUSH(arena, pins, strrchr(paths[i], '/') + 1));
    }
    return true;
}

typedef struct DatabaseState {
    uint64_t version;
    Names pins;
} DatabaseState;

/* Why a checkpoint can never be resumed; NULL if it may. */
static const char *find_defect(const CheckpointHeader *header, const DatabaseState *state) {
    const Saved__Journal *saved = header->journal;
    if (!saved) {
        return "it is of another release of the program";
    }
    bool needs_version = saved->done || header->graph == saved->version;
    if (needs_version && saved->version != state->version) {
        return "it is of another version of the graph";
    }
    for (size_t i = 0; i < saved->n_pins; i++) {
        if (names_find(&state->pins, saved->pins[i]) < 0) {
            return "a projection that its script created has been dropped or replaced";
        }
    }
    if (saved->done && !saved->command) {
        return "its script wrote to the database, and came from stdin";
    }
    return saved->output_is_cut ? "its script printed too much before its last write" : NULL;
}

static bool is_own(const Journal *journal, const CheckpointHeader *header) {
    return header->journal && header->journal->command == journal->saved.command;
}

static bool discard_unusable(const Journal *journal, Arena *arena, FoundCheckpoints *usable) {
    const Database *database = journal->session->instance->database;
    FoundCheckpoints all = {0};
    DatabaseState state;
    TRY(checkpoint_files_list(database, arena, &all) &&
        read_version(database, arena, &state.version) && list_pins(database, arena, &state.pins));
    VECTOR_EACH(found, &all) {
        const Saved__Journal *saved = found->header->journal;
        const char *defect = find_defect(found->header, &state);
        if (!defect && is_own(journal, found->header) && saved->output.len &&
            saved->style != journal->saved.style) {
            defect = "its script printed results in another format";
        }
        if (defect) {
            warn(arena_context(arena), "%s is not used, and is deleted: %s", found->path, defect);
            checkpoint_files_remove(found->path);
        }
        TRY(defect || VECTOR_PUSH(arena, usable, *found));
    }
    return true;
}

/* Adopts the journal that got furthest. With --keep-going, a command may have left several
 * checkpoints. */
static bool adopt_furthest(Journal *journal, const CheckpointFiles *checkpoints) {
    Saved__Journal *own = &journal->saved;
    const Saved__Journal *furthest = NULL;
    VECTOR_EACH(found, &checkpoints->found) {
        const Saved__Journal *saved = found->header->journal;
        if (is_own(journal, found->header) && saved->done > (furthest ? furthest->done : 0)) {
            furthest = saved;
        }
    }
    if (!furthest) {
        return true;
    }
    *own = *furthest;
    own->statement = 0;
    journal->skipped = own->done;
    journal->failures = own->failures;
    if (own->failures) {
        warn(arena_context(journal->arena),
             "%" PRIu64 " of the statements before the checkpoint failed, and will not run again",
             own->failures);
    }
    return variables_restore(&journal->session->variables, journal->statement,
                             (Text){(const char *)own->variables.data, own->variables.len}) &&
           results_repeat(journal->session->results,
                          (Text){(const char *)own->output.data, own->output.len});
}

static bool start(Journal *journal, CheckpointOptions options, Script *const *scripts,
                  size_t count) {
    Context *context = arena_context(journal->arena);
    const ResultOptions *results = &journal->session->options;
    Reducer command = {REDUCE_OR, .word = context->rank == 0 ? options.parameters : 0};
    TRY((context->rank != 0 || hash_scripts(scripts, count, &command.word)) &&
        cluster_reduce(context, &command, 1));
    journal->saved.command = command.word;
    journal->saved.style =
        hash_combine((uint64_t)results->most_rows, results->format << 1 | results->verbatim);
    results_transcribe(journal->session->results, &journal->transcript);

    FoundCheckpoints usable = {0};
    TRY(context->rank != 0 || !options.resumes ||
        discard_unusable(journal, journal->statement, &usable));
    return checkpoint_files_open(journal->arena, journal->session->instance->database, options,
                                 &usable, &journal->saved) &&
           adopt_furthest(journal, context->checkpoints);
}

Journal *journal_open(Arena *arena, Session *session, CheckpointOptions options,
                      Script *const *scripts, size_t count) {
    Journal *journal;
    if (!ALLOCATE(arena, journal, 1)) {
        return NULL;
    }
    *journal = (Journal){arena,
                         session,
                         SAVED__JOURNAL__INIT,
                         .output = {arena},
                         .variables = {arena},
                         .transcript = {{arena}, MOST_OUTPUT_BYTES},
                         .statement = arena_child(arena)};
    return journal->statement && start(journal, options, scripts, count) ? journal : NULL;
}

bool journal_skips(Journal *journal, Text statement) {
    TRY(journal && journal->saved.statement < journal->skipped);
    journal->saved.statement++;
    notify(arena_context(journal->arena), "took effect before the checkpoint: %.*s",
           TEXT_ARGUMENTS(statement));
    return true;
}

static bool note_beginning(Journal *journal) {
    const Database *database = journal->session->instance->database;
    arena_clear(journal->statement);
    return (journal->saved.done ||
            read_version(database, journal->statement, &journal->saved.version)) &&
           list_pins(database, journal->statement, &journal->pins_before);
}

bool journal_begin_statement(Journal *journal) {
    if (!journal) {
        return true;
    }
    Context *context = arena_context(journal->arena);
    return (context->rank != 0 || note_beginning(journal)) && cluster_agree(context);
}

/* Keeps the pins that have come during the statement, and forgets those that have gone. */
static bool note_pins(Journal *journal) {
    Saved__Journal *saved = &journal->saved;
    Names before = journal->pins_before;
    Names after;
    char **former = saved->pins;
    size_t count = saved->n_pins;
    TRY(list_pins(journal->session->instance->database, journal->statement, &after));
    saved->pins = NULL;
    saved->n_pins = 0;
    for (size_t i = 0; i < count; i++) {
        bool has_gone = names_find(&before, former[i]) >= 0 && names_find(&after, former[i]) < 0;
        TRY(has_gone || MESSAGE_PUSH(journal->arena, saved, pins, former[i]));
    }
    VECTOR_EACH(pin, &after) {
        char *copy;
        TRY(names_find(&before, *pin) >= 0 || ((copy = arena_copy(journal->arena, text_of(*pin))) &&
                                               MESSAGE_PUSH(journal->arena, saved, pins, copy)));
    }
    return true;
}

static bool note_end(Journal *journal) {
    Saved__Journal *saved = &journal->saved;
    const Meter *meter = &arena_context(journal->arena)->meter;
    if (!meter->wrote) {
        return true;
    }
    if (meter->version_made) {
        bool follows = !saved->done || saved->version == meter->version_replaced;
        saved->version = follows ? meter->version_made : 0;
    }
    saved->done = saved->statement;
    saved->failures = journal->failures;
    saved->output_is_cut = journal->transcript.is_cut;
    TRY(buffer_add_text(&journal->output, buffer_text(&journal->transcript.text)));
    saved->output = (ProtobufCBinaryData){journal->output.count, (uint8_t *)journal->output.items};
    journal->transcript.room -= journal->transcript.text.count;
    journal->transcript.text.count = 0;

    journal->variables.count = 0;
    TRY(variables_save(&journal->session->variables, &journal->variables));
    saved->variables =
        (ProtobufCBinaryData){journal->variables.count, (uint8_t *)journal->variables.items};
    return note_pins(journal);
}

bool journal_end_statement(Journal *journal, bool succeeded) {
    if (!journal) {
        return true;
    }
    Context *context = arena_context(journal->arena);
    journal->saved.statement++;
    journal->failures += !succeeded;
    return (context->rank != 0 || note_end(journal)) && cluster_agree(context);
}

bool journal_has_failures(const Journal *journal) {
    return journal && journal->skipped && journal->saved.failures;
}

/* It uses a context of its own, since failing to delete a file must not fail the command. */
void journal_close(const Journal *journal, bool is_finished) {
    if (!journal || arena_context(journal->arena)->rank != 0) {
        return;
    }
    Process process;
    Context *apart = process_init(&process);
    apart->muted = true;
    Arena *arena = arena_open(apart);
    FoundCheckpoints usable = {0};
    if (arena && discard_unusable(journal, arena, &usable) && is_finished) {
        VECTOR_EACH(found, &usable) {
            if (journal->saved.command && is_own(journal, found->header)) {
                checkpoint_files_remove(found->path);
            }
        }
    }
    arena_close(arena);
}
