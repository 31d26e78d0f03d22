#include "nlptrain/weights/model_format.h"

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"

namespace nlptrain::weights {

void refuse_newer_format(const std::string& file, const Json& version, int own_version) {
  if (version <= own_version) return;
  throw InputError("{}: its format, {}, is newer than this nlptrain's, {}; upgrade nlptrain", file,
                   to_line(version), own_version);
}

void write_model_config(const fs::path& folder, Json config) {
  config[kModelVersionKey] = kModelFormatVersion;
  write_file(folder / "config.json", to_document(config));
}

void refuse_newer_model(const fs::path& folder) {
  const fs::path file = folder / "config.json";
  std::error_code ignored;
  if (!fs::exists(file, ignored)) return;
  refuse_newer_format(file, read_json_object(file).value(kModelVersionKey, Json(0)),
                      kModelFormatVersion);
}

bool names_class(const Json& config, std::string_view part) {
  return to_line(config.value("architectures", Json())).find(part) != std::string::npos;
}

}  // namespace nlptrain::weights
