#include "loader/formats/csv/dialect.h"

#include "loader/formats/csv/heading.h"

static const Dialect NEPTUNE = {{"~id", "~from", "~to", "~label"}, .has_sets = true};

static const Dialect NEO4J = {.untyped_is_text = true,
                              .float_is_double = true,
                              .has_composite_ids = true,
                              .has_header_files = true};

static const Dialect APOC = {{"_id", "_start", "_end", "_labels"},
                             .has_both_kinds = true,
                             .has_java_values = true,
                             .has_colon_labels = true};

static const Dialect UQL = {{"_id", "_from", "_to"}};

static const Dialect PLAIN = {.is_plain = true};

const Dialect *dialect_plain(void) {
    return &PLAIN;
}

static Role marked_role(const Dialect *dialect, Text name) {
    Role role = 0;
    while (role < ROLE_PROPERTY &&
           !(dialect->marks[role] && text_is_any_case(name, dialect->marks[role]))) {
        role++;
    }
    return role;
}

Role dialect_role(const Dialect *dialect, Text name) {
    bool is_label = text_is_any_case(name, NEPTUNE.marks[ROLE_LABEL]) ||
                    (dialect->has_both_kinds && text_is_any_case(name, "_type"));
    return is_label ? ROLE_LABEL : marked_role(dialect, name);
}

static bool has_all(unsigned roles, Role one, Role other) {
    return roles >> one & roles >> other & 1;
}

const Dialect *dialect_of(const DelimitedRow *row) {
    const unsigned id_roles = (1U << ID_ROLES) - 1;
    unsigned neptune = 0;
    unsigned neo4j = 0;
    unsigned apoc = 0;
    unsigned uql = 0;
    VECTOR_EACH(cell, &row->cells) {
        Role role;
        Text name = heading_name(text_trim(cell->text), &role);
        neo4j |= 1U << role;
        neptune |= 1U << marked_role(&NEPTUNE, name);
        apoc |= 1U << marked_role(&APOC, name);
        uql |= 1U << (role == ROLE_PROPERTY ? marked_role(&UQL, name) : ROLE_PROPERTY);
    }
    bool is_apoc = has_all(apoc, ROLE_ID, ROLE_LABEL) ||
                   (has_all(apoc, ROLE_FROM, ROLE_TO) && !(neo4j >> ROLE_FROM & 1));
    return neptune & id_roles ? &NEPTUNE
           : is_apoc          ? &APOC
           : uql & id_roles   ? &UQL
           : neo4j & id_roles ? &NEO4J
                              : &PLAIN;
}
