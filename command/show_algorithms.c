/* show().algo(): the algorithms, or the parameters of one. */
#include "command/statement.h"

static bool list_algorithms(const Statement *statement) {
    static const char *const COLUMNS[] = {"name", "parameters", "columns", "description"};
    Values cells = {0};
    const Algorithm *each;
    for (size_t i = 0; (each = algorithm_at(&statement->session->instance->plugins, i)); i++) {
        Values names = {0};
        const Parameter *tables[PARAMETER_TABLES];
        algorithm_parameters(each, tables);
        for (size_t k = 0; tables[k] != COMMON_PARAMETERS; k++) {
            for (const Parameter *parameter = tables[k]; parameter->name; parameter++) {
                TRY(VECTOR_PUSH(statement->arena, &names, value_of_string(parameter->name)));
            }
        }
        Value row[] = {value_of_string(each->name),
                       value_of_items(VALUE_LIST, names.items, names.count),
                       value_of_string(each->columns), value_of_string(each->summary)};
        TRY(statement_add_row(statement, &cells, row, LENGTH(row)));
    }
    return statement_print(statement, COLUMNS, LENGTH(COLUMNS), &cells);
}

static bool list_parameters(const Statement *statement, const Algorithm *algorithm) {
    static const char *const COLUMNS[] = {"parameter", "alias",   "takes",
                                          "required",  "default", "description"};
    const Parameter *tables[PARAMETER_TABLES];
    Values cells = {0};
    algorithm_parameters(algorithm, tables);
    for (size_t i = 0; tables[i]; i++) {
        for (const Parameter *parameter = tables[i]; parameter->name; parameter++) {
            const char *takes;
            TRY(takes = parameter_describe(statement->arena, parameter));
            Value row[] = {value_of_string(parameter->name),
                           statement_text(parameter->alias),
                           value_of_string(takes),
                           value_of_bool(parameter->required),
                           statement_text(parameter->fallback),
                           value_of_string(parameter->help)};
            TRY(statement_add_row(statement, &cells, row, LENGTH(row)));
        }
    }
    return statement_print(statement, COLUMNS, LENGTH(COLUMNS), &cells);
}

static bool check_show_algorithms(Statement *statement) {
    const Syntax *call = &statement->links[1];
    const Algorithm *algorithm;
    return statement_takes(statement, 0, 1) &&
           (call->count == 0 || statement_algorithm(statement, call->items, &algorithm));
}

static bool show_algorithms(Statement *statement) {
    const Syntax *call = &statement->links[1];
    const Algorithm *algorithm;
    TRY(statement_takes(statement, 0, 1));
    return call->count == 0 ? list_algorithms(statement)
                            : statement_algorithm(statement, call->items, &algorithm) &&
                                  list_parameters(statement, algorithm);
}

const StatementKind SHOW_ALGORITHM_STATEMENTS[] = {
    {"show", "algo", NULL, check_show_algorithms, show_algorithms},
    {NULL},
};
