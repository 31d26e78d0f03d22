#include "nlptrain/models/registry.h"
#include <algorithm>
#include <array>
#include "families.h"
#include "nlptrain/core/error.h"
#include "nlptrain/weights/model_format.h"

namespace nlptrain::models {

// The first of each kind is the one that is trained from scratch.
const std::vector<Family>& all_families() {
  static const std::vector<Family> kFamilies{bert::family(),
                                             modernbert::family(),
                                             gpt2::family(),
                                             character::family(),
                                             llama::family(),
                                             t5::family(),
                                             t5::multilingual_family(),
                                             bart::family(),
                                             marian::family()};
  return kFamilies;
}

const Family* find_family(const Json& config) {
  // The first BERT configs have no model_type.
  const Json type = config.value("model_type", Json("bert"));
  for (const Family& family : all_families()) {
    if (std::ranges::any_of(family.model_types,
                            [&](const std::string& own) { return type == own; }))
      return &family;
  }
  return nullptr;
}

bool is_of_kind(const Json& config, Kind kind) {
  const Family* family = find_family(config);
  return family != nullptr && family->kind == kind;
}

bool is_writer(const Json& config) {
  return is_of_kind(config, Kind::kSeq2Seq) &&
         !weights::names_class(config, "ForSequenceClassification");
}

const Family& default_family(Kind kind, bool reads_spellings) {
  for (const Family& family : all_families()) {
    if (family.kind == kind && family.reads_spellings == reads_spellings) return family;
  }
  throw Error("no family is {} that reads characters", name_of(kind));
}

std::string name_of(Kind kind) {
  constexpr std::array kNames{"an encoder", "a decoder", "an encoder-decoder"};
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace nlptrain::models
