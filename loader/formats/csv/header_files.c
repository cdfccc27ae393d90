#include "loader/formats/csv/header_files.h"

#include "loader/formats/csv/roles.h"

#include <ctype.h>

typedef struct HeaderFile {
    const Source *source;
    Text stem; /* The words of its name; see spell_words. */
    Text text;
    char separator;
} HeaderFile;

struct HeaderFiles {
    VECTOR(HeaderFile) files;
};

static Text folder_of(Text path) {
    const char *slash = memrchr(path.data, '/', path.length);
    return (Text){path.data, slash ? (size_t)(slash - path.data) : 0};
}

static int letter_class(char byte) {
    return isdigit((unsigned char)byte) ? 1 : isalpha((unsigned char)byte) || byte & 0x80 ? 2 : 0;
}

/* The words and numbers of a name but "header", in lower case and each with a space after it. */
static bool spell_words(Arena *arena, Text name, Text *words) {
    Buffer spelled = {arena};
    for (int before = 0; name.length || before;) {
        size_t skipped = text_starts_with(name, text_of(HEADER_WORD "s")) ? strlen(HEADER_WORD "s")
                         : text_starts_with(name, text_of(HEADER_WORD))   ? strlen(HEADER_WORD)
                                                                          : 0;
        int class = name.length && !skipped ? letter_class(name.data[0]) : 0;
        TRY(!before || class == before || buffer_add_byte(&spelled, ' '));
        TRY(!class || buffer_add_byte(&spelled, tolower((unsigned char)name.data[0])));
        name = text_from(name, skipped ? skipped : name.length > 0);
        before = class;
    }
    *words = spelled.count ? buffer_text(&spelled) : text_of("");
    return true;
}

static bool spell_stem(Arena *arena, const Source *source, Text *stem) {
    const char *point = strrchr(source->name, '.');
    size_t length = point ? (size_t)(point - source->name) : strlen(source->name);
    return spell_words(arena, (Text){source->name, length}, stem);
}

bool header_files_note(const Source *source, const Header *header) {
    EarlierFiles *earlier = source->earlier;
    Arena *arena = earlier->arena;
    if (!header->dialect->has_header_files && !source_may_be_header(source)) {
        return true;
    }
    HeaderFile file = {source, .separator = header->delimiters.separator};
    file.text = (Text){arena_copy(arena, header->text), header->text.length};
    TRY(earlier->headers || ALLOCATE_ZEROED(arena, earlier->headers, 1));
    return file.text.data && spell_stem(arena, source, &file.stem) &&
           VECTOR_PUSH(arena, &earlier->headers->files, file);
}

/* What a part's path says: movies-part1.csv and movies/part-1.csv go with movies_header.csv. */
typedef struct PartName {
    Text folder;
    Text stem;
    Text folder_stem;
} PartName;

/* Scores how well the part is named after the header file; 0 if it is not. A bare header.csv
 * matches the files in its folder. */
static size_t name_match(const HeaderFile *file, PartName part) {
    bool is_beside = text_equal(folder_of(text_of(file->source->path)), part.folder);
    bool is_named = file->stem.length ? text_starts_with(part.stem, file->stem) ||
                                            text_equal(part.folder_stem, file->stem)
                                      : is_beside;
    return is_named ? 2 * file->stem.length + is_beside : 0;
}

/* The last header file before the part is nearest. The subtraction wraps, so those after the part
 * are farther than any before it. */
static uint32_t distance(const HeaderFile *file, const Source *part) {
    return part->number - file->source->number;
}

static bool choose_file(Arena *arena, const Source *source, const HeaderFile **best,
                        bool *is_named) {
    PartName part = {folder_of(text_of(source->path))};
    size_t above = folder_of(part.folder).length;
    TRY(spell_stem(arena, source, &part.stem) &&
        spell_words(arena, text_from(part.folder, above), &part.folder_stem));
    size_t closest = 0;
    *best = source->earlier->headers->files.items;
    VECTOR_EACH(file, &source->earlier->headers->files) {
        size_t match = name_match(file, part);
        if (match > closest ||
            (match == closest && distance(file, source) < distance(*best, source))) {
            *best = file;
            closest = match;
        }
    }
    *is_named = closest > 1;
    return true;
}

