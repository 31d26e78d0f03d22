#include "hub.h"

#include <wordexp.h>

#include "download.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/file_lock.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/weights/model_files.h"
#include "store.h"

namespace nlptrain::remote {
namespace {

bool is_true(const char* variable) {
  const std::string value = ascii_lowercase(environment_variable(variable).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

// With `~` and `$NAME` expanded, as huggingface_hub does. Quotes keep spaces and wildcards.
fs::path path_in(const char* variable, const fs::path& otherwise) {
  std::string text = environment_variable(variable).value_or(otherwise);
  if (text.find_first_of("\"\\") != std::string::npos) return text;
  const std::size_t home = text.starts_with('~') ? text.find('/') + 1 : 0;
  const std::string word =
      text == "~" ? text : fmt::format("{}\"{}\"", text.substr(0, home), text.substr(home));
  wordexp_t words{};
  if (::wordexp(word.c_str(), &words, WRDE_NOCMD | WRDE_UNDEF) != 0) return text;
  fs::path expanded = words.we_wordc == 1 ? words.we_wordv[0] : text;
  ::wordfree(&words);
  return expanded;
}

void make_parent_in_cache(const fs::path& file) {
  blaming("HF_HUB_CACHE", [&] {
    io::make_folder(file.parent_path());
    io::require_writable(file.parent_path());
  });
}

}  // namespace

Hub hub_for(const Config& config) {
  const fs::path home = path_in("HF_HOME", user_cache_folder() / "huggingface");
  Hub hub{.endpoint = environment_variable("HF_ENDPOINT").value_or("https://huggingface.co"),
          .cache = path_in("HF_HUB_CACHE", path_in("HUGGINGFACE_HUB_CACHE", home / "hub")),
          .token = environment_variable("HF_TOKEN").value_or(""),
          .offline = config.offline || is_true("HF_HUB_OFFLINE") || is_true("TRANSFORMERS_OFFLINE"),
          .refresh = config.refresh};
  while (hub.endpoint.ends_with('/')) hub.endpoint.pop_back();
  const fs::path token_file = path_in("HF_TOKEN_PATH", home / "token");
  if (hub.token.empty() && fs::exists(token_file)) hub.token = trim(read_file(token_file));
  const std::string timeout = environment_variable("HF_HUB_DOWNLOAD_TIMEOUT").value_or("");
  if (const long seconds = std::strtol(timeout.c_str(), nullptr, 10); seconds > 0)
    hub.patience.stall_seconds = seconds;
  hub.patience = {config.timeout.value_or(hub.patience.stall_seconds),
                  config.retries.value_or(hub.patience.retries)};
  return hub;
}

HubRepository::HubRepository(Hub hub, Kind kind, const std::string& name, std::string revision)
    : hub_(std::move(hub)),
      kind_(kind),
      name_(name),
      revision_(std::move(revision)),
      folder_(hub_.cache /
              ((kind == Kind::kModel ? "models--" : "datasets--") + replace_all(name, "/", "--"))) {
}

bool HubRepository::take_cached_commit() {
  const fs::path ref = folder_ / "refs" / revision_;
  if (fs::exists(folder_ / "snapshots" / revision_)) commit_ = revision_;
  if (fs::exists(ref)) commit_ = trim(read_file(ref));
  return has_commit();
}

void HubRepository::record_commit() const {
  const fs::path ref = folder_ / "refs" / revision_;
  if (revision_ == commit_ || (fs::exists(ref) && read_file(ref) == commit_)) return;
  make_parent_in_cache(ref);
  io::write_file_atomically(ref, commit_);
}

http::Request HubRepository::request_at(const std::string& revision,
                                        const std::string& file) const {
  return {.url = fmt::format("{}/{}{}/resolve/{}/{}", hub_.endpoint,
                             kind_ == Kind::kModel ? "" : "datasets/", percent_encode(name_, "/"),
                             percent_encode(revision), percent_encode(file, "/")),
          .bearer_token = hub_.token,
          .patience = hub_.patience};
}

http::Request HubRepository::tree_request(const std::string& folder) const {
  http::Request listing = request(folder);
  listing.url =
      fmt::format("{}/api/{}/{}/tree/{}?recursive=true", hub_.endpoint,
                  kind_ == Kind::kModel ? "models" : "datasets", percent_encode(name_, "/"),
                  below(percent_encode(revision_), percent_encode(folder)));
  return listing;
}

http::Response HubRepository::head(const std::string& file) {
  http::Response reply = http::head(request_at(has_commit() ? commit_ : revision_, file));
  const std::string commit = reply.header("x-repo-commit");
  if (!has_commit() && weights::is_plain_name(commit)) commit_ = commit;
  return reply;
}

fs::path HubRepository::fetch(const std::string& file, const http::Response& reply, bool again) {
  const std::string etag = hub_etag(reply);
  if (!has_commit() || !weights::is_plain_name(etag))
    throw Error("{}: the reply lacks X-Repo-Commit or a usable ETag", request(file).name());
  const io::Checksum checksum = io::Checksum::from_hub(etag);
  fs::path blob = folder_ / "blobs" / etag;
  const fs::path link = snapshot() / file;
  const auto needs_download = [&] {
    return again || !fs::exists(blob) || !checksum.mismatch(blob).empty();
  };
  // Before the lock, so that a full cache may be read-only.
  if (fs::exists(link) && !needs_download()) return blob;

  const fs::path locks = hub_.cache / ".locks" / folder_.filename();
  for (const fs::path& place : {locks / etag, blob, link}) make_parent_in_cache(place);
  const io::FileLock lock = io::FileLock::wait_for_file(locks / (etag + ".lock"));
  if (needs_download()) {
    log::info("downloading {} of {}", file, name_);
    // Not beside the blob, where huggingface_hub would resume it as its own.
    const fs::path part = locks / (etag + ".part");
    if (again) fs::remove(part);
    download(request_at(commit_, file), part, checksum);
    io::move_into_place(part, blob);
  }
  if (!fs::exists(link)) {
    fs::remove(link);
    fs::create_symlink(blob.lexically_relative(link.parent_path()), link);
  }
  return blob;
}

fs::path HubRepository::missing_marker(const std::string& file) const {
  return folder_ / ".no_exist" / commit_ / file;
}

bool HubRepository::is_known_missing(const std::string& file) const {
  return fs::exists(missing_marker(file));
}

void HubRepository::record_if_missing(const std::string& file, const http::Response& reply) const {
  if (!is_missing_entry(reply) || reply.header("x-repo-commit") != commit_) return;
  make_parent_in_cache(missing_marker(file));
  write_file(missing_marker(file), "");
}

std::string hub_etag(const http::Response& response) {
  const std::string linked = response.header("x-linked-etag");
  return replace_all(replace_all(linked.empty() ? response.header("etag") : linked, "W/", ""), "\"",
                     "");
}

bool is_missing_entry(const http::Response& response) {
  return response.status == http::kNotFound && response.header("x-error-code") == "EntryNotFound";
}

}  // namespace nlptrain::remote
