#include "command/console/worker.h"

#include "base/cancellation.h"
#include "base/file.h"
#include "command/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READ_BYTES = 1 << 16,
    TAIL_BYTES = 1 << 10,
    WAIT_MILLISECONDS = 100,
    EXIT_NOT_FOUND = 127,
};

/* A signal that comes before its statement has begun is lost, so it is sent again and again. */
#define RESEND_SECONDS 0.25

/* The state of reading the worker's output for one statement. */
typedef struct WorkerResponse {
    bool marked; /* MARK_READY has come, and the next byte is the outcome. */
    bool succeeded;
    bool cancelled;
    double next_signal;

    /* mpirun may hold minutes of rows, so of what follows a Ctrl-C only the end is shown. */
    char tail[TAIL_BYTES];
    size_t tail_length;
    bool skipped;
} WorkerResponse;

/* The worker gets a process group of its own, since mpirun would end the job on the terminal's
 * SIGINT. */
static _Noreturn void become_worker(const Names *words, int input, int output, int errors) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    execvp(words->items[0], (char *const *)words->items);
    fprintf(stderr, "cannot run %s: %m\n", words->items[0]);
    _exit(EXIT_NOT_FOUND);
}

/* The worker's stdout is a pseudo-terminal as wide as the console's, so that it keeps its progress
 * bar out of the results. */
static bool spawn(ConsoleWorker *worker, const Names *words) {
    struct winsize size = {0};
    struct termios raw = {0};
    int input[2];
    int errors[2];
    int output;
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    cfmakeraw(&raw);
    pid_t process = -1;
    if (pipe(input) != 0 || pipe(errors) != 0 ||
        openpty(&worker->output, &output, NULL, &raw, &size) != 0 || (process = fork()) < 0) {
        return fail_system(worker->context, "run", words->items[0]);
    }
    if (process == 0) {
        become_worker(words, input[0], output, errors[1]);
    }
    close(input[0]);
    close(output);
    close(errors[1]);
    *worker =
        (ConsoleWorker){worker->context, process, .input = input[1], worker->output, errors[0]};
    return true;
}

/* At the end of the input, `*descriptor` is closed and becomes -1. */
static Text read_some(int *descriptor, char *bytes) {
    ssize_t size = TEMP_FAILURE_RETRY(read(*descriptor, bytes, READ_BYTES));
    if (size <= 0) {
        close(*descriptor);
        *descriptor = -1;
    }
    return (Text){bytes, (size_t)LARGER(size, 0)};
}

static bool show(const ConsoleWorker *worker, Text text) {
    return file_write(&(File){worker->context, "stdout", STDOUT_FILENO}, text);
}

static void keep_tail(WorkerResponse *response, Text text) {
    size_t fresh = SMALLER(text.length, TAIL_BYTES);
    size_t kept = SMALLER(response->tail_length, TAIL_BYTES - fresh);
    response->skipped |= kept + fresh < response->tail_length + text.length;
    memmove(response->tail, response->tail + response->tail_length - kept, kept);
    memcpy(response->tail + kept, text.data + text.length - fresh, fresh);
    response->tail_length = kept + fresh;
}

static bool show_tail(const ConsoleWorker *worker, const WorkerResponse *response) {
    Text tail = {response->tail, response->tail_length};
    if (!response->skipped) {
        return show(worker, tail);
    }
    const char *cut = memchr(tail.data, '\n', tail.length);
    return show(worker, text_of("\n(some output was skipped)\n")) &&
           (!cut || show(worker, text_from(tail, (size_t)(cut + 1 - tail.data))));
}

static bool take_output(ConsoleWorker *worker, WorkerResponse *response, Text text) {
    if (!response->marked) {
        const char *mark = memchr(text.data, MARK_READY, text.length);
        size_t length = mark ? (size_t)(mark - text.data) : text.length;
        if (response->cancelled) {
            keep_tail(response, (Text){text.data, length});
        } else {
            TRY(show(worker, (Text){text.data, length}));
        }
        response->marked = mark;
        text = text_from(text, length + response->marked);
    }
    if (text.length) {
        response->succeeded = text.data[0] == MARK_SUCCEEDED;
        worker->busy = false;
        worker->started = true;
    }
    return true;
}

