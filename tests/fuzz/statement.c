/* A script is cut into statements, and each is checked as it is before a run: its variables are
 * substituted, its expressions worked out, and its traversals parsed and lowered. */
#include "tests/fuzz/fuzz.h"

#include "base/script.h"
#include "command/statement.h"

bool fuzz_target(Arena *arena, Text input) {
    Instance instance = {0};
    Session session = session_of(&instance, arena);
    Script *script;
    Passage passage;
    bool may_add_data = false;
    TRY(script = script_of_text(arena, input));
    do {
        TRY(script_next(script, arena, &passage));
        TRY(!passage.text.length ||
            statement_check(&session, arena, &passage, &session.variables, &may_add_data));
    } while (passage.text.length);
    return true;
}
