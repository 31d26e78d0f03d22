#pragma once

#include <filesystem>
#include <string>

#include "nlptrain/core/json.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

/// What a model's files say of how a conversation is written.
struct ChatFormat {
  std::string origin;  ///< The template's file, for messages.
  std::string source;
  std::string tool_source;               ///< If conversations with tools have their own template.
  Json special_tokens = Json::object();  ///< `bos_token` and the like.
  TokenIds ends;                         ///< By its tokenizer and its generation config.

  /// Into a folder to which the tokenizer has been saved.
  void save(const std::filesystem::path& folder) const;
};

/// `model` is where `tokenizer` came from. The template is the model's own, unless `other` names a
/// template's file, a `tokenizer_config.json` or a model's folder. An InputError if there is none.
ChatFormat read_chat_format(const Tokenizer& tokenizer, const std::filesystem::path& model,
                            const std::filesystem::path& other = {});

}  // namespace nlptrain::text
