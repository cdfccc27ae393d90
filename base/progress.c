#include "base/progress.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 20,
    BAR_SPEEDUP = 10,       /* A bar appears this many times sooner than a line. */
    LONGEST_GAP_WAITS = 30, /* The gap between lines grows up to this multiple of the first wait. */
};

static double first_wait(const Context *context) {
    double seconds = (double)context->chunk_sizes.progress_milliseconds / 1000;
    return context->process->draws_bar ? seconds / BAR_SPEEDUP : seconds;
}

void progress_begin(Context *context, const char *activity, ProgressUnit unit, uint64_t total) {
    Progress *progress = &context->progress;
    progress->activity = activity;
    progress->unit = unit;
    progress->total = total;
    progress->noun = NULL;
    progress->done = progress->done_elsewhere = 0;
    progress->first_superstep = context->meter.supersteps;
    progress->stage_began = clock_seconds();
}

void progress_begin_with_rate(Context *context, const char *activity, uint64_t total,
                              uint64_t things, const char *noun) {
    progress_begin(context, activity, PROGRESS_SHARE, total);
    context->progress.things = things;
    context->progress.noun = noun;
}

void progress_end(Context *context) {
    progress_expect_supersteps(context, 0);
}

void progress_restart(Context *context) {
    Progress *progress = &context->progress;
    progress_end(context);
    progress->began = progress->stage_began;
    progress->next_shown = progress->began + first_wait(context);
}

static uint64_t amount_done(const Context *context) {
    const Progress *progress = &context->progress;
    return progress->unit == PROGRESS_SUPERSTEPS
               ? context->meter.supersteps - progress->first_superstep
               : progress->done + (progress->unit == PROGRESS_BYTES ? progress->done_elsewhere : 0);
}

static double fraction_done(const Context *context) {
    uint64_t total = context->progress.total;
    return total ? fmin(1, (double)amount_done(context) / (double)total) : 0;
}

static void add_figure(char *text, const char *format, double figure) {
    size_t length = strlen(text);
    length += (size_t)snprintf(text + length, PROGRESS_TEXT_SIZE - length, "%s",
                               strchr(text, ':') ? ", " : ": ");
    snprintf(text + length, PROGRESS_TEXT_SIZE - length, format, figure);
}

static void add_rate(char *text, bool of_bytes, double rate) {
    if (of_bytes) {
        add_figure(text, rate < 10 ? "%.1f MB/s" : "%.0f MB/s", rate);
    } else {
        add_figure(text, rate < 10 ? "%.2g a second" : "%.0f a second", rate);
    }
}

static void add_rate_of_things(char *text, const char *noun, double rate) {
    bool millions = rate >= 1e6;
    add_figure(text,
               millions    ? "%.1f million"
               : rate < 10 ? "%.2g"
                           : "%.0f",
               millions ? rate / 1e6 : rate);
    size_t length = strlen(text);
    snprintf(text + length, PROGRESS_TEXT_SIZE - length, " %s a second", noun);
}

void progress_describe(const Context *context, char text[PROGRESS_TEXT_SIZE]) {
    const Progress *progress = &context->progress;
    bool of_bytes = progress->unit == PROGRESS_BYTES;
    double done = (double)amount_done(context) / (of_bytes ? 1e6 : 1);
    double fraction = fraction_done(context);
    double seconds = clock_seconds() - progress->stage_began;
    snprintf(text, PROGRESS_TEXT_SIZE, "%s", progress->activity);
    if (progress->total) {
        add_figure(text, "%.0f%%", floor(100 * fraction));
    }
    if (done > 0 && progress->unit != PROGRESS_SHARE) {
        add_figure(text, of_bytes ? "%.0f MB" : "superstep %.0f", done);
        add_rate(text, of_bytes, done / seconds);
    } else if (fraction > 0 && progress->noun) {
        add_rate_of_things(text, progress->noun, fraction * (double)progress->things / seconds);
    }

    bool has_estimate = fraction > 0 && fraction < 1;
    double shown = has_estimate ? ceil(seconds * (1 - fraction) / fraction) : floor(seconds);
    if (shown < 120) {
        add_figure(text, has_estimate ? "%.0f s left" : "%.0f s so far", shown);
    } else {
        add_figure(text, has_estimate ? "%.0f min left" : "%.0f min so far", shown / 60);
    }
}

/* The line is cut to the terminal's width, since one that wrapped could not be drawn over. */
static void draw_bar(Context *context, const char *text) {
    char line[PROGRESS_TEXT_SIZE + BAR_WIDTH + 4];
    int filled = (int)(BAR_WIDTH * fraction_done(context));
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    snprintf(line, sizeof line, "[%-*.*s] %s", BAR_WIDTH, filled, "####################", text);
    fprintf(stderr, ERASE_LINE "%.*s", (size.ws_col ? size.ws_col : 80) - 1,
            context->progress.total ? line : text);
    context->progress.bar_is_up = true;
}

void progress_show(Context *context) {
    Progress *progress = &context->progress;
    double now = clock_seconds();
    if (context->rank != 0 || context->quiet || now < progress->next_shown) {
        return;
    }
    char text[PROGRESS_TEXT_SIZE];
    progress_describe(context, text);
    if (context->messages.take_progress) {
        context->messages.take_progress(context->messages.closure, text);
        return;
    }
    if (context->process->draws_bar) {
        draw_bar(context, text);
        return;
    }
    notify(context, "%s", text);
    double wait = first_wait(context);
    progress->next_shown =
        now + fmin(fmax(wait, (now - progress->began) / 2), LONGEST_GAP_WAITS * wait);
}

void progress_hide(Context *context) {
    Progress *progress = &context->progress;
    if (progress->bar_is_up) {
        fputs(ERASE_LINE, stderr);
        progress->bar_is_up = false;
    }
    if (context->process->draws_bar) {
        progress->next_shown = clock_seconds() + first_wait(context);
    }
}
