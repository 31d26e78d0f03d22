#include "model_folder.h"

#include "blueprint.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/io/model_files.h"
#include "nlptrain/io/model_format.h"
#include "nlptrain/models/gpt2_config.h"
#include "nlptrain/models/t5_config.h"
#include "nlptrain/text/tokenizer_files.h"
#include "synthetic.h"

namespace nlptrain::tasks {
namespace {

fs::path locate(const Context& context, const std::string& key, const std::string& name,
                io::ModelParts parts) {
  return blaming(key, [&] { return context.sources.model(context.ranks, name, parts); });
}

void read_config(ModelFolder& files) {
  if (!fs::is_directory(files.folder))
    throw InputError("{}: {} is not a folder that this rank can see", files.key,
                     files.folder.string());
  io::refuse_newer_model(files.folder);
  files.stored = read_json_object(files.config_file());
  // Before the tokenizer, whose complaint would hide that the whole model is of another kind.
  if (!models::is_gpt2_config(files.stored) && !models::is_bert_config(files.stored) &&
      !models::is_t5_config(files.stored)) {
    throw InputError(
        R"({}: model_type must be "bert", "distilbert", "roberta", "xlm-roberta", "gpt2" or "t5", got {})",
        files.config_file(), to_line(files.stored["model_type"]));
  }
}

std::int64_t stored_vocabulary(const Json& config, const std::string& file) {
  if (models::is_gpt2_config(config)) return models::parse_gpt2_config(config, file).vocabulary;
  if (models::is_t5_config(config)) return models::parse_t5_config(config, file).vocabulary;
  return models::parse_bert_config(config, file).vocabulary;
}

std::shared_ptr<const text::Tokenizer> stand_in_for(const ModelFolder& files, SyntheticPlan& plan) {
  std::int64_t size = stored_vocabulary(files.stored, files.config_file());
  if (size == 0) throw InputError("{}: vocab_size is missing", files.config_file());
  settle_size("bench.vocabulary", plan.vocabulary, /*is_stored=*/true, size);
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

fs::path locate_model(const Context& context, const std::string& key, const std::string& name) {
  return locate(context, key, name,
                context.synthetic == nullptr ? io::ModelParts::kAll : io::ModelParts::kConfig);
}

}  // namespace

Json read_model_config(const Context& context, const ModelSource& source) {
  ModelFolder files{.key = "model.pretrained", .stored = Json::object()};
  files.folder = locate_model(context, files.key, source.pretrained);
  if (files.is_pretrained()) comm::on_all(context.ranks, [&] { read_config(files); });
  return files.stored;
}

void ModelFolder::require_vocabulary(std::int64_t size) const {
  if (tokenizer->size() > size)
    throw InputError("{}: the tokenizer has {} tokens but vocab_size is {}", folder.string(),
                     tokenizer->size(), size);
}

std::string ModelFolder::fingerprint() const {
  Hasher hasher;
  hasher.add(tokenizer->fingerprint());
  if (!has_weights) return hasher.hex();
  hasher.add_file(config_file());
  for (const fs::path& file : io::weight_files(folder)) hasher.add_file(file);
  return hasher.hex();
}

ModelFolder open_model_folder(const Context& context, const std::string& name,
                              const std::string& key) {
  const bool is_real = context.synthetic == nullptr;
  ModelFolder files{
      .key = key, .folder = locate_model(context, key, name), .stored = Json::object()};
  if (!files.is_pretrained()) return files;
  files.has_weights = is_real;
  comm::on_all(context.ranks, [&] {
    read_config(files);
    files.tokenizer =
        is_real ? text::load_tokenizer(files.folder) : stand_in_for(files, *context.synthetic);
  });
  return files;
}

fs::path locate_tokenizer(const Context& context, const std::string& name) {
  return locate(context, "data.tokenizer", name, io::ModelParts::kTokenizer);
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
  const fs::path tokenizer = stands_in ? fs::path() : locate_tokenizer(context, source.tokenizer);
  comm::on_all(context.ranks, [&] {
    if (!files.is_pretrained() && stands_in)
      files.tokenizer = stand_in_tokenizer(*context.synthetic);
    if (!tokenizer.empty()) read_tokenizer(tokenizer, files);
  });
  return files;
}

}  // namespace nlptrain::tasks
