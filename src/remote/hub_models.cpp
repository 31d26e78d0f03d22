#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "hub.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/weights/adapter_folder.h"

namespace nlptrain::remote {
namespace {

// The files of a model that nlptrain reads, at one commit.
class ModelSnapshot {
 public:
  ModelSnapshot(const Hub& hub, const std::string& name, const std::string& revision)
      : repository_(hub, HubRepository::Kind::kModel, name, revision) {}

  [[nodiscard]] HubRepository& repository() { return repository_; }

  // Whether the snapshot has all that is needed. `online` lets it fetch what it lacks.
  bool gather(weights::ModelParts parts, bool online, const ModelVet& vet = {}) {
    const auto has = [&](const std::string& file) { return obtain(file, online); };
    if (parts == weights::ModelParts::kConfig)
      return has("config.json") || gather_adapter(parts, online);
    has("tokenizer_config.json");
    refusal_.clear();
    if (!has("config.json") && parts == weights::ModelParts::kAll)
      return gather_adapter(parts, online);
    const bool is_vetted = vet && parts == weights::ModelParts::kAll;
    if (is_vetted) vet(repository_.snapshot(), weights::ModelParts::kConfig);
    if (!gather_vocabulary(online)) return false;
    if (may_have_template(parts)) has(weights::kChatTemplateFile);
    if (parts == weights::ModelParts::kTokenizer) return true;
    if (is_vetted) vet(repository_.snapshot(), weights::ModelParts::kTokenizer);
    has(weights::kModelSettingsFile);
    if (generates()) has(weights::kGenerationFile);
    refusal_.clear();
    for (const std::string weights : weights::kWeightFiles) {
      if (has(weights)) return true;
      const std::string index = weights + weights::kIndexSuffix;
      if (has(index))
        return std::ranges::all_of(weights::shard_names(repository_.snapshot() / index), has);
    }
    return false;
  }

  // These change results, and whoever filled the cache may have left them out.
  void add_optional_files(weights::ModelParts parts, const http::Patience& patience) {
    try {
      repository_.set_patience(patience);
      if (parts != weights::ModelParts::kConfig) obtain("tokenizer_config.json", /*online=*/true);
      if (may_have_template(parts)) obtain(weights::kChatTemplateFile, /*online=*/true);
      if (parts == weights::ModelParts::kAll && generates())
        obtain(weights::kGenerationFile, /*online=*/true);
    } catch (const Error& error) {
      log::warn("going on without an optional file that the cache lacks: {}", error.what());
    }
  }

  // Why `gather` failed, if the hub withheld a file rather than lacked it.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

 private:
  bool gather_vocabulary(bool online) {
    const auto has = [&](const std::string& file) { return obtain(file, online); };
    if (is_marian()) {
      if (!has("vocab.json") || !std::ranges::all_of(weights::kMarianFiles, has)) return false;
    } else if (has("tokenizer.json")) {
      return true;
    } else if (!has("vocab.txt") && !(has("vocab.json") && has("merges.txt")) &&
               !std::ranges::any_of(weights::kSentencePieceFiles, has)) {
      return false;
    }
    has("added_tokens.json");
    has("special_tokens_map.json");
    return true;
  }

  // An adapter has no config or weights of a model, and may have a tokenizer.
  bool gather_adapter(weights::ModelParts parts, bool online) {
    if (!obtain(weights::kAdapterConfigFile, online)) return false;
    for (const std::string file : weights::kExportedFiles) {
      if (!file.ends_with(".safetensors")) obtain(file, online);
    }
    obtain(weights::kAdaptedConfigFile, online);
    return parts != weights::ModelParts::kAll || obtain(weights::kAdapterWeightsFile, online);
  }

  // Null if the snapshot lacks the file, or the file the key.
  [[nodiscard]] Json setting(const char* file, const char* key) const {
    const fs::path path = repository_.snapshot() / file;
    return fs::exists(path) ? read_json_object(path).value(key, Json()) : Json();
  }

  [[nodiscard]] bool is_marian() const {
    const Json named = setting("tokenizer_config.json", "tokenizer_class");
    return named.is_null() ? setting("config.json", "model_type") == "marian"
                           : named == "MarianTokenizer";
  }

  [[nodiscard]] bool generates() const {
    const std::string classes = to_line(setting("config.json", "architectures"));
    return std::ranges::any_of(
        std::array{"LMHead", "CausalLM", "Generation", "MTModel"},
        [&](const char* kind) { return classes.find(kind) != std::string::npos; });
  }

