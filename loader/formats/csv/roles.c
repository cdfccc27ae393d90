#include "loader/formats/csv/roles.h"

#include "loader/formats/csv/plain.h"

static const char *const FLAG_NAMES[ID_ROLES] = {"--id", "--from", "--to"};

/* The column that a role would go to. */
typedef struct RoleClaim {
    Heading *heading;
    Text space; /* If a flag gave one. */
    bool by_flag;
} RoleClaim;

static const char *flag_for(const Source *source, Role role) {
    const FileOptions *options = &source->options;
    return role == ROLE_ID     ? options->id_column
           : role == ROLE_FROM ? options->from_column
                               : options->to_column;
}

size_t roles_place(const Source *source, Role role) {
    return flag_place(flag_for(source, role));
}

bool roles_are_named(const Source *source) {
    for (Role role = 0; role < ID_ROLES; role++) {
        if (flag_for(source, role) && !roles_place(source, role)) {
            return true;
        }
    }
    return false;
}

/* Of two columns with one name, the second is the one that is not `taken`. */
static Heading *find_free(const Header *header, Text name, const Heading *taken) {
    Heading *first = header_named(header, name, 0);
    Heading *second = first && first == taken
                          ? header_named(header, name, (size_t)(first - header->headings) + 1)
                          : NULL;
    return second ? second : first;
}

static RoleClaim claim_by_flag(const Header *header, const char *flag, const Heading *taken) {
    const char *colon = strrchr(flag, ':');
    size_t place = flag_place(flag);
    RoleClaim claim = {find_free(header, text_of(flag), taken)};
    if (!claim.heading && colon) {
        claim = (RoleClaim){find_free(header, (Text){flag, (size_t)(colon - flag)}, taken),
                            text_of(colon + 1)};
    }
    if (!claim.heading && place && place <= header->count) {
        claim.heading = &header->headings[place - 1];
    }
    claim.by_flag = claim.heading;
    return claim;
}

static void claim_stated(const Source *source, const Header *header, RoleClaim *claims) {
    for (Role role = 0; role < ID_ROLES; role++) {
        const char *flag = flag_for(source, role);
        const Heading *taken = role == ROLE_TO ? claims[ROLE_FROM].heading : NULL;
        RoleClaim claim = flag ? claim_by_flag(header, flag, taken) : (RoleClaim){0};
        claims[role] = claim.by_flag ? claim : (RoleClaim){header_role(header, role)};
    }
}

static bool has_ends(const RoleClaim *claims) {
    return claims[ROLE_FROM].heading && claims[ROLE_TO].heading;
}

static bool claim_usual(Arena *arena, const Source *source, Text head, Header *header,
                        RoleClaim *claims) {
    Heading *id = header->dialect->is_plain ? header_named(header, text_of("id"), 0) : NULL;
    if (source->options.holds == HOLDS_VERTICES) {
        claims[ROLE_FROM] = claims[ROLE_TO] = (RoleClaim){0};
    } else if (!has_ends(claims) && header->text.length) {
        PlainColumns columns = {claims[ROLE_ID].heading ? claims[ROLE_ID].heading : id,
                                claims[ROLE_FROM].heading, claims[ROLE_TO].heading,
                                claims[ROLE_ID].heading};
        TRY(plain_find_ends(arena, source, head, header, &columns));
        claims[ROLE_FROM].heading = columns.from;
        claims[ROLE_TO].heading = columns.to;
    }
    /* A flag that was meant for the vertices of an earlier file says nothing about edges. */
    if (has_ends(claims) && claims[ROLE_ID].space.length) {
        claims[ROLE_ID] = (RoleClaim){header_role(header, ROLE_ID)};
    }
    claims[ROLE_ID].heading = claims[ROLE_ID].heading ? claims[ROLE_ID].heading : id;
    return true;
}

