#include "nlptrain/remote/hub.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "nlptrain/core/json.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/file_lock.h"
#include "nlptrain/remote/download.h"
#include "nlptrain/remote/url.h"

namespace nlptrain::remote {
namespace {

bool is_true(const char* variable) {
  const std::string value = ascii_lowercase(environment_variable(variable).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

// One repository's part of the cache.
class Repository {
 public:
  Repository(const Hub& hub, const std::string& name)
      : hub_(hub), name_(name), folder_(hub.cache / ("models--" + replace_all(name, "/", "--"))) {
    if (fs::exists(main_ref())) commit_ = trim(read_file(main_ref()));
  }

  [[nodiscard]] fs::path snapshot() const { return folder_ / "snapshots" / commit_; }

  // Whether the snapshot has all that is needed. `online` lets it fetch what it lacks.
  bool gather(weights::ModelParts parts, bool online) {
    const auto has = [&](const std::string& file) { return obtain(file, online); };
    if (parts == weights::ModelParts::kConfig) return has("config.json");
    has("tokenizer_config.json");
    refusal_.clear();
    if (!has("config.json") && parts == weights::ModelParts::kAll) return false;
    const auto vet = [&](weights::ModelParts present) {
      if (online && parts == weights::ModelParts::kAll && hub_.vet) hub_.vet(snapshot(), present);
    };
    vet(weights::ModelParts::kConfig);
    if (!has("tokenizer.json")) {
      if (!has("vocab.txt") && !(has("vocab.json") && has("merges.txt")) &&
          !std::ranges::any_of(weights::kSentencePieceFiles, has))
        return false;
      has("added_tokens.json");
      has("special_tokens_map.json");
    }
    if (parts == weights::ModelParts::kTokenizer) return true;
    vet(weights::ModelParts::kTokenizer);
    has(weights::kModelSettingsFile);
    if (generates()) has(weights::kGenerationFile);
    refusal_.clear();
    for (const std::string weights : weights::kWeightFiles) {
      if (has(weights)) return true;
      const std::string index = weights + weights::kIndexSuffix;
      if (has(index)) return std::ranges::all_of(weights::shard_names(snapshot() / index), has);
    }
    return false;
  }

  // Whether the cache knows of the one optional file that changes results, present or not.
  [[nodiscard]] bool knows_tokenizer_config() const {
    return fs::exists(snapshot() / "tokenizer_config.json") ||
           fs::exists(absence_marker("tokenizer_config.json"));
  }

  // Whoever filled the cache may have left it out, so it is asked for, at the cached commit.
  void add_generation_config() {
    try {
      if (generates()) obtain(weights::kGenerationFile, /*online=*/true);
    } catch (const Error& error) {
      log::warn("{}: going on without asking for its {}: {}", name_, weights::kGenerationFile,
                error.what());
    }
  }

  // False if the hub does not show the repository, and then `refusal` has its status.
  bool move_to_newest_commit() {
    const http::Response response = http::head(request("main", "config.json"));
    const std::string commit = response.header("x-repo-commit");
    if (!weights::is_plain_name(commit)) {
      refusal_ = fmt::format("HTTP {}", response.status);
      return false;
    }
    commit_ = commit;
    io::make_folder(snapshot());
    return true;
  }

  // Why `gather` failed, if the hub withheld a file rather than lacked it.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

  void record_commit() const {
    io::make_folder(main_ref().parent_path());
    io::write_file_atomically(main_ref(), commit_);
  }

 private:
  [[nodiscard]] bool generates() const {
    const std::string classes =
        to_line(read_json_object(snapshot() / "config.json").value("architectures", Json()));
    return std::ranges::any_of(
        std::array{"LMHead", "CausalLM", "Generation"},
        [&](const char* kind) { return classes.find(kind) != std::string::npos; });
  }

  [[nodiscard]] fs::path main_ref() const { return folder_ / "refs" / "main"; }
  [[nodiscard]] fs::path absence_marker(const std::string& file) const {
    return folder_ / ".no_exist" / commit_ / file;
  }
  [[nodiscard]] http::Request request(const std::string& revision, const std::string& file) const {
    return {.url = fmt::format("{}/{}/resolve/{}/{}", hub_.endpoint, name_, revision, file),
            .bearer_token = hub_.token,
            .patience = hub_.patience};
  }

  bool obtain(const std::string& file, bool online) {
    if (!commit_.empty() && fs::exists(snapshot() / file)) return true;
    if (!online || fs::exists(absence_marker(file))) return false;

    const http::Request source = request(commit_, file);
    const http::Response response = http::head(source);
    if (response.status == 404) {
      io::make_folder(absence_marker(file).parent_path());
      write_file(absence_marker(file), "");
    } else if (response.status >= 400 && refusal_.empty() &&
               !file.ends_with(weights::kIndexSuffix)) {
      // Not an error yet: some mirrors refuse any file that they lack, optional ones too.
      refusal_ = fmt::format("{}: HTTP {}", source.name(), response.status);
    }
    if (response.status >= 400) return false;
    const std::string etag = hub_etag(response);
    if (!weights::is_plain_name(etag))
      throw Error("{}: the reply has no usable ETag", source.name());

    const fs::path locks = hub_.cache / ".locks" / folder_.filename();
    const fs::path blob = folder_ / "blobs" / etag;
    io::make_folder(locks);
    io::make_folder(blob.parent_path());
    const io::FileLock lock = io::FileLock::wait_for_file(locks / (etag + ".lock"));
    if (!fs::exists(blob)) {
      log::info("downloading {} of {}", file, name_);
      // Not beside the blob: huggingface_hub would go on from a part there without asking whose it
      // is.
      const fs::path part = locks / (etag + ".part");
      download(source, part, io::Checksum::from_hub(etag));
      io::move_into_place(part, blob);
    }
    if (!fs::is_symlink(snapshot() / file))
      fs::create_symlink(fs::path("../../blobs") / etag, snapshot() / file);
    return fs::exists(snapshot() / file);
  }

  const Hub& hub_;
  std::string name_;
  fs::path folder_;
  std::string commit_;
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

Repository newest_repository(const Hub& hub, const std::string& name) {
  Repository typed(hub, name);
  if (typed.move_to_newest_commit()) return typed;
  // The hub redirects a name without its owner, but a mirror may not.
  if (const std::string owned = other_name(name); owned.size() > name.size()) {
    Repository repository(hub, owned);
    if (repository.move_to_newest_commit()) return repository;
  }
  throw InputError(
      "{}: no such folder, and {} has no such model ({}; a private or gated one needs HF_TOKEN)",
      name, without_secrets(hub.endpoint), typed.refusal());
}

}  // namespace

Hub Hub::from_environment() {
  const fs::path home =
      environment_variable("HF_HOME").value_or(user_cache_folder() / "huggingface");
  const fs::path token_file = environment_variable("HF_TOKEN_PATH").value_or(home / "token");
  Hub hub;
  hub.endpoint = environment_variable("HF_ENDPOINT").value_or(hub.endpoint);
  while (hub.endpoint.ends_with('/')) hub.endpoint.pop_back();
  hub.cache = environment_variable("HF_HUB_CACHE").value_or(home / "hub");
  hub.token = environment_variable("HF_TOKEN").value_or("");
  if (hub.token.empty() && fs::exists(token_file)) hub.token = trim(read_file(token_file));
  hub.offline = is_true("HF_HUB_OFFLINE") || is_true("TRANSFORMERS_OFFLINE");
  const std::string timeout = environment_variable("HF_HUB_DOWNLOAD_TIMEOUT").value_or("");
  if (const long seconds = std::strtol(timeout.c_str(), nullptr, 10); seconds > 0)
    hub.patience.stall_seconds = seconds;
  return hub;
}

std::filesystem::path locate_model(const std::string& name, weights::ModelParts parts,
                                   const Hub& hub) {
  if (fs::exists(name)) return name;
  const auto components = split(name, "/");
  if (components.size() > 2 || !std::ranges::all_of(components, weights::is_plain_name)) {
    throw InputError("{}: no such file or folder", name);
  }

  fs::path usable;
  for (const std::string& spelling : {name, other_name(name)}) {
    Repository cached(hub, spelling);
    if (!cached.gather(parts, /*online=*/false)) continue;
    if (hub.refresh) continue;
    if (parts == weights::ModelParts::kAll && !hub.offline) {
      Hub hasty = hub;
      hasty.patience = {.stall_seconds = std::min<std::int64_t>(hub.patience.stall_seconds, 10),
                        .retries = 0};
      Repository(hasty, spelling).add_generation_config();
    }
    if (parts == weights::ModelParts::kConfig || cached.knows_tokenizer_config())
      return cached.snapshot();
    usable = cached.snapshot();
  }

  try {
    if (hub.offline) throw http::Unreachable("{}", kOfflineCause);
    Repository repository = newest_repository(hub, name);
    if (!repository.gather(parts, /*online=*/true)) {
      if (!repository.refusal().empty()) {
        throw InputError("{}; a private or gated model needs an HF_TOKEN with access to it",
                         repository.refusal());
      }
      if (parts == weights::ModelParts::kConfig)
        throw InputError("{}: the repository lacks config.json", name);
      throw InputError(
          "{}: the repository lacks config.json, weights ({}) or a tokenizer (tokenizer.json, "
          "vocab.txt, vocab.json and merges.txt, or spiece.model)",
          name, fmt::join(weights::kWeightFiles, " or "));
    }
    repository.record_commit();
    return repository.snapshot();
  } catch (const http::Unreachable& error) {
    if (!usable.empty()) return usable;
    throw InputError("{}: no such folder, not in the cache {}, and not downloaded: {}", name,
                     hub.cache.string(), error.what());
  }
}

std::string hub_etag(const http::Response& response) {
  const std::string linked = response.header("x-linked-etag");
  return replace_all(replace_all(linked.empty() ? response.header("etag") : linked, "W/", ""), "\"",
                     "");
}

}  // namespace nlptrain::remote