  [[nodiscard]] bool may_have_template(weights::ModelParts parts) const {
    return parts == weights::ModelParts::kTokenizer ||
           (parts == weights::ModelParts::kAll && generates());
  }

  bool obtain(const std::string& file, bool online) {
    if (fs::exists(repository_.snapshot() / file)) return true;
    if (!online || repository_.is_known_missing(file)) return false;
    const http::Response response = repository_.head(file);
    if (response.status < 400) {
      repository_.fetch(file, response);
      return true;
    }
    repository_.record_if_missing(file, response);
    // Not an error yet: some mirrors refuse any file that they lack, optional ones too.
    if (response.status != http::kNotFound && refusal_.empty() &&
        !file.ends_with(weights::kIndexSuffix))
      refusal_ = fmt::format("{}: HTTP {}", repository_.request(file).name(), response.status);
    return false;
  }

  HubRepository repository_;
  std::string refusal_;
};

// The early models have two names, with and without an owner. Any other has just its own.
std::string other_name(const std::string& name) {
  static const std::map<std::string, std::string> kOwnerByPrefix{
      {"bert-", "google-bert/"},     {"distilbert-", "distilbert/"},
      {"distilgpt2", "distilbert/"}, {"distilroberta-", "distilbert/"},
      {"gpt2", "openai-community/"}, {"roberta-", "FacebookAI/"},
      {"t5-", "google-t5/"},         {"xlm-", "FacebookAI/"}};
  for (const auto& [prefix, owner] : kOwnerByPrefix) {
    if (name.starts_with(owner + prefix)) return name.substr(owner.size());
    if (name.starts_with(prefix) && name.find('/') == std::string::npos) return owner + name;
  }
  return name;
}

ModelSnapshot newest_snapshot(const Hub& hub, const std::string& name,
                              const std::string& revision) {
  ModelSnapshot typed(hub, name, revision);
  const http::Response reply = typed.repository().head("config.json");
  if (typed.repository().has_commit()) return typed;
  if (reply.header("x-error-code") == "RevisionNotFound")
    throw InputError("{}: the repository has no revision {}", name, revision);
  // The hub redirects a name without its owner, but a mirror may not.
  if (const std::string owned = other_name(name); owned.size() > name.size()) {
    ModelSnapshot model(hub, owned, revision);
    model.repository().head("config.json");
    if (model.repository().has_commit()) return model;
  }
  throw InputError(
      "{}: no such folder, and {} has no such model{} (HTTP {}; a private or gated one needs "
      "HF_TOKEN)",
      name, without_secrets(hub.endpoint), revision == "main" ? "" : " at " + revision,
      reply.status);
}

}  // namespace

fs::path locate_model(const std::string& given, weights::ModelParts parts, const Hub& hub,
                      const ModelVet& vet) {
  if (fs::exists(given)) return given;
  const auto [name, revision] = weights::name_and_revision(given);
  const auto is_plain = [](std::string_view path) {
    return std::ranges::all_of(split(path, "/"), weights::is_plain_name);
  };
  if (split(name, "/").size() > 2 || !is_plain(name) || !is_plain(revision))
    throw InputError("{}: no such file or folder", given);

  for (const std::string& spelling : {name, other_name(name)}) {
    ModelSnapshot cached(hub, spelling, revision);
    if (hub.refresh || !cached.repository().take_cached_commit() ||
        !cached.gather(parts, /*online=*/false))
      continue;
    if (!hub.offline) cached.add_optional_files(parts, hub.patience.hasty());
    return cached.repository().snapshot();
  }

  try {
    if (hub.offline) throw http::Unreachable("{}", kOfflineCause);
    ModelSnapshot model = newest_snapshot(hub, name, revision);
    if (model.gather(parts, /*online=*/true, vet)) {
      model.repository().record_commit();
      return model.repository().snapshot();
    }
    if (!model.refusal().empty()) {
      throw InputError("{}; a private or gated model needs an HF_TOKEN with access to it",
                       model.refusal());
    }
    if (parts == weights::ModelParts::kConfig)
      throw InputError("{}: the repository lacks config.json", name);
    throw InputError(
        "{}: the repository lacks config.json, weights ({}) or a tokenizer (tokenizer.json, "
        "vocab.txt, vocab.json and merges.txt, spiece.model, or Marian's vocab.json, source.spm "
        "and target.spm)",
        name, fmt::join(weights::kWeightFiles, " or "));
  } catch (const http::Unreachable& error) {
    throw InputError("{}: no such folder, not in the cache {}, and not downloaded: {}", name,
                     hub.cache.string(), error.what());
  }
}

}  // namespace nlptrain::remote
