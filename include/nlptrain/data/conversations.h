#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/data/columns.h"
#include "nlptrain/records/dialect.h"
#include "nlptrain/text/conversation.h"

namespace nlptrain::data {

struct ConversationLayout {
  std::string prompt_column;  ///< Empty for the usual ones.
  std::string response_column;
  bool needs_response = true;  ///< If not, a plain file has a prompt a line.
  records::Dialect dialect;
  std::optional<ColumnNames> kept;  ///< As `ColumnChooser` takes them.
};

struct ConversationRow {
  text::Conversation conversation;
  std::string place;
  std::string kept;
};

/// Streams records with `messages`, ShareGPT's `conversations`, Alpaca's columns or a prompt and
/// its response, until `consume` returns false. Returns `ColumnChooser::account`.
std::string read_conversations(const std::vector<std::filesystem::path>& files,
                               const ConversationLayout& layout,
                               const std::function<bool(ConversationRow)>& consume);

}  // namespace nlptrain::data
