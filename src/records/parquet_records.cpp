#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>

#include <cmath>

#include <arrow/util/key_value_metadata.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <algorithm>
#include "nlptrain/core/file.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/records/record_reader.h"

namespace nlptrain::records {
namespace {

constexpr std::int64_t kBatchRows = 1024;

class NotUtf8 : public std::exception {};

Json value_at(const arrow::Array& array, std::int64_t row);

template <class Typed>
auto typed_value(const arrow::Array& array, std::int64_t row) {
  return dynamic_cast<const Typed&>(array).GetView(row);
}

// Some writers do not mark text as text, so bytes that can be read as it are.
Json text_of(std::string_view bytes, bool must_be_text) {
  if (is_utf8(bytes)) return bytes;
  if (must_be_text) throw NotUtf8();
  return nullptr;
}

// pandas writes a missing number as NaN.
Json number_of(double value) {
  return std::isfinite(value) ? Json(value) : Json();
}

template <class Typed>
Json list_at(const arrow::Array& array, std::int64_t row) {
  const std::shared_ptr<arrow::Array> items = dynamic_cast<const Typed&>(array).value_slice(row);
  Json list = Json::array();
  for (std::int64_t i = 0; i < items->length(); ++i) list.push_back(value_at(*items, i));
  return list;
}

Json object_at(const arrow::FieldVector& fields, const arrow::ArrayVector& columns,
               std::int64_t row) {
  Json object = Json::object();
  for (std::size_t i = 0; i < fields.size(); ++i)
    object[fields[i]->name()] = value_at(*columns[i], row);
  return object;
}

Json value_at(const arrow::Array& array, std::int64_t row) {
  using enum arrow::Type::type;
  if (array.IsNull(row)) return nullptr;
  switch (array.type_id()) {
    case STRING:
      return text_of(typed_value<arrow::StringArray>(array, row), true);
    case LARGE_STRING:
      return text_of(typed_value<arrow::LargeStringArray>(array, row), true);
    case STRING_VIEW:
      return text_of(typed_value<arrow::StringViewArray>(array, row), true);
    case BINARY:
      return text_of(typed_value<arrow::BinaryArray>(array, row), false);
    case LARGE_BINARY:
      return text_of(typed_value<arrow::LargeBinaryArray>(array, row), false);
    case BOOL:
      return typed_value<arrow::BooleanArray>(array, row);
    case INT8:
      return typed_value<arrow::Int8Array>(array, row);
    case INT16:
      return typed_value<arrow::Int16Array>(array, row);
    case INT32:
      return typed_value<arrow::Int32Array>(array, row);
    case INT64:
      return typed_value<arrow::Int64Array>(array, row);
    case UINT8:
      return typed_value<arrow::UInt8Array>(array, row);
    case UINT16:
      return typed_value<arrow::UInt16Array>(array, row);
    case UINT32:
      return typed_value<arrow::UInt32Array>(array, row);
    case UINT64:
      return typed_value<arrow::UInt64Array>(array, row);
    case DOUBLE:
      return number_of(typed_value<arrow::DoubleArray>(array, row));
    // By its shortest digits, so that 3.8 is the 3.8 of a text file and not 3.7999999523.
    case FLOAT:
      return number_of(
          std::strtod(fmt::to_string(typed_value<arrow::FloatArray>(array, row)).c_str(), nullptr));
    case LIST:
      return list_at<arrow::ListArray>(array, row);
    case LARGE_LIST:
      return list_at<arrow::LargeListArray>(array, row);
    case FIXED_SIZE_LIST:
      return list_at<arrow::FixedSizeListArray>(array, row);
    case STRUCT:
      return object_at(array.type()->fields(),
                       dynamic_cast<const arrow::StructArray&>(array).fields(), row);
    case DICTIONARY: {
      const auto& coded = dynamic_cast<const arrow::DictionaryArray&>(array);
      return value_at(*coded.dictionary(), coded.GetValueIndex(row));
    }
    default: {
      // Decimals, dates and the like.
      const auto scalar = array.GetScalar(row);
      return scalar.ok() ? text_of((*scalar)->ToString(), false) : Json();
    }
  }
}

class BatchReader {
 public:
  explicit BatchReader(const fs::path& path) : name_(InputFile(path).name()) {
    // Arrow's own pool would keep what it has freed, beside the model.
    arrow::MemoryPool* pool = arrow::system_memory_pool();
    parquet::ReaderProperties pages(pool);
    pages.enable_buffered_stream();
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties batches(/*use_threads=*/false);
    batches.set_batch_size(kBatchRows);
    batches.set_pre_buffer(false);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(checked(arrow::io::ReadableFile::Open(path, pool)), pages));
    file_ = checked(builder.memory_pool(pool)->properties(batches)->Build());
    batches_ = checked(file_->GetRecordBatchReader());
  }

  // Hugging Face's `datasets` notes its features here.
  [[nodiscard]] Json features() const {
    const auto metadata = file_->parquet_reader()->metadata()->key_value_metadata();
    if (!metadata || !metadata->Contains("huggingface")) return {};
    return value_at_key(parse_json(checked(metadata->Get("huggingface")), name_), "info.features");
  }

  // Null at the end.
  std::shared_ptr<arrow::RecordBatch> next() {
    std::shared_ptr<arrow::RecordBatch> batch;
    try {
      batch = checked(batches_->Next());
    } catch (const parquet::ParquetException& error) {
      check(arrow::Status::Invalid(error.what()));
    }
    if (batch) check(batch->Validate());
    return batch;
  }

 private:
  void check(const arrow::Status& status) const {
    if (status.ok()) return;
    throw InputError("{}: not a whole Parquet file ({})", name_, trim(status.message()));
  }

  template <class Value>
  [[nodiscard]] Value checked(arrow::Result<Value> result) const {
    check(result.status());
    return std::move(result).ValueUnsafe();
  }

  std::string name_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

}  // namespace

void read_parquet_records(const std::filesystem::path& path, const RecordConsumer& consume,
                          const RecordOptions& options) {
  BatchReader reader(path);
  const Json features = options.on_classes ? reader.features() : Json();
  for (const auto& [column, feature] : features.items()) {
    // A list of classes has them one level down.
    const Json item =
        feature.is_array() && !feature.empty() ? feature.front() : value_at_key(feature, "feature");
    const Json names = value_at_key(item.is_null() ? feature : item, "names");
    if (names.is_array() && std::ranges::all_of(names, &Json::is_string))
      options.on_classes(column, names);
  }
  std::int64_t number = 0;
  while (const std::shared_ptr<arrow::RecordBatch> batch = reader.next()) {
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      const std::string place = fmt::format("{}:{}", path.string(), ++number);
      Json record;
      try {
        record = object_at(batch->schema()->fields(), batch->columns(), row);
      } catch (const NotUtf8&) {
        const InputError error("{}: a text in this row is not valid UTF-8", place);
        if (!options.on_bad_row) throw InputError(error);
        options.on_bad_row(error);
        continue;
      }
      if (!consume(record, place)) return;
    }
  }
}

}  // namespace nlptrain::records
