#include "nlptrain/io/read_progress.h"

#include <utility>

namespace nlptrain::io {
namespace {

thread_local ReadProgress* latest_progress = nullptr;

}  // namespace

ReadProgress::ReadProgress(const std::vector<fs::path>& files) : outer_(latest_progress) {
  for (const fs::path& file : files) {
    std::error_code error;
    const std::uint64_t size = fs::file_size(file, error);
    if (!error && positions_.emplace(file, 0).second) total_ += size;
  }
  latest_progress = this;
}

ReadProgress::~ReadProgress() {
  latest_progress = outer_;
}

double ReadProgress::fraction() const {
  std::uint64_t done = 0;
  for (const auto& [file, position] : positions_) done += position;
  return total_ == 0 ? 0 : static_cast<double>(done) / static_cast<double>(total_);
}

void ReadProgress::note(const std::string& file, std::uint64_t position) {
  if (latest_progress == nullptr) return;
  const auto found = latest_progress->positions_.find(file);
  if (found != latest_progress->positions_.end()) found->second = position;
}

}  // namespace nlptrain::io
