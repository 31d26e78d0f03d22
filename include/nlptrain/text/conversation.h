#pragma once

#include <cstddef>
#include <set>

#include "nlptrain/core/json.h"

namespace nlptrain::text {

/// In the form that `apply_chat_template` takes.
struct Conversation {
  /// Each has a `role` and a `content`, which is text for all but a tool. Each of its `tool_calls`,
  /// if it has any, has a `function` with a `name`.
  Json messages = Json::array();
  Json tools;                       ///< A list, or null.
  std::set<std::size_t> untrained;  ///< Assistant's turns that are only context.

  [[nodiscard]] bool is_reply(std::size_t turn) const {
    return messages[turn]["role"] == "assistant";
  }
};

}  // namespace nlptrain::text
