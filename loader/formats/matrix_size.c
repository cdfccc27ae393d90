#include "loader/formats/matrix_size.h"

#include "base/number.h"
#include "loader/formats/edge_list.h"
#include "loader/lines.h"

static bool read_count(Text word, int64_t *count) {
    return integer_from_canonical(word, count) && *count >= 0;
}

bool matrix_size_read(Text line, MatrixSize *size) {
    Text words[3];
    return line_words(line, words, LENGTH(words)) == LENGTH(words) &&
           read_count(words[0], &size->rows) && read_count(words[1], &size->columns) &&
           read_count(words[2], &size->entries);
}

bool matrix_line_is_skipped(Text line) {
    line = text_trim(line);
    return !line.length || line.data[0] == '%' || line.data[0] == '#';
}

bool matrix_size_fits(MatrixSize size, Text entries, bool whole) {
    int64_t count = 0;
    while (entries.length) {
        Text line = lines_take(&entries);
        if (matrix_line_is_skipped(line) || (!entries.length && !whole)) {
            continue;
        }
        Text words[2];
        int64_t row;
        int64_t column;
        line_words(line, words, LENGTH(words));
        TRY(read_count(words[0], &row) && read_count(words[1], &column) && row <= size.rows &&
            column <= size.columns && ++count <= size.entries);
    }
    return whole ? count == size.entries : count > 0;
}
