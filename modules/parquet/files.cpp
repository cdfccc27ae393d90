/* shoal/arrow_files.h, by Apache Arrow's libarrow and libparquet. Shoal's threads share out the
 * work, so the libraries' own stay unused. */
#include "shoal/arrow_files.h"

#include "threads.h"

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/compression.h>
#include <cstdio>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_reader.h>

namespace {

using arrow::Result;
using arrow::Status;
using Batch = std::shared_ptr<arrow::RecordBatch>;
using Schema = std::shared_ptr<arrow::Schema>;
using NextBatch = std::function<Result<Batch>()>; /* Null at the end. */

constexpr int64_t BATCH_ROWS = 1 << 15;
constexpr int64_t BATCH_BYTES = 1 << 22;
constexpr int64_t BUFFER_BYTES = 1 << 18; /* Of each column, so that no row group is held whole. */
constexpr int64_t ROW_GROUP_ROWS = 1 << 18;
constexpr int64_t ROW_GROUP_BYTES = 1 << 25; /* Before encoding. A group waits in memory. */

/* Runs the work, and turns what it throws into a status. */
Status guard(const std::function<Status()> &work) {
    thread_enter_module();
    try {
        return work();
    } catch (const std::exception &exception) {
        return Status::Invalid(exception.what());
    }
}

bool attempt(shoal_problem *problem, const std::function<Status()> &work) {
    Status status = guard(work);
    if (!status.ok()) {
        std::snprintf(problem->text, sizeof problem->text, "%s", status.message().c_str());
    }
    return status.ok();
}

struct Batches : arrow::RecordBatchReader {
    Schema fields;
    NextBatch next;

    Batches(Schema schema, NextBatch source) : fields(std::move(schema)), next(std::move(source)) {
    }

    Schema schema() const override {
        return fields;
    }

    Status ReadNext(Batch *batch) override {
        return guard([&] { return next().Value(batch); });
    }
};

struct InputFile {
    std::shared_ptr<arrow::io::ReadableFile> bytes;
    Schema schema;
    int64_t groups = 1;

    virtual ~InputFile() = default;
    virtual Status open() = 0;
    virtual Result<int64_t> count_rows(int group) = 0;
    virtual Result<std::shared_ptr<Batches>> read(int group) = 0;
};

class ParquetFile : public InputFile {
    using Reader = std::shared_ptr<parquet::arrow::FileReader>;

    std::shared_ptr<parquet::FileMetaData> metadata;

    /* Text with few distinct values stays a dictionary, which spares copying each of them. */
    bool suits_dictionary(const parquet::RowGroupMetaData &group, int column) {
        const parquet::schema::Node *root = metadata->schema()->GetColumnRoot(column);
        auto chunk = group.ColumnChunk(column);
        int field = metadata->schema()->group_node()->FieldIndex(*root);
        return field >= 0 && arrow::is_string(schema->field(field)->type()->id()) &&
               chunk->has_dictionary_page() &&
               chunk->total_uncompressed_size() < 2 * group.num_rows();
    }

    /* With a group, the reader is tuned to it. */
    Result<Reader> open_reader(arrow::TimeUnit::type int96_unit,
                               const parquet::RowGroupMetaData *group = nullptr) {
        parquet::ReaderProperties pages;
        pages.enable_buffered_stream();
        pages.set_buffer_size(BUFFER_BYTES);
        pages.set_page_checksum_verification(true);

        parquet::ArrowReaderProperties arrays(false);
        arrays.set_pre_buffer(false);
        arrays.set_batch_size(BATCH_ROWS);
        arrays.set_arrow_extensions_enabled(true); /* They tell a UUID from other bytes. */
        arrays.set_coerce_int96_timestamp_unit(int96_unit);
        if (group) {
            int64_t row_bytes = group->total_byte_size() / std::max<int64_t>(group->num_rows(), 1);
            arrays.set_batch_size(
                std::clamp<int64_t>(BATCH_BYTES / std::max<int64_t>(row_bytes, 1), 1, BATCH_ROWS));
            for (int column = 0; column < metadata->num_columns(); column++) {
                arrays.set_read_dictionary(column, suits_dictionary(*group, column));
            }
        }

        parquet::arrow::FileReaderBuilder builder;
        ARROW_RETURN_NOT_OK(builder.Open(bytes, pages, metadata));
        return builder.properties(arrays)->Build();
    }

