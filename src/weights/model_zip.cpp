#include "nlptrain/weights/model_zip.h"

#include "nlptrain/core/error.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/archive.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/checksum.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/weights/model_files.h"

namespace nlptrain::weights {
namespace {

constexpr const char* kChecksums = "SHA256SUMS";

}  // namespace

void write_model_zip(const std::filesystem::path& model, const std::filesystem::path& zip) {
  const Json config = read_json_object(model / "config.json");
  weight_files(model);  // Throws if there are none.
  std::map<std::string, fs::path> members;
  for (const std::string& name : model_files_among(io::files_below(model), ModelParts::kAll))
    members[name] = model / name;
  if (fs::exists(model / kModelCardFile)) members[kModelCardFile] = model / kModelCardFile;
  const fs::path run = fs::canonical(model).parent_path();
  if (fs::exists(run / "results.json") && fs::canonical(model).filename() == "model") {
    members[kModelResultsFile] = run / "results.json";
    if (fs::exists(run / "config.json")) members[kModelTrainingFile] = run / "config.json";
  }

  const io::Staged scratch(zip.string() + ".members");
  io::make_folder(scratch.path());
  const auto add = [&](const std::string& name, const std::string& content) {
    write_file(members[name] = scratch.path() / name, content);
  };
  if (config.contains("id2label")) add("labels.json", to_document(config["id2label"]));
  std::string checksums;
  for (const auto& [name, file] : members)
    checksums += fmt::format("{}  {}\n", io::sha256_of(file), name);
  add(kChecksums, checksums);
  io::write_zip(zip, members);
}

void verify_listed_checksums(const std::filesystem::path& folder, const std::string& name) {
  constexpr std::size_t kDigits = 64;
  if (!fs::is_regular_file(folder / kChecksums)) return;
  if (!io::can_check_sums()) {
    log::warn("{}: this build cannot check its {}", name, kChecksums);
    return;
  }
  const std::string listing = read_file(folder / kChecksums);
  for (const std::string_view untrimmed : split(listing, "\n")) {
    const std::string_view line = trim(untrimmed);
    if (line.empty() || line.starts_with('#')) continue;
    // The digits, a space, and a space or a star.
    const std::string_view file = line.substr(std::min(kDigits + 2, line.size()));
    if (file.empty() || line[kDigits] != ' ' || !io::stays_inside(file))
      throw InputError("{}: {} has the line {:?}", name, kChecksums, utf8_prefix(line, 200));
    if (file == kChecksums) continue;
    if (!fs::is_regular_file(folder / file))
      throw InputError("{}: it lacks {}, which its {} lists", name, file, kChecksums);
    const io::Checksum listed{io::Checksum::Kind::kSha256,
                              ascii_lowercase(line.substr(0, kDigits))};
    if (const std::string mismatch = listed.mismatch(folder / file); !mismatch.empty())
      throw InputError("{}: {} is damaged: {}", name, file, mismatch);
  }
}

}  // namespace nlptrain::weights
