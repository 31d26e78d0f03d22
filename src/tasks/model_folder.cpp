#include "model_folder.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/tasks/model_advice.h"
#include "nlptrain/text/tokenizer_files.h"
#include "nlptrain/weights/adapter_folder.h"
#include "nlptrain/weights/model_files.h"
#include "nlptrain/weights/model_format.h"
#include "synthetic.h"

namespace nlptrain::tasks {
namespace {

fs::path locate(const Context& context, const std::string& key, const std::string& name,
                weights::ModelParts parts) {
  return blaming(key, [&] { return fetch_model(context.ranks, context.sources, name, parts); });
}

std::string describe_kind(const Json& config) {
  const Json classes = config.value("architectures", Json());
  const std::string name = classes.is_array() && !classes.empty() ? to_line(classes.front()) : "";
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  const char* kind = "a model";
  if (has("CausalLM") || has("LMHead")) kind = "a decoder";
  if (has("MaskedLM")) kind = "an encoder";
  if (has("Generation") || config.value("is_encoder_decoder", Json()) == true)
    kind = "an encoder-decoder";
  if (config.contains("num_mel_bins") || has("CTC")) kind = "a speech model";
  if (config.contains("vision_config") || config.contains("num_channels")) kind = "an image model";
  return fmt::format("{} of the model_type {}{}", kind, to_line(config.value("model_type", Json())),
                     name.empty() ? "" : " (" + name + ")");
}

const models::Family& new_family(const std::string& architecture,
                                 const std::vector<models::Kind>& kinds) {
  if (architecture.empty()) return models::default_family(kinds.front());
  std::vector<std::string> names;
  for (const models::Family& family : models::all_families()) {
    if (family.reads_spellings || std::ranges::count(kinds, family.kind) == 0) continue;
    if (family.model_types.front() == architecture) return family;
    names.push_back(family.model_types.front());
  }
  throw InputError("model.architecture: for this task it must be one of: {}, got {:?}",
                   join(names, ", "), architecture);
}

std::string supported_types() {
  std::vector<std::string> types;
  for (const models::Family& family : models::all_families()) {
    for (const std::string& type : family.model_types) types.push_back(to_line(type));
  }
  return join(types, ", ");
}

std::shared_ptr<const text::Tokenizer> stand_in_for(const ModelFolder& files, SyntheticPlan& plan) {
  const Json stated =
      files.stored.value("vocab_size", Json(models::find_family(files.stored)->usual_vocabulary));
  if (!stated.is_number_integer() || stated < 1)
    throw InputError("{}: vocab_size must be a positive whole number", files.config_file());
  std::int64_t size = stated;
  models::settle_size("bench.vocabulary", plan.vocabulary, /*is_stored=*/true, size);
  plan.vocabulary = size;
  return stand_in_tokenizer(plan);
}

void read_tokenizer(const fs::path& path, ModelFolder& files) {
  std::shared_ptr<const text::Tokenizer> tokenizer = text::load_tokenizer(path);
  if (!files.is_pretrained()) {
    files.tokenizer = std::move(tokenizer);
  } else if (tokenizer->fingerprint() != files.tokenizer->fingerprint()) {
    refuse_other_tokenizer();
  }
}

}  // namespace

Json read_supported_config(const fs::path& folder) {
  weights::refuse_newer_model(folder);
  Json config = read_json_object(folder / "config.json");
  if (models::find_family(config) == nullptr) {
    throw InputError("{}: this is {}, which is not supported; model_type must be one of: {}",
                     (folder / "config.json").string(), describe_kind(config), supported_types());
  }
  return config;
}

ModelFolder open_model_config(const Context& context, const std::string& name,
                              const std::string& key) {
  const weights::ModelParts parts =
      context.synthetic == nullptr ? weights::ModelParts::kAll : weights::ModelParts::kConfig;
  ModelFolder files{{.folder = locate(context, key, name, parts)}, key, name};
  if (!files.is_pretrained()) return files;
  comm::on_all(context.ranks, [&] {
    if (!fs::is_directory(files.folder))
      throw InputError("{}: {} is not a folder that this rank can see", key, files.folder.string());
    files.stored = read_supported_config(files.folder);
  });
  return files;
}

const models::Family& ModelFolder::family(const std::vector<models::Kind>& kinds) const {
  if (!is_pretrained()) return new_family(architecture, kinds);
  const models::Family& own = *models::find_family(stored);
  if (std::ranges::count(kinds, own.kind) > 0) return own;
  std::vector<std::string> names;
  std::ranges::transform(kinds, std::back_inserter(names), models::name_of);
  throw InputError("{}: this task needs {}, and model_type {} is {}", key, join(names, " or "),
                   to_line(stored.value("model_type", Json("bert"))), models::name_of(own.kind));
}

std::string ModelFolder::fingerprint() const {
  Hasher hasher;
  hasher.add(tokenizer->fingerprint());
  if (!has_weights) return hasher.hex();
  hasher.add_file(config_file());
  for (const fs::path& file : weights::weight_files(folder)) hasher.add_file(file);
  if (fs::exists(folder / weights::kAdapterConfigFile)) {
    hasher.add_file(folder / weights::kAdapterConfigFile);
    hasher.add_file(folder / weights::kAdapterWeightsFile);
  }
  return hasher.hex();
}

ModelFolder open_model_folder(const Context& context, const std::string& name,
                              const std::string& key) {
  const bool is_real = context.synthetic == nullptr;
  // Before the tokenizer, whose complaint would hide that the whole model is of another kind.
  ModelFolder files = open_model_config(context, name, key);
  if (!files.is_pretrained()) return files;
  files.has_weights = is_real;
  comm::on_all(context.ranks, [&] {
    files.tokenizer =
        is_real ? text::load_tokenizer(files.folder) : stand_in_for(files, *context.synthetic);
  });
  return files;
}

fs::path locate_tokenizer(const Context& context, const std::string& name) {
  return locate(context, "data.tokenizer", name, weights::ModelParts::kTokenizer);
}

void refuse_other_tokenizer() {
  throw InputError(
      "data.tokenizer: it differs from the tokenizer of model.pretrained; leave it out");
}

ModelFolder open_model_source(const Context& context, const ModelSource& source,
                              const std::string& key) {
  const bool stands_in = uses_stand_in(context, source);
  if (source.pretrained.empty() && source.tokenizer.empty() && !stands_in)
    throw InputError("{}: name a model, or give data.tokenizer to train from scratch", key);
  ModelFolder files = open_model_folder(context, source.pretrained, key);
  files.architecture = source.architecture;
  const fs::path tokenizer = stands_in ? fs::path() : locate_tokenizer(context, source.tokenizer);
  comm::on_all(context.ranks, [&] {
    if (!files.is_pretrained() && stands_in)
      files.tokenizer = stand_in_tokenizer(*context.synthetic);
    if (!tokenizer.empty()) read_tokenizer(tokenizer, files);
  });
  return files;
}

}  // namespace nlptrain::tasks
