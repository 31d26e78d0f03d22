#include "nlptrain/core/log.h"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include <cstdio>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/strings.h"
#include "terminal.h"

namespace nlptrain::log {
namespace {

// Holds lines back until it is given a file: bad input must be found before any output is touched.
class DeferredFileSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  void open(const fs::path& path) {
    const std::scoped_lock lock(mutex_);
    file_.emplace(path, OutputFile::Mode::kAppend);
    write_pending();
  }

  // spdlog would swallow an exception from the sink itself.
  void rethrow_failure() {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    pending_.append(line.data(), line.size());
    write_pending();
  }
  void flush_() override {}

 private:
  void write_pending() {
    if (!file_) return;
    try {
      file_->write(std::exchange(pending_, {}));
    } catch (const Error&) {
      failure_ = std::current_exception();
      file_.reset();
    }
  }

  std::optional<OutputFile> file_;
  std::string pending_;
  std::exception_ptr failure_;
};

// Standard error, with any bar on the line below the last message.
class ConsoleSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  ConsoleSink() {
    if (terminal_columns()) set_level(spdlog::level::info);
  }

  void show_bar(std::string_view text) {
    if (should_log(spdlog::level::debug)) return;
    const std::scoped_lock lock(mutex_);
    bar_ = utf8_prefix(text, terminal_columns().value_or(1) - 1);
    draw("");
  }

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    draw({line.data(), line.size()});
  }
  void flush_() override {}

 private:
  // mpirun passes on only whole lines. So the bar ends by going up a line and down again, which
  // also lets other output write over it, where erasing a line could lose that output.
  void draw(std::string_view line) {
    const bool was_drawn = std::exchange(is_drawn_, !bar_.empty());
    std::string text = fmt::format("{}{}", was_drawn ? "\r\033[K" : "", line);
    if (is_drawn_ || (was_drawn && line.empty())) text += bar_ + "\033[A\n";
    std::fwrite(text.data(), 1, text.size(), stderr);
  }

  std::string bar_;
  bool is_drawn_ = false;
};

// None before `start`.
DeferredFileSink* file_sink(const spdlog::logger& logger) {
  return dynamic_cast<DeferredFileSink*>(logger.sinks().back().get());
}

std::shared_ptr<spdlog::logger> make_logger(std::string name, spdlog::sinks_init_list sinks,
                                            bool speaks) {
  auto logger = std::make_shared<spdlog::logger>(std::move(name), sinks);
  logger->set_pattern("%Y-%m-%d %H:%M:%S %v");
  logger->set_level(speaks ? spdlog::level::debug : spdlog::level::err);
  return logger;
}

constexpr const char* kDiversion = "diversion";

std::shared_ptr<spdlog::logger> present_logger() {
  const std::shared_ptr<spdlog::logger> diversion = spdlog::get(kDiversion);
  return diversion ? diversion : spdlog::default_logger();
}

void write_to(spdlog::logger& logger, Level level, std::string_view message) {
  if (level == Level::kWarning) {
    logger.warn("warning: {}", printable(message));
  } else {
    logger.log(level == Level::kInfo ? spdlog::level::info : spdlog::level::debug, "{}",
               printable(message));
  }
  if (DeferredFileSink* sink = file_sink(logger)) sink->rethrow_failure();
}

}  // namespace

std::string printable(std::string_view message) {
  std::string text;
  for (const char c : message) {
    const auto byte = static_cast<unsigned char>(c);
    // In UTF-8, the controls from U+0080 to U+009F are 0xc2 and then their own number.
    const bool is_upper_control = text.ends_with('\xc2') && byte >= 0x80 && byte <= 0x9f;
    if (is_upper_control) text.pop_back();
    if (is_upper_control || byte == 0x7f || (byte < ' ' && c != '\n' && c != '\t')) {
      text += fmt::format("\\x{:02x}", byte);
    } else {
      text += c;
    }
  }
  return text;
}

void start(bool speaks) {
  spdlog::set_default_logger(make_logger(
      "nlptrain", {std::make_shared<ConsoleSink>(), std::make_shared<DeferredFileSink>()}, speaks));
}

Diversion::Diversion(bool speaks) {
  spdlog::register_logger(make_logger(kDiversion, {std::make_shared<DeferredFileSink>()}, speaks));
}

Diversion::~Diversion() {
  spdlog::drop(kDiversion);
}

void copy_to_file(const std::filesystem::path& path) {
  if (DeferredFileSink* sink = file_sink(*present_logger())) {
    sink->open(path);
    sink->rethrow_failure();
  }
}

void write(Level level, std::string_view message) {
  write_to(*present_logger(), level, message);
}

void show_bar(std::string_view text) {
  const std::shared_ptr<spdlog::logger> logger = present_logger();
  auto* console = dynamic_cast<ConsoleSink*>(logger->sinks().front().get());
  if (console != nullptr && logger->should_log(spdlog::level::info))
    console->show_bar(replace_all(printable(text), "\n", " "));
}

void announce(Level level, std::string_view message) {
  write_to(*spdlog::default_logger(), level, message);
}

void failure(std::string_view message) {
  spdlog::error("error: {}", printable(message));
}

}  // namespace nlptrain::log