/* Whether the row has the names of the header, as where a part has kept the header of its table. */
static bool repeats_names(const Header *header, const DelimitedRow *row) {
    size_t named = 0;
    TRY(row->cells.count >= header->count);
    HEADER_EACH(each, header) {
        Text cell = cell_text(row->cells.items[each - header->headings]);
        TRY(!each->name.length || text_equal(cell, each->name) || text_equal(cell, each->written));
        named += each->name.length > 0;
    }
    return named;
}

/* A file that may be a part, beside the header that it would take. */
typedef struct Candidate {
    const HeaderFile *file;
    bool is_named; /* It is named after that file. */
    bool is_later; /* It follows that file on the command line. */
    Header header; /* It ends with the candidate's first row. */
    DelimitedRow first;
    bool fits; /* That row is as wide as the header. */
} Candidate;

static bool open_candidate(Arena *arena, const Source *source, Text head, Candidate *candidate) {
    *candidate = (Candidate){0};
    TRY(choose_file(arena, source, &candidate->file, &candidate->is_named));
    const HeaderFile *file = candidate->file;
    Header *header = &candidate->header;
    DelimitedRow *row = &candidate->first;
    Text rest = head;
    *header = (Header){.delimiters = source_delimiters(source, file->separator), .line = 1};
    *row = (DelimitedRow){arena, .escape = header->delimiters.escape};
    TRY(row_take(row, &(Text){file->text.data, file->text.length}, file->separator) &&
        header_parse(row, header));
    do {
        TRY(row_take(row, &rest, file->separator));
    } while (rest.length && !row->problem && !row_width(row));
    header->end = head.length - rest.length;
    candidate->is_later = file->source->number < source->number;
    candidate->fits = row_width(row) <= header->count && row->cells.count >= header->count;

    bool has_ids;
    TRY(roles_assign(arena, source, head, header, &has_ids));
    return has_ids || header->count < 2 || roles_assume_ends(arena, header);
}

/* Whether the two have their ids, or their sources, in the same column. */
static bool agree(const Header *one, const Header *other) {
    Role role = one->kind == KIND_EDGE ? ROLE_FROM : ROLE_ID;
    const Heading *mine = header_role(one, role);
    const Heading *theirs = header_role(other, role);
    return one->kind == other->kind && mine && theirs &&
           mine - one->headings == theirs - other->headings;
}

/* Whether the file's first row is a header of its own. A record can have a cell such as ID, so if
 * the row fits the header file, that cell alone is not enough. */
static bool has_own_header(const Source *source, const Header *own, const Candidate *candidate) {
    bool is_sure = own->kind == KIND_EDGE || own->headings[0].role == ROLE_ID ||
                   source->options.header == HEADER_PRESENT || agree(own, &candidate->header);
    return !candidate->fits || (is_sure && !own->doubt);
}

bool header_files_apply(Arena *arena, const Source *source, Text head, Header *header) {
    Candidate candidate;
    if (!source->earlier->headers || (header->count && !header->dialect->is_plain)) {
        return true;
    }
    TRY(open_candidate(arena, source, head, &candidate));
    const char *path = candidate.file->source->path;
    bool has_own = header->text.length && has_own_header(source, header, &candidate);
    bool is_part = has_own
                       ? candidate.is_named && candidate.fits && agree(header, &candidate.header)
                       : candidate.is_named || candidate.fits ||
                             (candidate.is_later && candidate.first.cells.count > 1);
    if (!is_part) {
        return true;
    }
    bool skips_row = has_own || source->options.header == HEADER_PRESENT ||
                     repeats_names(&candidate.header, &candidate.first);
    bool may_have_own =
        !skips_row && !source->options.header && header->text.length && !header->doubt;
    *header = candidate.header;
    header->end = skips_row ? header->end : 0;
    if (may_have_own || !(candidate.is_named || candidate.is_later)) {
        return (header->doubt = arena_format(
                    arena,
                    may_have_own ? "this row may be a header, or the first record below the header "
                                   "in %s; pass --header yes or --header no"
                                 : "the file has no header; if %s is its header, name that first, "
                                   "and otherwise pass --format edges",
                    path));
    }
    return candidate.is_named ||
           (header->notice = arena_format(arena, "took the header from %s", path));
}
