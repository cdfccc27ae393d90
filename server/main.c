/* shoal-server, which `shoal` starts for the commands that need OpenSSL and libwebsockets. */
#include "command/program.h"
#include "server/commands.h"

int main(int count, char **words) {
    Command serve = SERVE_COMMAND;
    Command password = PASSWORD_COMMAND;
    serve.run = serve_run;
    password.run = password_run;
    if (count > 1 && strcmp(words[1], serve.name) == 0) {
        serve_block_signals();
    }
    return program_run((const Command *const[]){&serve, &password, NULL}, words + (count > 0),
                       NULL);
}
