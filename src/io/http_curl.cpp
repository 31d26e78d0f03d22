#include <curl/curl.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <thread>

#include "http.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"

namespace nlptrain::io::http {
namespace {

constexpr int kAttempts = 4;
constexpr long kMaxRedirects = 10;
constexpr long kConnectSeconds = 15;
constexpr long kDefaultStallSeconds = 60;

long stall_seconds() {
  const std::string text = environment_variable("HF_HUB_DOWNLOAD_TIMEOUT").value_or("");
  const long seconds = std::strtol(text.c_str(), nullptr, 10);
  return seconds > 0 ? seconds : kDefaultStallSeconds;
}

// One request. With a path it is a GET into that file, otherwise a HEAD.
class Transfer {
 public:
  Transfer(const Request& request, const fs::path& path) {
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "nlptrain");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, stall_seconds());
    set(CURLOPT_ACCEPT_ENCODING, "identity");
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
      if (const auto bundle = environment_variable(name)) set(CURLOPT_CAINFO, bundle->c_str());
    }
    if (!request.bearer_token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request.bearer_token.c_str());
    }
    if (path.empty()) {
      set(CURLOPT_NOBODY, 1L);
      return;
    }
    file_.emplace(path);
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, kMaxRedirects);
    set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
    set(CURLOPT_WRITEDATA, this);
  }

  CURLcode run(Response& response) {
    const CURLcode code = curl_easy_perform(curl_.get());
    if (write_failure_) std::rethrow_exception(write_failure_);
    if (file_) file_->close();
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &response.status);
    curl_header* header = nullptr;
    while ((header = curl_easy_nextheader(curl_.get(), CURLH_HEADER, -1, header)) != nullptr) {
      response.headers[ascii_lowercase(header->name)] = header->value;
    }
    char* absolute = nullptr;  // NOLINT(misc-const-correctness): libcurl demands this type.
    curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &absolute);
    if (absolute != nullptr) response.headers["location"] = absolute;
    return code;
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(curl_.get(), option, value);
  }

  static std::size_t receive(char* data, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      if (transfer.file_) transfer.file_->write(std::string_view(data, count));
      return count;
    } catch (const Error&) {
      transfer.write_failure_ = std::current_exception();
      return 0;
    }
  }

  std::unique_ptr<CURL, void (*)(CURL*)> curl_{curl_easy_init(), curl_easy_cleanup};
  std::optional<OutputFile> file_;
  std::exception_ptr write_failure_;
};

Response with_retries(const Request& request, const fs::path& path) {
  for (int attempt = 1;; ++attempt) {
    Response response;
    const CURLcode code = Transfer(request, path).run(response);
    if (code == CURLE_OK && response.status != 429 && response.status < 500) return response;
    const bool no_route = code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT;
    if (no_route || attempt == kAttempts) {
      throw Unreachable(
          "{}: {}", request.url,
          code == CURLE_OK ? fmt::format("HTTP {}", response.status) : curl_easy_strerror(code));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(250) *
                                (1U << static_cast<unsigned>(attempt)));
  }
}

std::string origin_of(const std::string& url) {
  return url.substr(0, url.find('/', url.find("//") + 2));
}

std::string digest_of(const fs::path& path, const EVP_MD* algorithm, const std::string& prefix) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  EVP_DigestInit_ex(context.get(), algorithm, nullptr);
  const auto add = [&](std::string_view bytes) {
    EVP_DigestUpdate(context.get(), bytes.data(), bytes.size());
  };
  add(prefix);
  InputFile(path).for_each_block(add);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  EVP_DigestFinal_ex(context.get(), digest.data(), &length);
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(length), ""));
}

bool matches_etag(const fs::path& path, const std::string& etag) {
  constexpr std::size_t kSha256Digits = 64;
  constexpr std::size_t kSha1Digits = 40;
  if (etag.size() == kSha256Digits) return digest_of(path, EVP_sha256(), "") == etag;
  if (etag.size() != kSha1Digits) return true;
  return digest_of(path, EVP_sha1(), fmt::format("blob {}{}", fs::file_size(path), '\0')) == etag;
}

}  // namespace

Response head(const Request& request) {
  Request next = request;
  for (long redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    Response response = with_retries(next, {});
    const auto location = response.headers.find("location");
    if (response.status / 100 != 3 || location == response.headers.end() ||
        origin_of(location->second) != origin_of(request.url)) {
      return response;
    }
    next.url = location->second;
  }
  throw Unreachable("{}: too many redirects", request.url);
}

void download(const Request& request, const std::filesystem::path& path, const std::string& etag) {
  const Response response = with_retries(request, path);
  if (response.status != 200) throw Error("{}: HTTP {}", request.url, response.status);
  if (!matches_etag(path, etag))
    throw Error("{}: the download does not match its checksum {}", request.url, etag);
}

}  // namespace nlptrain::io::http
