// Small tokenizers, loaded from files as a user's are.

#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nlptrain/core/strings.h"
#include "nlptrain/text/tokenizer_files.h"
#include "support/scratch.h"

namespace nlptrain::text {

using Files = std::map<std::string, std::string>;

inline std::unique_ptr<Tokenizer> load(const Files& files) {
  const testing::Scratch scratch;
  for (const auto& [name, content] : files) scratch.write(name, content);
  return load_tokenizer(scratch.path());
}

inline std::string error_in(const Files& files) {
  return testing::message_of([&] { load(files); });
}

/// `file` as a `tokenizer.json`, after the JSON merge patch.
inline Files patched(Json file, const std::string& patch, Files others = {}) {
  file.merge_patch(Json::parse(patch));
  others["tokenizer.json"] = file.dump();
  return others;
}

/// A byte-level vocabulary in which a byte's id is its value.
inline Json byte_vocabulary() {
  Json ids;
  int spare = 0x100;
  for (int byte = 0; byte < 256; ++byte) {
    const bool visible = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    ids[Json::parse(fmt::format(R"("\u{:04x}")", visible ? byte : spare++)).get<std::string>()] =
        byte;
  }
  return ids;
}

/// GPT-2's pipeline. The merged tokens follow the bytes, and then come the added ones.
inline Json byte_level_json(const MergeRules& merges = {},
                            const std::vector<AddedToken>& added = {}) {
  Json file = Json::parse(R"({"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
                              "decoder": {"type": "ByteLevel"}, "model": {"merges": []}})");
  Json ids = byte_vocabulary();
  std::size_t id = ids.size();
  for (const auto& [left, right] : merges) {
    ids[left + right] = id++;
    file["model"]["merges"].push_back(Json::array({left, right}));
  }
  file["model"]["vocab"] = ids;
  for (const auto& [content, special, normalised, lstrip, rstrip, single_word] : added) {
    file["added_tokens"].push_back({{"id", id++},
                                    {"content", content},
                                    {"special", special},
                                    {"normalized", normalised},
                                    {"lstrip", lstrip},
                                    {"rstrip", rstrip},
                                    {"single_word", single_word}});
  }
  return file;
}

inline Tokenizer byte_level(const MergeRules& merges = {},
                            const std::vector<AddedToken>& added = {},
                            const std::string& patch = "{}") {
  return *load(patched(byte_level_json(merges, added), patch));
}

/// The tokens, with spaces between.
inline std::string spelt(const Tokenizer& tokenizer, const TokenIds& ids) {
  std::vector<std::string> tokens;
  for (const TokenId id : ids) tokens.push_back(tokenizer.token(id));
  return join(tokens, " ");
}

inline std::string encoded(const Tokenizer& tokenizer, std::string_view text) {
  return spelt(tokenizer, tokenizer.encode(text));
}

/// The part of the text that each token stands for, with bars between.
inline std::string sources_of(const Tokenizer& tokenizer, std::string_view text) {
  std::vector<std::string> parts;
  for (const auto [begin, end] : tokenizer.encode_with_offsets(text).offsets)
    parts.emplace_back(text.substr(begin, end - begin));
  return join(parts, "|");
}

}  // namespace nlptrain::text
