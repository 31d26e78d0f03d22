#include <curl/curl.h>

#include <exception>
#include <memory>

#include "http.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::remote::http {
namespace {

// Of a listing or an error page.
constexpr std::size_t kLargestHeldBody = std::size_t{64} << 20U;

// One per thread, so that a folder's files come over one connection.
CURL* fresh_handle() {
  thread_local const std::unique_ptr<CURL, void (*)(CURL*)> kHandle{curl_easy_init(),
                                                                    curl_easy_cleanup};
  curl_easy_reset(kHandle.get());
  return kHandle.get();
}

bool is_lasting(CURLcode code) {
  return code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
         code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
         code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL;
}

class Transfer {
 public:
  Transfer(const Request& request, const Receiver* receiver)
      : request_(request), receiver_(receiver) {
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "nlptrain");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.patience.stall_seconds));
    // Stores label a .gz file as encoded, and its checksum is of the packed bytes.
    set(CURLOPT_ACCEPT_ENCODING, "identity");
    set(CURLOPT_HTTP_CONTENT_DECODING, 0L);
    set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_NOBODY, request.is_head ? 1L : 0L);
    set(CURLOPT_TIMEOUT, static_cast<long>(request.longest_seconds));
    if (!request.body.empty()) set(CURLOPT_POSTFIELDS, request.body.c_str());
    if (const std::string file = certificate_bundle(request.sign != nullptr); !file.empty())
      set(CURLOPT_CAINFO, file.c_str());
    for (const std::string& line : request.headers) add_header(line);
    set_credentials();
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  Response run() {
    const CURLcode code = curl_easy_perform(curl_);
    if (failure_) std::rethrow_exception(failure_);
    if (is_lasting(code)) throw Unreachable("{}: {}", request_.name(), curl_easy_strerror(code));
    if (code == CURLE_COULDNT_CONNECT) throw NoConnection(request_, curl_easy_strerror(code));
    if (code != CURLE_OK) throw Interrupted(request_, curl_easy_strerror(code));
    begin();
    char* absolute = nullptr;  // NOLINT(misc-const-correctness): libcurl demands this type.
    curl_easy_getinfo(curl_, CURLINFO_REDIRECT_URL, &absolute);
    if (absolute != nullptr) response_.headers["location"] = absolute;
    return std::move(response_);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(curl_, option, value);
  }

  void add_header(const std::string& line) {
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  }

  void set_credentials() {
    if (!request_.login.empty()) set(CURLOPT_USERPWD, request_.login.c_str());
    if (!request_.bearer_token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request_.bearer_token.c_str());
    }
    if (!request_.sign) return;
    for (const std::string& line : request_.sign(request_)) add_header(line);
  }

  // Once the headers are in.
  void begin() {
    if (response_.status != 0) return;
    curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &response_.status);
    curl_header* header = nullptr;
    while ((header = curl_easy_nextheader(curl_, CURLH_HEADER, -1, header)) != nullptr)
      response_.headers[ascii_lowercase(header->name)] = header->value;
    if (!response_.is_success()) receiver_ = nullptr;
    if (receiver_ != nullptr) receiver_->begin(response_);
  }

  void take(std::string_view bytes) {
    begin();
    if (receiver_ != nullptr) {
      receiver_->take(bytes);
    } else if (response_.body.append(bytes).size() > kLargestHeldBody) {
      throw Unreachable("{}: the reply is far longer than it should be", request_.name());
    }
  }

  static std::size_t receive(char* data, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      transfer.take({data, count});
      return count;
    } catch (const std::exception&) {
      transfer.failure_ = std::current_exception();
      return 0;
    }
  }

  const Request& request_;
  const Receiver* receiver_;
  CURL* curl_ = fresh_handle();
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  Response response_;
  std::exception_ptr failure_;
};

}  // namespace

Response transfer(const Request& request, const Receiver* receiver) {
  return Transfer(request, receiver).run();
}

}  // namespace nlptrain::remote::http
