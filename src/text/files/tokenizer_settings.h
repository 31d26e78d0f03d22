#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tokenizer_json.h"

namespace nlptrain::text {

/// In the order in which `transformers` gives ids to those that the vocabulary lacks.
inline constexpr std::array kRoles{"bos_token", "eos_token", "unk_token", "sep_token",
                                   "pad_token", "cls_token", "mask_token"};

/// The class that `AutoTokenizer` would pick. A model's own overrules parts of
/// `tokenizer.json`; the generic one takes it as it is.
enum class TokenizerClass : std::uint8_t { kGeneric, kGpt2, kRoberta, kT5, kXlmRoberta, kMarian };

/// What the small files beside a vocabulary say.
struct TokenizerSettings {
  TokenizerClass tokenizer_class = TokenizerClass::kGeneric;
  std::string class_name;  ///< As it is to be saved.
  bool add_prefix_space = false;
  bool trims_offsets = true;
  bool add_bos_token = false;
  bool add_eos_token = false;
  bool cleans_spaces = false;
  std::int64_t sentinels = 0;  ///< How many `<extra_id_N>` T5 has.
  bool with_segments = false;  ///< The model is given token types.
  std::map<std::string, std::string> roles;
  /// Those with a role and the extra ones, which have no ids here.
  std::vector<AddedToken> special;
  std::map<std::int64_t, AddedToken> added;  ///< By id.
  bool added_is_current = false;             ///< `added` outranks the list in `tokenizer.json`.
};

/// An InputError if the files name a class that is not BERT's, or like it, or the generic one.
void require_bert_class(const fs::path& folder);

std::string sentinel_token(std::int64_t number);

/// Reads `tokenizer_config.json`, `config.json`, and the older `special_tokens_map.json` and
/// `added_tokens.json`. Any of them may be absent. The class is `otherwise` if none names one;
/// one that is not known to suit the algorithm is an InputError.
TokenizerSettings read_tokenizer_settings(const fs::path& folder, Algorithm algorithm,
                                          TokenizerClass otherwise = TokenizerClass::kGeneric);

}  // namespace nlptrain::text
