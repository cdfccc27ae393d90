/* Archives and binary files that Shoal does not read, so that it can say what they are. */
#include "loader/input/codec.h"

static const struct {
    const char *name;
    Text bytes;
    size_t offset;
} SIGNATURES[] = {
    {"a zip archive or a workbook", BYTES("PK\x03\x04")},
    {"a tar archive", BYTES("ustar\0"), 257},
    {"a tar archive", BYTES("ustar  \0"), 257},
    {"a 7-Zip archive", BYTES("7z\xBC\xAF\x27\x1C")},
    {"a RAR archive", BYTES("Rar!\x1A\x07")},
    {"compressed with xz", BYTES("\xFD\x37zXZ")},
    {"compressed with lzma", BYTES("\x5D\0\0")},
    {"compressed with lzip", BYTES("LZIP\x01")},
    {"compressed with LZO", BYTES("\x89LZO")},
    {"compressed with compress (.Z)", BYTES("\x1F\x9D")},
    {"in LZ4's legacy format", BYTES("\x02\x21\x4C\x18")},
    {"in the format of lz4-java", BYTES("LZ4Block")},
    {"in Snappy's framing format, which is not Hadoop's", BYTES("\xFF\x06\0\0sNaPpY")},
    {"in the format of snappy-java, which is not Hadoop's", BYTES("\x82SNAPPY")},
    {"a Hadoop SequenceFile", BYTES("SEQ\x06")},
    {"an encrypted Parquet file", BYTES("PARE\x15")},
    {"an Avro file", BYTES("Obj\x01")},
    {"an Excel workbook", BYTES("\xD0\xCF\x11\xE0")},
    {"an SQLite database", BYTES("SQLite format 3\0")},
    {"an HDF5 file", BYTES("\x89HDF")},
    {"a MATLAB file", BYTES("MATLAB 5.0 MAT-file")},
    {"a NumPy array", BYTES("\x93NUMPY")},
    {"a Python pickle", BYTES("\x80\x02")},
    {"a Python pickle", BYTES("\x80\x03")},
    {"a Python pickle", BYTES("\x80\x04")},
    {"a Python pickle", BYTES("\x80\x05")},
    {"a graph-tool file", BYTES("\xE2\x9B\xBE gt")},
};

const char *binary_format_name(Text start) {
    for (size_t i = 0; i < LENGTH(SIGNATURES); i++) {
        Text there = text_from(start, SMALLER(SIGNATURES[i].offset, start.length));
        if (text_starts_with(there, SIGNATURES[i].bytes)) {
            return SIGNATURES[i].name;
        }
    }
    return NULL;
}
