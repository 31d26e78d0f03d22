#include "nlptrain/io/model_format.h"

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/json.h"

namespace nlptrain::io {

void refuse_newer_model(const fs::path& folder) {
  const fs::path file = folder / "config.json";
  std::error_code ignored;
  if (!fs::exists(file, ignored)) return;
  const Json version = read_json_object(file).value("nlptrain_format_version", Json(0));
  if (version > kModelFormatVersion) {
    throw InputError("{}: its format, {}, is newer than this nlptrain's, {}; upgrade nlptrain",
                     file.string(), to_line(version), kModelFormatVersion);
  }
}

}  // namespace nlptrain::io
