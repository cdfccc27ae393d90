/* Gryo, TinkerPop's binary format, is Java's objects as Kryo writes them, with whatever classes the
 * database registered. It is recognised only to say what to do instead. */
#include "loader/format.h"

static int recognise(const Source *source, Text head) {
    static const char HEADER[16] = "gio";
    if (text_starts_with(head, (Text){HEADER, sizeof HEADER})) {
        return 100;
    }
    bool named = source_is_named(source, ".kryo") || source_is_named(source, ".gryo");
    return named ? 80 : 0;
}

static bool refuse(Arena *arena, LoadReport *report, const Source *source, Text head, bool whole,
                   Reader *reader) {
    (void)report;
    (void)head;
    (void)whole;
    (void)reader;
    return fail(arena_context(arena), ERROR_UNSUPPORTED,
                "%s: this is Gryo, which only Java can read; export the graph as GraphSON instead, "
                "with g.io(\"graph.json\").write().iterate() or, on Hadoop or Spark, with "
                "GraphSONOutputFormat as gremlin.hadoop.graphWriter",
                source->path);
}

const Format GRYO_FORMAT = {"gryo", recognise, refuse};
