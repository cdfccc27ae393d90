#include "loader/writers/writer.h"

#include "loader/export/compression.h"

static const Writer *const WRITERS[] = {&GRAPHSON_WRITER,    &GRAPHML_WRITER, &NEPTUNE_CSV_WRITER,
                                        &EDGE_LIST_WRITER,   &PARQUET_WRITER, &ARROW_FILE_WRITER,
                                        &ARROW_STREAM_WRITER};

#define WRITER_NAMES "graphson, graphml, csv, edges, parquet, arrow or arrows"

static bool has_ending(const Writer *writer, Text path) {

    path.length -= strlen(compressor_ending(compressor_of(path)));
    for (const char *const *ending = writer->endings; *ending; ending++) {
        size_t length = SMALLER(path.length, strlen(*ending));
        if (text_is_any_case(text_from(path, path.length - length), *ending)) {
            return true;
        }
    }
    return false;
}

const Writer *writer_choose(Context *context, const char *name, const char *path,
                            const Writer *usual) {
    for (size_t i = 0; i < LENGTH(WRITERS); i++) {
        if (name ? text_is_any_case(text_of(name), WRITERS[i]->name)
                 : has_ending(WRITERS[i], path_without_slashes(path))) {
            return WRITERS[i];
        }
    }
    if (name) {
        fail(context, ERROR_SYNTAX, "--format must be " WRITER_NAMES ", not \"%s\"", name);
    } else if (!usual) {
        fail(context, ERROR_SYNTAX, "name the format with --format: " WRITER_NAMES);
    }
    return name ? NULL : usual;
}

bool writer_gives_ending(Text ending) {
    for (size_t i = 0; i < LENGTH(WRITERS); i++) {
        if (!WRITERS[i]->writes_cells && text_is(ending, WRITERS[i]->endings[0])) {
            return true;
        }
    }
    return false;
}
