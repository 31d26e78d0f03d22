#include "download.h"

#include <optional>

#include "nlptrain/core/file.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/progress.h"
#include "nlptrain/core/system.h"

namespace nlptrain::remote {
namespace {

constexpr long kPartialContent = 206;
constexpr long kRangeNotSatisfiable = 416;

// What tells this content from any other that the address has had. A weak ETag does not.
std::string version_in(const http::Response& response) {
  const std::string etag = response.header("etag");
  return etag.empty() || etag.starts_with("W/") ? response.header("last-modified") : etag;
}

class Download {
 public:
  Download(const http::Request& request, fs::path part, bool has_checksum,
           std::uint64_t least_bytes)
      : request_(request),
        part_(std::move(part)),
        has_checksum_(has_checksum),
        least_bytes_(least_bytes) {}

  // Returns whether the file was pieced together.
  bool run() {
    http::persevere(request_.patience, [&] { attempt(); }, [&] { return bytes_held(); });
    fs::remove(version_file());

    return offset_ > 0;
  }

 private:
  [[nodiscard]] fs::path version_file() const { return part_.string() + ".version"; }
  [[nodiscard]] std::uint64_t bytes_held() const {
    return fs::exists(part_) ? fs::file_size(part_) : 0;
  }

  void attempt() {
    version_ = fs::exists(version_file()) ? read_file(version_file()) : "";
    offset_ = version_.empty() && !has_checksum_ ? 0 : bytes_held();
    http::Request request = request_;
    if (offset_ > 0) request.headers.push_back(fmt::format("Range: bytes={}-", offset_));
    if (offset_ > 0 && !version_.empty()) request.headers.push_back("If-Range: " + version_);

    std::optional<OutputFile> file;
    const http::Receiver receiver{.begin =
                                      [&](const http::Response& response) {
                                        file.emplace(open_for(response));
                                        received_ = 0;
                                        since_start_ = {};
                                        meter_.start_from(share().value_or(0));
                                      },
                                  .take =
                                      [&](std::string_view bytes) {
                                        file.value().write(bytes);
                                        received_ += bytes.size();
                                        report();
                                      }};
    http::Response response = http::attempt(request, &receiver);
    if (response.status == kRangeNotSatisfiable && offset_ > 0) start_again("the range is refused");
    if (!file) throw Refused(request_, std::move(response));
    file->close();
    if (total_ > 0 && bytes_held() > total_) start_again("more came than the file has");
    if (bytes_held() < total_) throw http::Interrupted(request_, "the file came in part");
    if (bytes_held() < least_bytes_) {
      throw http::Interrupted(request_,
                              fmt::format("only {} of the {} bytes that the server announced came",
                                          bytes_held(), least_bytes_));
    }
  }

  OutputFile open_for(const http::Response& response) {
    if (response.status != kPartialContent) {
      // The server ignores ranges, or the file has changed.
      offset_ = 0;
      total_ = std::strtoull(response.header("content-length").c_str(), nullptr, 10);
      OutputFile file(part_);
      write_file(version_file(), version_in(response));
      return file;
    }
    const std::string range = response.header("content-range");
    if (!range.starts_with(fmt::format("bytes {}-", offset_))) start_again("another range came");
    // Not every server heeds If-Range.
    if (!version_.empty() && !version_in(response).empty() && version_in(response) != version_)
      start_again("the file has changed");
    total_ = response.file_size();
    if (offset_ > 0) log::info("{}: going on from {:.1f} MB", request_.name(), megabytes(offset_));
    return OutputFile(part_, offset_ > 0 ? OutputFile::Mode::kAppend : OutputFile::Mode::kReplace);
  }

  [[noreturn]] void start_again(const char* cause) const {
    fs::remove(part_);
    throw http::Interrupted(request_, cause);
  }

  static double megabytes(std::uint64_t bytes) { return static_cast<double>(bytes) / 1e6; }

  [[nodiscard]] std::optional<double> share() const {
    if (total_ == 0) return std::nullopt;
    return megabytes(offset_ + received_) / megabytes(total_);
  }

  void report() {
    meter_.update(share(), fmt::format("{:.1f} MB, {:.1f} MB/s", megabytes(offset_ + received_),
                                       megabytes(received_) / since_start_.seconds()));
  }

  const http::Request& request_;
  fs::path part_;
  bool has_checksum_;
  std::uint64_t least_bytes_;
  std::string version_;
  std::uint64_t offset_ = 0;
  std::uint64_t total_ = 0;  // 0 if the server does not say.
  std::uint64_t received_ = 0;
  Stopwatch since_start_;
  ProgressMeter meter_{"downloading " + fs::path(request_.name()).filename().string()};
};

}  // namespace

void download(const http::Request& request, const std::filesystem::path& part,
              const io::Checksum& expected, std::uint64_t least_bytes) {
  constexpr int kMostPasses = 2;
  for (int pass = 1;; ++pass) {
    const bool is_pieced =
        Download(request, part, expected.kind != io::Checksum::Kind::kNone, least_bytes).run();
    const std::string mismatch = expected.mismatch(part);
    if (mismatch.empty()) return;
    fs::remove(part);
    if (!is_pieced || pass == kMostPasses) throw WrongChecksum("{}: {}", request.name(), mismatch);
    log::warn("{}: the pieces do not match the checksum; starting again", request.name());
  }
}

}  // namespace nlptrain::remote