    static bool fits_nanoseconds(const arrow::ArrayData &seconds) {
        if (seconds.type->id() == arrow::Type::TIMESTAMP) {
            const int64_t *values = seconds.GetValues<int64_t>(1);
            for (int64_t i = 0; i < seconds.length; i++) {
                if (seconds.IsValid(i) && std::abs(values[i]) >= INT64_MAX / 1'000'000'000) {
                    return false;
                }
            }
        }
        return std::ranges::all_of(seconds.child_data,
                                   [](const auto &child) { return fits_nanoseconds(*child); });
    }

    /* INT96 has nanoseconds in any year. Arrow has them from 1678 to 2261, and wraps round outside.
     * So a group with other years, such as Spark's 9999-12-31, is read in microseconds. */
    Result<arrow::TimeUnit::type> choose_int96_unit(int group) {
        std::vector<int> columns;
        for (int column = 0; column < metadata->num_columns(); column++) {
            if (metadata->schema()->Column(column)->physical_type() == parquet::Type::INT96) {
                columns.push_back(column);
            }
        }
        if (columns.empty()) {
            return arrow::TimeUnit::NANO;
        }
        ARROW_ASSIGN_OR_RAISE(Reader reader, open_reader(arrow::TimeUnit::SECOND));
        ARROW_ASSIGN_OR_RAISE(auto batches, reader->GetRecordBatchReader({group}, columns));
        for (Result<Batch> batch : *batches) {
            ARROW_RETURN_NOT_OK(batch);
            for (const auto &column : (*batch)->column_data()) {
                if (!fits_nanoseconds(*column)) {
                    return arrow::TimeUnit::MICRO;
                }
            }
        }
        return arrow::TimeUnit::NANO;
    }

    /* The library's errors do not say which column is damaged, so this reads each alone. */
    Status blame_column(int group, const Status &status) {
        for (int column = 0; column < metadata->num_columns(); column++) {
            Status alone = guard([&] {
                ARROW_ASSIGN_OR_RAISE(Reader reader, open_reader(arrow::TimeUnit::NANO));
                ARROW_ASSIGN_OR_RAISE(auto batches,
                                      reader->GetRecordBatchReader({group}, {column}));
                for (Result<Batch> batch : *batches) {
                    ARROW_RETURN_NOT_OK(batch);
                }
                return Status::OK();
            });
            if (!alone.ok()) {
                return alone.WithMessage("column \"",
                                         metadata->schema()->GetColumnRoot(column)->name(),
                                         "\" is damaged: ", alone.message());
            }
        }
        return status;
    }

  public:
    Status open() override {
        ARROW_ASSIGN_OR_RAISE(Reader reader, open_reader(arrow::TimeUnit::NANO));
        metadata = reader->parquet_reader()->metadata();
        groups = metadata->num_row_groups();
        return reader->GetSchema(&schema);
    }

    Result<int64_t> count_rows(int group) override {
        return metadata->RowGroup(group)->num_rows();
    }

    Result<std::shared_ptr<Batches>> read(int group) override {
        auto unit = choose_int96_unit(group);
        if (!unit.ok()) {
            return blame_column(group, unit.status());
        }
        ARROW_ASSIGN_OR_RAISE(Reader reader, open_reader(*unit, metadata->RowGroup(group).get()));
        ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::RecordBatchReader> batches,
                              reader->GetRecordBatchReader({group}));
        ARROW_ASSIGN_OR_RAISE(int64_t rows, count_rows(group));
        auto next = [this, group, reader, batches, rows]() mutable -> Result<Batch> {
            Batch batch;
            Status status = guard([&] { return batches->ReadNext(&batch); });
            if (!status.ok()) {
                return blame_column(group, status);
            }
            if (!batch && rows != 0) {
                return Status::Invalid("a row group does not have the rows that the footer says");
            }
            if (batch) {
                ARROW_RETURN_NOT_OK(batch->Validate());
                rows -= batch->num_rows();
            }
            return batch;
        };
        return std::make_shared<Batches>(batches->schema(), next);
    }
};

