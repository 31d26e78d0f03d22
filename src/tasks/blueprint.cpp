#include "blueprint.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/io/hub.h"
#include "nlptrain/text/tokenizer_files.h"

namespace nlptrain::tasks {
namespace {

fs::path locate(const comm::Communicator& ranks, const std::string& key, const std::string& name,
                io::ModelParts parts) {
  if (name.empty()) return {};
  return comm::from_root(ranks, [&] {
    return blaming(key, [&] { return io::locate_model(name, parts, io::Hub::from_environment()); });
  });
}

void read_folder(Blueprint& blueprint) {
  const std::string folder = blueprint.folder;
  if (!fs::is_directory(folder))
    throw InputError("{}: {} is not a folder that this rank can see", blueprint.key, folder);
  const std::string file = blueprint.config_file();
  blueprint.stored = read_json_object(file);
  if (blueprint.stored.value("nlptrain_format_version", Json(0)) > kModelFormatVersion)
    throw InputError("{}: it is from a newer nlptrain; upgrade", file);
  blueprint.encoder = models::parse_bert_config(blueprint.stored, file);
  blueprint.tokenizer = text::load_tokenizer(folder);
  if (blueprint.tokenizer->size() > blueprint.encoder.vocabulary) {
    throw InputError("{}: the tokenizer has {} tokens but vocab_size is {}", folder,
                     blueprint.tokenizer->size(), blueprint.encoder.vocabulary);
  }
}

void read_tokenizer(const fs::path& path, Blueprint& blueprint) {
  std::shared_ptr<const text::Tokenizer> tokenizer = text::load_tokenizer(path);
  if (blueprint.folder.empty()) {
    blueprint.encoder.vocabulary = tokenizer->size();
    blueprint.tokenizer = std::move(tokenizer);
  } else if (tokenizer->fingerprint() != blueprint.tokenizer->fingerprint()) {
    throw InputError(
        "data.tokenizer: it differs from the tokenizer of model.pretrained; leave it out");
  }
}

void settle_shape(ModelSource& source, models::BertConfig& encoder) {
  const bool pretrained = !source.pretrained.empty();
  settle_size("model.layers", source.layers, pretrained, encoder.layers);
  settle_size("model.width", source.width, pretrained, encoder.width);
  settle_size("model.heads", source.heads, pretrained, encoder.heads);
  if (!pretrained) encoder.feed_forward = 4 * encoder.width;
  settle_size("model.ff", source.feed_forward, pretrained, encoder.feed_forward);
  require_heads_divide("model.heads", encoder.heads, encoder.width);
  if (source.dropout) {
    encoder.hidden_dropout = encoder.attention_dropout = *source.dropout;
    if (encoder.head_dropout) encoder.head_dropout = source.dropout;
  }
  if (pretrained) return;
  source.layers = encoder.layers;
  source.width = encoder.width;
  source.heads = encoder.heads;
  source.feed_forward = encoder.feed_forward;
}

}  // namespace

std::string Blueprint::fingerprint() const {
  Hasher hasher;
  hasher.add(tokenizer->fingerprint());
  if (folder.empty()) return hasher.hex();
  hasher.add_file(config_file());
  for (const fs::path& file : io::weight_files(folder)) hasher.add_file(file);
  return hasher.hex();
}

Blueprint read_blueprint(const comm::Communicator& ranks, ModelSource& source,
                         const std::string& key) {
  if (source.pretrained.empty() && source.tokenizer.empty())
    throw InputError("{}: name a model, or give data.tokenizer to train from scratch", key);
  Blueprint blueprint{.key = key,
                      .folder = locate(ranks, key, source.pretrained, io::ModelParts::kAll),
                      .stored = Json::object()};
  const fs::path tokenizer =
      locate(ranks, "data.tokenizer", source.tokenizer, io::ModelParts::kTokenizer);
  comm::on_all(ranks, [&] {
    if (!blueprint.folder.empty()) read_folder(blueprint);
    if (!tokenizer.empty()) read_tokenizer(tokenizer, blueprint);
    settle_shape(source, blueprint.encoder);
  });
  return blueprint;
}

void settle_size(const char* key, const std::optional<std::int64_t>& asked, bool is_stored,
                 std::int64_t& size) {
  if (is_stored && asked && *asked != size)
    throw InputError("{}: it is {}, but model.pretrained has {}", key, *asked, size);
  size = asked.value_or(size);
}

void require_heads_divide(const char* key, std::int64_t heads, std::int64_t width) {
  if (width % heads != 0)
    throw InputError("{}: {} does not divide the width, {}", key, heads, width);
}

}  // namespace nlptrain::tasks
