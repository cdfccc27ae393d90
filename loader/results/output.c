/* Sends a result's text to stdout or the file, and copies it into the transcript. */
#include "base/cluster.h"
#include "base/file.h"
#include "loader/results/state.h"

#include <unistd.h>

void results_transcribe(Results *results, Transcript *transcript) {
    results->transcript = transcript;
}

static bool transcribe_own(Transcript *transcript, Text text) {
    transcript->is_cut |= transcript->text.count + text.length > transcript->room;
    return transcript->is_cut || buffer_add_text(&transcript->text, text);
}

static bool transcribe_all(Results *results, Text text) {
    Context *context = results->context;
    Transcript *transcript = results->transcript;
    size_t room = transcript->is_cut ? 0 : transcript->room - transcript->text.count;
    Reducer sizes[] = {{REDUCE_SUM, .word = text.length}, {REDUCE_MIN, .word = room}};
    TRY(cluster_reduce(context, sizes, LENGTH(sizes)));
    transcript->is_cut |= sizes[0].word > sizes[1].word;
    if (sizes[0].word == 0 || sizes[0].word > sizes[1].word) {
        return true;
    }
    Arena *scratch;
    Text *all;
    TRY((scratch = arena_child(results->statement)) && cluster_gather(scratch, text, &all));
    for (int rank = 0; context->rank == 0 && rank < context->ranks; rank++) {
        TRY(transcribe_own(transcript, all[rank]));
    }
    arena_close(scratch);
    return true;
}

bool results_flush_locally(Results *results) {
    if (results->options.path) {
        return true;
    }
    Text text = buffer_text(&results->ready);
    results->ready.count = 0;
    return file_write(&(File){results->context, "stdout", STDOUT_FILENO}, text) &&
           (!results->transcript || transcribe_own(results->transcript, text));
}

bool results_send_text(Results *results, Text text) {
    return (!results->transcript || transcribe_all(results, text)) &&
           atomic_file_append_later(results->atomic_file, text);
}

bool results_flush(Results *results) {
    if (!results->options.path) {
        return results_flush_locally(results);
    }
    TRY(results_send_text(results, buffer_text(&results->ready)));
    results->ready.count = 0;
    return atomic_file_write_pending(results->atomic_file);
}

bool results_repeat(Results *results, Text text) {
    results->printed |= text.length > 0;
    return (results->context->rank != 0 || buffer_add_text(&results->ready, text)) &&
           results_flush(results);
}
