#include "decoder.h"

#include "byte_alphabet.h"
#include "normalise/normaliser.h"
#include "split/splitter.h"

namespace nlptrain::text {
namespace {

using Tokens = Decoder::Tokens;

void fuse(Tokens& tokens) {
  std::string text;
  for (const Decoder::Token& token : tokens) text += token.text;
  tokens = {{valid_utf8(text)}};
}

void put_spaces_between(Tokens& tokens) {
  for (std::size_t i = 1; i < tokens.size(); ++i) tokens[i].text.insert(0, " ");
}

// A token that is not spelt in the alphabet stands for itself.
void decode_byte_level(Tokens& tokens) {
  for (auto& [text, is_added] : tokens) {
    if (!is_added) text = bytes_spelt_by(text).value_or(text);
  }
  fuse(tokens);
}

// A run of bytes that is not UTF-8 gives a U+FFFD for each.
void decode_byte_fallback(Tokens& tokens) {
  Tokens decoded;
  std::string bytes;
  const auto end_run = [&] {
    if (valid_prefix(bytes) < bytes.size()) {
      decoded.insert(decoded.end(), bytes.size(), {std::string(kReplacementText)});
    } else if (!bytes.empty()) {
      decoded.push_back({bytes});
    }
    bytes.clear();
  };
  for (Decoder::Token& token : tokens) {
    if (const auto byte = fallback_byte(token.text)) {
      bytes += *byte;
      continue;
    }
    end_run();
    decoded.push_back(std::move(token));
  }
  end_run();
  tokens = std::move(decoded);
}

// `cleanup` is not applied: callers rely on the space before each word.
Decoder::Step wordpiece_step(const LargeJson& step) {
  return [prefix = string_at(step, "prefix", "##")](Tokens& tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      std::string& text = tokens[i].text;
      if (text.size() > prefix.size() && text.starts_with(prefix)) {
        text.erase(0, prefix.size());
      } else if (i > 0) {
        text.insert(0, " ");
      }
    }
  };
}

Decoder::Step word_end_step(const LargeJson& step) {
  const std::string suffix = string_at(step, "suffix", "</w>");
  if (suffix.empty()) throw InputError("BPEDecoder: the suffix is empty");
  return [=](Tokens& tokens) {
    for (auto& [text, is_added] : tokens) {
      if (is_added) {
        text += ' ';
      } else {
        text = replace_all(text, suffix, " ");
      }
    }
    if (!tokens.empty() && tokens.back().text.ends_with(' ')) tokens.back().text.pop_back();
  };
}

Decoder::Step metaspace_step(const LargeJson& step) {
  const bool is_prepended = prepend_scheme_of(step) != PrependScheme::kNever;
  return [is_prepended, mark = character_at(step, "replacement")](Tokens& tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i)
      tokens[i].text = replace_all(tokens[i].text, mark, i == 0 && is_prepended ? "" : " ");
  };
}

Decoder::Step replace_step(const LargeJson& step) {
  return [normaliser = Normaliser(Steps(1, step))](Tokens& tokens) {
    Normaliser::Buffers buffers;
    for (Decoder::Token& token : tokens) token.text = normaliser.apply({token.text}, buffers).text;
  };
}

Decoder::Step strip_step(const LargeJson& step) {
  return [content = character_at(step, "content"), start = whole_number(step.at("start")),
          stop = whole_number(step.at("stop"))](Tokens& tokens) {
    for (Decoder::Token& token : tokens) {
      std::string_view text = token.text;
      for (int n = 0; n < start && text.starts_with(content); ++n)
        text.remove_prefix(content.size());
      for (int n = 0; n < stop && text.ends_with(content); ++n) text.remove_suffix(content.size());
      token.text = std::string(text);
    }
  };
}

Decoder::Step decoder_step(const LargeJson& step) {
  const std::string type = type_of(step);
  if (type == "ByteLevel") return decode_byte_level;
  if (type == "ByteFallback") return decode_byte_fallback;
  if (type == "Fuse") return fuse;
  if (type == "WordPiece") return wordpiece_step(step);
  if (type == "BPEDecoder") return word_end_step(step);
  if (type == "Metaspace") return metaspace_step(step);
  if (type == "Replace") return replace_step(step);
  if (type == "Strip") return strip_step(step);
  refuse_step("decoder", step);
}

std::size_t bytes_in(const Tokens& tokens) {
  std::size_t bytes = 0;
  for (const Decoder::Token& token : tokens) bytes += token.text.size();
  return bytes;
}

}  // namespace

Decoder::Decoder(const Steps& steps) {
  for (const LargeJson& step : steps) steps_.push_back(decoder_step(step));
  if (steps.empty()) steps_.emplace_back(put_spaces_between);
}

std::string Decoder::decode(Tokens tokens) const {
  const std::size_t bytes = bytes_in(tokens) + tokens.size();
  for (const Step& step : steps_) {
    step(tokens);
    require_modest_growth(bytes, bytes_in(tokens));
  }
  fuse(tokens);
  return std::move(tokens.front().text);
}

}  // namespace nlptrain::text