static void grant(Header *header, RoleClaim claim, Role role) {
    Heading *heading = claim.heading;
    HEADER_EACH(former, header) {
        if (former->role == role && former != heading && claim.by_flag) {
            Text key = former->key.length ? former->key : former->written;
            *former = (Heading){former->written, key, ROLE_PROPERTY, key};
        }
    }
    bool keeps_value = role == ROLE_ID && (heading->role == ROLE_ID || claim.space.length);
    heading->role = role;
    heading->key.length = keeps_value ? heading->key.length : 0;
    heading->space = claim.space.length ? claim.space : heading->space;
}

static bool doubt_flag(Arena *arena, Header *header, Role role, const char *flag) {
    Buffer columns = {arena};
    HEADER_EACH(each, header) {
        TRY((!columns.count || buffer_add_string(&columns, ", ")) &&
            buffer_add_text(&columns, each->written.length ? each->written : each->name));
    }
    columns.count = text_valid_length(buffer_text(&columns));
    return (header->doubt = arena_format(
                arena,
                "%s %s names no column of this file, which has %.*s; if it is meant for "
                "earlier files only, pass %s= before this one",
                FLAG_NAMES[role], flag, TEXT_ARGUMENTS(buffer_text(&columns)), FLAG_NAMES[role]));
}

static bool check_flags(Arena *arena, const Source *source, Header *header,
                        const RoleClaim *claims) {
    bool id_matches = claims[ROLE_ID].by_flag;
    for (Role role = 0; role < ID_ROLES && header->dialect->is_plain; role++) {
        const char *flag = flag_for(source, role);
        bool matters = header->kind == KIND_EDGE || (id_matches && source->options.expects_edges)
                           ? role != ROLE_ID
                           : !id_matches;
        if (flag && matters && !claims[role].by_flag) {
            return doubt_flag(arena, header, role, flag);
        }
    }
    if (has_ends(claims) && claims[ROLE_FROM].heading == claims[ROLE_TO].heading) {
        header->doubt = "--from and --to name the same column";
    }
    return true;
}

static void ignore_columns(const Source *source, Header *header) {
    for (IgnoredColumn *each = source->options.ignored; each && each->name.length; each++) {
        Heading *heading = header_named(header, each->name, 0);
        if (heading) {
            *heading = (Heading){heading->written, heading->name, ROLE_IGNORED};
            each->is_found = true;
        }
    }
}

bool roles_assign(Arena *arena, const Source *source, Text head, Header *header, bool *has_ids) {
    RoleClaim claims[ID_ROLES] = {0};
    ignore_columns(source, header);
    claim_stated(source, header, claims);
    TRY(claim_usual(arena, source, head, header, claims));
    header->kind = has_ends(claims) ? KIND_EDGE : KIND_VERTEX;
    for (Role role = 0; role < ID_ROLES; role++) {
        if (claims[role].heading && (has_ends(claims) || role == ROLE_ID)) {
            grant(header, claims[role], role);
        }
    }
    *has_ids =
        has_ends(claims) || claims[ROLE_ID].heading || !header->dialect->is_plain || header->doubt;
    if (*has_ids && !header->doubt && !has_ends(claims) && source->options.holds == HOLDS_EDGES) {
        header->doubt =
            "no two columns are named like the ends of edges; name them with --from and --to";
    }
    return check_flags(arena, source, header, claims);
}

bool roles_assume_ends(Arena *arena, Header *header) {
    header->kind = KIND_EDGE;
    bool has_index =
        header->text.length && header->count > 2 && !header->headings[0].written.length;
    Heading *ends = header->headings + has_index;
    grant(header, (RoleClaim){&ends[0]}, ROLE_FROM);
    grant(header, (RoleClaim){&ends[1]}, ROLE_TO);
    return plain_notify_ends(arena, header, &ends[0], &ends[1]);
}

bool roles_assume_id(Arena *arena, Header *header) {
    grant(header, (RoleClaim){header->headings}, ROLE_ID);
    return (header->notice = arena_format(arena, "the rows are vertices with their ids in \"%.*s\"",
                                          TEXT_ARGUMENTS(header->headings->name)));
}
