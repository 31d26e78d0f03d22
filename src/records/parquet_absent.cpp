#include "nlptrain/records/record_reader.h"

namespace nlptrain::records {

void read_parquet_records(const std::filesystem::path& path, const RecordConsumer& /*consume*/,
                          const RecordOptions& /*options*/) {
  throw InputError("{}: this build cannot read Parquet (NLPTRAIN_WITH_PARQUET is off)",
                   path.string());
}

}  // namespace nlptrain::records
