/* `shoal password` */
#include "base/file.h"
#include "server/commands.h"
#include "server/credentials.h"

#include <stdio.h>
#include <termios.h>
#include <unistd.h>

/* A byte at a time, so that nothing past the line is taken. */
static bool read_line(Buffer *line) {
    const File input = {arena_context(line->arena), "stdin", STDIN_FILENO};
    for (;;) {
        char byte;
        size_t size;
        TRY(file_read_some(&input, &byte, 1, &size));
        if (size == 0 || byte == '\n') {
            line->count -= text_ends_with(buffer_text(line), text_of("\r"));
            return line->count || fail(input.context, ERROR_INVALID, "the password is empty");
        }
        TRY((byte && line->count < LONGEST_PASSWORD) ||
            fail(input.context, ERROR_INVALID, "a password is a text of at most %d bytes",
                 LONGEST_PASSWORD));
        TRY(buffer_add_byte(line, byte));
    }
}

static bool ask(const char *prompt, const struct termios *usual, Buffer *answer) {
    struct termios hidden = *usual;
    hidden.c_lflag = (hidden.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden);
    fputs(prompt, stderr);
    bool read = read_line(answer);
    tcsetattr(STDIN_FILENO, TCSANOW, usual);
    return read;
}

static bool read_password(Buffer *password) {
    struct termios terminal;
    if (tcgetattr(STDIN_FILENO, &terminal) != 0) {
        return read_line(password);
    }
    Buffer again = {password->arena};
    return ask("Password: ", &terminal, password) && ask("Again: ", &terminal, &again) &&
           (text_equal(buffer_text(password), buffer_text(&again)) ||
            fail(arena_context(again.arena), ERROR_INVALID, "the two passwords differ"));
}

bool password_run(Invocation *invocation) {
    Context *context = arena_context(invocation->arena);
    const char *path = arguments_value(&invocation->arguments, "--credentials");
    Names users = {0};
    VECTOR_EACH(argument, &invocation->arguments) {
        TRY(argument->flag || VECTOR_PUSH(invocation->arena, &users, argument->value));
    }
    TRY((path && users.count == 1) ||
        fail(context, ERROR_SYNTAX,
             "give --credentials FILE and one user; the password is read from stdin"));
    TRY(context->ranks == 1 || fail(context, ERROR_SYNTAX, "run `shoal password` without mpirun"));
    Buffer password = {invocation->arena};
    return read_password(&password) &&
           credentials_set(invocation->arena, path, users.items[0], buffer_text(&password));
}