arrow::ipc::IpcReadOptions ipc_options() {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
    return options;
}

/* The arrays of an IPC file are its bytes, so their offsets are checked before anyone follows one.
 */
Result<Batch> validated(Result<Batch> batch) {
    for (int i = 0; batch.ok() && *batch && i < (*batch)->num_columns(); i++) {
        Status status = (*batch)->column(i)->length() == (*batch)->num_rows()
                            ? (*batch)->column(i)->ValidateFull()
                            : Status::Invalid("its length is not that of its batch");
        if (!status.ok()) {
            return status.WithMessage("column \"", (*batch)->column_name(i),
                                      "\" is damaged: ", status.message());
        }
    }
    return batch;
}

class ArrowFile : public InputFile {
    using Reader = std::shared_ptr<arrow::ipc::RecordBatchFileReader>;

    Reader first_column;
    std::mutex lock;
    std::vector<Reader> idle; /* A reader serves one thread at a time, and is slow to open. */

    Result<Batch> read_batch(int group) {
        std::unique_lock held(lock);
        if (idle.empty()) {
            ARROW_ASSIGN_OR_RAISE(idle.emplace_back(),
                                  arrow::ipc::RecordBatchFileReader::Open(bytes, ipc_options()));
        }
        Reader reader = std::move(idle.back());
        idle.pop_back();
        held.unlock();
        Result<Batch> batch = validated(reader->ReadRecordBatch(group));
        held.lock();
        idle.push_back(reader);
        return batch;
    }

  public:
    Status open() override {
        auto options = ipc_options();
        ARROW_ASSIGN_OR_RAISE(Reader reader,
                              arrow::ipc::RecordBatchFileReader::Open(bytes, options));
        schema = reader->schema();
        groups = reader->num_record_batches();
        options.included_fields.resize(std::min(schema->num_fields(), 1));
        return arrow::ipc::RecordBatchFileReader::Open(bytes, options).Value(&first_column);
    }

    Result<int64_t> count_rows(int group) override {
        ARROW_ASSIGN_OR_RAISE(Batch batch, first_column->ReadRecordBatch(group));
        return batch->num_rows();
    }

    Result<std::shared_ptr<Batches>> read(int group) override {
        ARROW_ASSIGN_OR_RAISE(Batch batch, read_batch(group));
        return std::make_shared<Batches>(schema,
                                         [batch]() mutable { return std::exchange(batch, {}); });
    }
};

class ArrowStream : public InputFile {
    std::shared_ptr<arrow::RecordBatchReader> batches;

  public:
    Status open() override {
        ARROW_ASSIGN_OR_RAISE(batches,
                              arrow::ipc::RecordBatchStreamReader::Open(bytes, ipc_options()));
        schema = batches->schema();
        return Status::OK();
    }

    Result<int64_t> count_rows(int) override {
        return Status::NotImplemented("a stream does not say how many rows it has");
    }

    Result<std::shared_ptr<Batches>> read(int) override {
        return std::make_shared<Batches>(schema, [this] { return validated(batches->Next()); });
    }
};

void *open_file(const char *path, shoal_arrow_format format, ArrowSchema *schema, int64_t *groups,
                shoal_problem *problem) {
    std::unique_ptr<InputFile> file;
    bool opened = attempt(problem, [&] {
        if (format == SHOAL_PARQUET) {
            file = std::make_unique<ParquetFile>();
        } else if (format == SHOAL_ARROW_FILE) {
            file = std::make_unique<ArrowFile>();
        } else {
            file = std::make_unique<ArrowStream>();
        }
        ARROW_ASSIGN_OR_RAISE(file->bytes, arrow::io::ReadableFile::Open(path));
        ARROW_RETURN_NOT_OK(file->open());
        *groups = file->groups;
        return arrow::ExportSchema(*file->schema, schema);
    });
    return opened ? file.release() : nullptr;
}

