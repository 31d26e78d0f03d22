#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/config/options.h"
#include "nlptrain/remote/sources.h"
#include "nlptrain/text/chat_template.h"

namespace nlptrain::tasks {

/// How records become tokens: the keys that the chat task shares with `nlptrain tokenize`.
struct ChatOptions {
  std::string prompt_column;
  std::string response_column;
  std::string chat_template;
  /// Never the clock's, or ranks, caches and reruns could differ.
  std::chrono::sys_days date = std::chrono::year(2024) / 7 / 26;
  text::TrainOn train_on = text::TrainOn::kAssistant;

  [[nodiscard]] config::Options options();

  /// `model` is where `tokenizer` came from. Collective.
  [[nodiscard]] text::ChatTemplate load_template(
      const comm::Communicator& ranks, remote::Sources& sources,
      const std::shared_ptr<const text::Tokenizer>& tokenizer,
      const std::filesystem::path& model) const;
};

}  // namespace nlptrain::tasks
