#include "nlptrain/io/record_reader.h"

namespace nlptrain::io {

void read_parquet_records(const std::filesystem::path& path, const RecordConsumer& /*consume*/,
                          const RecordOptions& /*options*/) {
  throw InputError("{}: this build cannot read Parquet (NLPTRAIN_WITH_PARQUET is off)",
                   path.string());
}

}  // namespace nlptrain::io
