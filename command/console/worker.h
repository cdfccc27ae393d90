/* The `shoal run` that does a console's work: a process of its own, under mpirun if it is to have
 * ranks. What it prints is passed on to stdout. Everything here is local. */
#pragma once

#include "base/vector.h"

#include <sys/types.h>

/* Begin with the context, and the rest zero. */
typedef struct ConsoleWorker {
    Context *context;
    pid_t process; /* 0 unless it is running. */
    bool started;  /* It has been ready for a statement. */
    bool busy;
    int input;
    int output;
    int errors; /* Its stderr, where only mpirun writes once it has started. */
} ConsoleWorker;

/* Runs a command line, which ends with NULL, and waits until it is ready. If it ends instead, it
 * will have said why, and `process` is 0. */
MUST_CHECK bool worker_start(ConsoleWorker *worker, const Names *words);

/* Runs one statement, which Ctrl-C cancels. If the worker ends meanwhile, `process` is 0. */
MUST_CHECK bool worker_run(ConsoleWorker *worker, Text statement, bool *succeeded);

/* Ends the worker, if it is running, and waits for it to exit. */
void worker_stop(ConsoleWorker *worker);
