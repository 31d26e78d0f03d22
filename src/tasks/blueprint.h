#pragma once

#include <memory>
#include <optional>
#include <string>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/core/file.h"
#include "nlptrain/models/bert_config.h"
#include "nlptrain/tasks/model_source.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::tasks {

/// Of what nlptrain adds to an exported `config.json`, and of its tensors' names.
constexpr int kModelFormatVersion = 1;

/// What a model folder, or the config alone, says about an encoder before any weight is read.
struct Blueprint {
  std::string key;  ///< The config key that names the model, for messages.
  fs::path folder;  ///< Empty for a model from scratch.
  Json stored;      ///< The folder's `config.json`, or an empty object.
  models::BertConfig encoder;
  std::shared_ptr<const text::Tokenizer> tokenizer;

  [[nodiscard]] std::string config_file() const { return folder / "config.json"; }
  /// Of the tokenizer, the config and the weights, all of which it reads.
  [[nodiscard]] std::string fingerprint() const;
};

/// Finds the model, downloading it if need be. Fills in the sizes of one from scratch. Collective.
Blueprint read_blueprint(const comm::Communicator& ranks, ModelSource& source,
                         const std::string& key = "model.pretrained");

/// Settles one size: a stored model's is final, and otherwise the user's beats the default.
void settle_size(const char* key, const std::optional<std::int64_t>& asked, bool is_stored,
                 std::int64_t& size);

void require_heads_divide(const char* key, std::int64_t heads, std::int64_t width);

}  // namespace nlptrain::tasks