bool count_rows(void *file, int64_t group, int64_t *rows, shoal_problem *problem) {
    return attempt(problem, [&] {
        return static_cast<InputFile *>(file)->count_rows(static_cast<int>(group)).Value(rows);
    });
}

bool read_group(void *file, int64_t group, ArrowArrayStream *stream, shoal_problem *problem) {
    return attempt(problem, [&] {
        ARROW_ASSIGN_OR_RAISE(auto batches,
                              static_cast<InputFile *>(file)->read(static_cast<int>(group)));
        return arrow::ExportRecordBatchReader(batches, stream);
    });
}

void close_file(void *file) {
    thread_enter_module();
    delete static_cast<InputFile *>(file);
}

/* It has one of the two writers. */
struct OutputFile {
    Schema schema;
    std::shared_ptr<arrow::io::FileOutputStream> bytes;
    std::unique_ptr<parquet::arrow::FileWriter> parquet;
    std::shared_ptr<arrow::ipc::RecordBatchWriter> ipc;
    int64_t group_rows = 0;
    int64_t group_bytes = 0;

    Status add_to_row_group(const arrow::RecordBatch &batch) {
        if (group_rows >= ROW_GROUP_ROWS || group_bytes >= ROW_GROUP_BYTES) {
            ARROW_RETURN_NOT_OK(parquet->NewBufferedRowGroup());
            group_rows = group_bytes = 0;
        }
        group_rows += batch.num_rows();
        group_bytes += arrow::util::TotalBufferSize(batch);
        return parquet->WriteRecordBatch(batch);
    }

    Status open(shoal_arrow_format format) {
        if (format == SHOAL_PARQUET) {
            auto pages = parquet::WriterProperties::Builder()
                             .compression(arrow::Compression::SNAPPY)
                             ->enable_page_checksum()
                             ->build();
            auto arrays = parquet::ArrowWriterProperties::Builder().store_schema()->build();
            return parquet::arrow::FileWriter::Open(*schema, arrow::default_memory_pool(), bytes,
                                                    pages, arrays)
                .Value(&parquet);
        }
        return (format == SHOAL_ARROW_FILE ? arrow::ipc::MakeFileWriter(bytes, schema)
                                           : arrow::ipc::MakeStreamWriter(bytes, schema))
            .Value(&ipc);
    }
};

void *create_file(const char *path, shoal_arrow_format format, ArrowSchema *schema,
                  shoal_problem *problem) {
    std::unique_ptr<OutputFile> file;
    bool created = attempt(problem, [&] {
        file = std::make_unique<OutputFile>();
        ARROW_ASSIGN_OR_RAISE(file->schema, arrow::ImportSchema(schema));
        ARROW_ASSIGN_OR_RAISE(file->bytes, arrow::io::FileOutputStream::Open(path));
        return file->open(format);
    });
    return created ? file.release() : nullptr;
}

bool append_batch(void *writer, ArrowArray *array, shoal_problem *problem) {
    auto *file = static_cast<OutputFile *>(writer);
    return attempt(problem, [&] {
        ARROW_ASSIGN_OR_RAISE(Batch batch, arrow::ImportRecordBatch(array, file->schema));
        return file->parquet ? file->add_to_row_group(*batch) : file->ipc->WriteRecordBatch(*batch);
    });
}

bool finish_file(void *writer, shoal_problem *problem) {
    std::unique_ptr<OutputFile> file(static_cast<OutputFile *>(writer));
    return attempt(problem, [&] {
        ARROW_RETURN_NOT_OK(file->parquet ? file->parquet->Close() : file->ipc->Close());
        return file->bytes->Close();
    });
}

} // namespace

extern "C" const shoal_arrow_files shoal_arrow_module = {
    open_file, count_rows, read_group, close_file, create_file, append_batch, finish_file};