/* Shows the worker's stderr without mpirun's notes on forwarded signals, which no flag silences
 * without silencing its errors too. */
static bool take_errors(const ConsoleWorker *worker, Text text) {
    static const char FORWARDING_NOTE[] = ": Forwarding signal ";
    while (text.length) {
        const char *end = memchr(text.data, '\n', text.length);
        Text line = {text.data, end ? (size_t)(end + 1 - text.data) : text.length};
        TRY(memmem(line.data, line.length, FORWARDING_NOTE, strlen(FORWARDING_NOTE)) ||
            show(worker, line));
        text = text_from(text, line.length);
    }
    return true;
}

static bool is_connected(const ConsoleWorker *worker) {
    return worker->output >= 0 || worker->errors >= 0;
}

static bool relay(ConsoleWorker *worker, WorkerResponse *response) {
    char bytes[READ_BYTES];
    struct pollfd sources[] = {{worker->errors, POLLIN}, {worker->output, POLLIN}};
    if (poll(sources, LENGTH(sources), WAIT_MILLISECONDS) <= 0) {
        return true;
    }
    return (!sources[0].revents || take_errors(worker, read_some(&worker->errors, bytes))) &&
           (!sources[1].revents ||
            take_output(worker, response, read_some(&worker->output, bytes)));
}

/* Passes on a Ctrl-C, and fails if the console itself is to end. */
static bool forward_signals(const ConsoleWorker *worker, WorkerResponse *response) {
    Context *context = worker->context;
    if (!cancellation_poll(context)) {
        context_recover(context);
        TRY(cancellation_process_goes_on(context));
        cancellation_begin(context);
        response->cancelled = true;
    }
    if (response->cancelled && clock_seconds() >= response->next_signal) {
        kill(worker->process, worker->started ? SIGUSR1 : SIGTERM);
        response->next_signal = clock_seconds() + RESEND_SECONDS;
    }
    return true;
}

static int reap(ConsoleWorker *worker) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(worker->process, &status, 0));
    worker->process = 0;
    return status;
}

static bool await_response(ConsoleWorker *worker, bool *succeeded) {
    WorkerResponse response = {0};
    while (worker->busy && is_connected(worker)) {
        TRY(forward_signals(worker, &response) && relay(worker, &response));
    }
    TRY(show_tail(worker, &response));
    *succeeded = response.succeeded && !response.cancelled;
    if (worker->busy) {
        close(worker->input);
        int status = reap(worker);
        if (WIFSIGNALED(status)) {
            warn(worker->context, "`shoal run` ended by a signal: %s", strsignal(WTERMSIG(status)));
        }
    }
    return true;
}

bool worker_start(ConsoleWorker *worker, const Names *words) {
    bool succeeded;
    cancellation_begin(worker->context);
    TRY(spawn(worker, words));
    worker->busy = true;
    return await_response(worker, &succeeded);
}

/* A worker that cannot be written to has ended, which its output then shows. */
bool worker_run(ConsoleWorker *worker, Text statement, bool *succeeded) {
    const File input = {worker->context, "the statement", worker->input};
    cancellation_begin(worker->context);
    worker->busy = true;
    if (!file_write(&input, statement) || !file_write(&input, text_of(";"))) {
        context_recover(worker->context);
    }
    return await_response(worker, succeeded);
}

void worker_stop(ConsoleWorker *worker) {
    if (!worker->process) {
        return;
    }
    if (worker->busy) {
        kill(worker->process, SIGTERM);
    }
    close(worker->input);
    while (is_connected(worker)) {
        (void)relay(worker,
                    &(WorkerResponse){0}); /* Even if stdout fails, the worker needs a reader. */
    }
    reap(worker);
}
