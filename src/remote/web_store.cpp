// Plain HTTP, which cannot list a folder.

#include "nlptrain/core/strings.h"
#include "store.h"

namespace nlptrain::remote {
namespace {

// Ends a transfer once its headers are in, since a server may ignore the range.
struct Enough : std::exception {};

http::Response first_byte(http::Request request) {
  request.headers.emplace_back("Range: bytes=0-0");
  http::Response response;
  const http::Receiver receiver{.begin = [&](const http::Response& begun) { response = begun; },
                                .take = [](std::string_view) { throw Enough(); }};
  try {
    http::persevere(request.patience, [&] { response = http::attempt(request, &receiver); });
  } catch (const Enough&) {  // NOLINT(bugprone-empty-catch)
  }
  return response;
}

std::string page_version_in(const http::Response& response) {
  const std::string mark = response.header("etag") + response.header("last-modified");
  const std::string size = response.file_size() > 0 ? std::to_string(response.file_size()) : "";
  return mark.empty() && size.empty() ? "" : mark + " " + size;
}

class WebStore final : public Store {
 public:
  WebStore(Url location, const http::Patience& patience)
      : location_(std::move(location)), patience_(patience) {}

  [[nodiscard]] std::string identity() const override {
    return without_signature(location_.text());
  }

  std::optional<RemoteFile> find(const std::string& name) override {
    if (location_.query.find(kRedacted) != std::string::npos) {
      throw InputError("{}: a secret was left out when this address was saved; give it again",
                       without_secrets(location_.text()));
    }
    Url url = location_;
    url.path = below(url.path.empty() ? "/" : url.path, percent_encode(name, "/"));
    url.path = percent_encode(url.path, "/%!$&'()*+,;=:@");
    const http::Request request{.url = url.text(), .patience = patience_};
    http::Request head = request;
    head.is_head = true;
    http::Response response = http::send(head);
    // A signed address is good for one method only, and some servers know no other.
    if (!response.is_success() && (name.empty() || response.status != http::kNotFound))
      response = first_byte(request);
    if (!response.is_success()) {
      if (status_ == 0) status_ = response.status;
      return std::nullopt;
    }
    return RemoteFile{.name = name,
                      .request = request,
                      .version = page_version_in(response),
                      .is_web_page = response.header("content-type").starts_with("text/html"),
                      .bytes = response.file_size()};
  }

  std::optional<std::vector<RemoteFile>> list() override { return std::nullopt; }

  [[nodiscard]] std::string absence() const override {
    const bool looks_like_folder =
        location_.path.ends_with('/') || location_.path.find('*') != std::string::npos;
    return fmt::format(
        "HTTP {}{}", status_,
        looks_like_folder ? "; HTTP cannot list a folder, so name a file or an archive" : "");
  }

 private:
  Url location_;
  http::Patience patience_;
  long status_ = 0;  // Of the first refusal.
};

}  // namespace

std::unique_ptr<Store> open_web(const Url& location, const http::Patience& patience) {
  return std::make_unique<WebStore>(location, patience);
}

}  // namespace nlptrain::remote
