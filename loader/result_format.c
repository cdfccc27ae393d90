#include "loader/result_format.h"

#include "loader/arrow/files.h"

#include <strings.h>

bool result_format_is_arrow(ResultFormat format, shoal_arrow_format *arrow) {
    *arrow = (shoal_arrow_format)(format - RESULTS_PARQUET);
    return format >= RESULTS_PARQUET;
}

bool result_format_named(const char *name, ResultFormat *format) {
    static const char *const names[] = {[RESULTS_TABLE] = "table",
                                        [RESULTS_CSV] = "csv",
                                        [RESULTS_JSONL] = "jsonl",
                                        [RESULTS_GRAPHSON] = "graphson"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        if (strcasecmp(name, names[i]) == 0) {
            *format = (ResultFormat)i;
            return true;
        }
    }
    shoal_arrow_format arrow;
    TRY(arrow_format_named(name, &arrow));
    *format = (ResultFormat)(RESULTS_PARQUET + arrow);
    return true;
}

ResultFormat result_format_of_path(const char *path, ResultFormat usual) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    ResultFormat format;
    shoal_arrow_format arrow;
    if (path && arrow_format_of_name(path, &arrow)) {
        return (ResultFormat)(RESULTS_PARQUET + arrow);
    }
    if (dot && (strcasecmp(dot, ".json") == 0 || strcasecmp(dot, ".ndjson") == 0)) {
        return RESULTS_JSONL;
    }
    return dot && result_format_named(dot + 1, &format) ? format : usual;
}

bool result_format_check_path(Context *context, ResultFormat format, const char *path) {
    static const struct {
        const char *ending;
        const char *advice;
    } MISLEADING[] = {
        {".graphml", "for a part of the graph, create a projection and use shoal export --project"},
        {".gz", "they are not compressed"},
        {".zst", "they are not compressed"},
        {".bz2", "they are not compressed"},
        {".xz", "they are not compressed"},
        {".zip", "they are not compressed"},
        {".tsv", "write a .csv or a .jsonl"},
        {".xlsx", "a spreadsheet opens a .csv"},
    };
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < LENGTH(MISLEADING); i++) {
        if (strcasecmp(dot, MISLEADING[i].ending) == 0) {
            return fail(context, ERROR_INVALID,
                        "results cannot be written as %s, which %s asks for; %s", dot, path,
                        MISLEADING[i].advice);
        }
    }
    shoal_arrow_format arrow;
    if (result_format_is_arrow(format, &arrow)) {
        return context->rank != 0 || arrow_files_get(context, path);
    }
    return !arrow_format_of_name(path, &arrow) ||
           fail(context, ERROR_INVALID,
                "%s would hold text, which its name denies; leave out --format or rename it", path);
}
