#include "sentencepiece_model.h"

#include <bit>
#include <cmath>
#include <functional>

#include "../characters.h"
#include "../families.h"

namespace nlptrain::text {
namespace {

[[noreturn]] void refuse_damage() {
  throw InputError("not a SentencePiece model, or a damaged one");
}

// One field of a Protocol Buffers message: a number, or bytes.
struct Field {
  std::uint64_t tag = 0;
  std::uint64_t number = 0;
  std::string_view bytes;
};

std::string_view take_bytes(std::string_view& message, std::uint64_t count) {
  if (count > message.size()) refuse_damage();
  const std::string_view taken = message.substr(0, count);
  message.remove_prefix(count);
  return taken;
}

std::uint64_t take_varint(std::string_view& message) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take_bytes(message, 1).front());
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  refuse_damage();
}

std::uint64_t take_fixed(std::string_view& message, unsigned bytes) {
  std::uint64_t value = 0;
  for (unsigned i = 0; i < bytes; ++i)
    value |= std::uint64_t{static_cast<unsigned char>(take_bytes(message, 1).front())} << (8 * i);
  return value;
}

void for_each_field(std::string_view message, const std::function<void(const Field&)>& visit) {
  enum class Wire : std::uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };
  while (!message.empty()) {
    const std::uint64_t key = take_varint(message);
    const auto is = [&](Wire wire) { return (key & 7U) == static_cast<std::uint64_t>(wire); };
    Field field{.tag = key >> 3U};
    if (is(Wire::kVarint)) {
      field.number = take_varint(message);
    } else if (is(Wire::kBytes)) {
      field.bytes = take_bytes(message, take_varint(message));
    } else if (is(Wire::kFixed32) || is(Wire::kFixed64)) {
      field.number = take_fixed(message, is(Wire::kFixed32) ? 4 : 8);
    } else {
      refuse_damage();
    }
    visit(field);
  }
}

// The tags are those of sentencepiece_model.proto.

void add_piece(std::string_view message, Definition& definition) {
  constexpr std::uint64_t kText = 1;
  constexpr std::uint64_t kScore = 2;
  constexpr std::uint64_t kType = 3;
  constexpr std::uint64_t kUnknownType = 2;
  constexpr std::uint64_t kUserDefinedType = 4;
  const auto id = static_cast<TokenId>(definition.tokens.size());
  std::string& token = definition.tokens.emplace_back();
  double& score = definition.model.scores.emplace_back();
  for_each_field(message, [&](const Field& field) {
    if (field.tag == kText) token = field.bytes;
    if (field.tag == kScore) score = std::bit_cast<float>(static_cast<std::uint32_t>(field.number));
    if (field.tag == kType && field.number == kUnknownType) definition.model.unknown = id;
    if (field.tag == kType && field.number == kUserDefinedType)
      definition.added.push_back({.content = token, .special = false});
  });
  if (token.empty() || valid_utf8(token) != token || !std::isfinite(score)) refuse_damage();
}

void require_unigram(std::string_view trainer) {
  constexpr std::uint64_t kModelType = 3;
  constexpr std::uint64_t kUnigram = 1;
  for_each_field(trainer, [](const Field& field) {
    if (field.tag == kModelType && field.number != kUnigram)
      throw InputError("only SentencePiece's unigram models are supported");
  });
}

}  // namespace

Definition parse_sentencepiece_model(std::string_view bytes) {
  constexpr std::uint64_t kPiece = 1;
  constexpr std::uint64_t kTrainer = 2;
  constexpr std::uint64_t kNormaliser = 3;
  constexpr std::uint64_t kCharacterMap = 2;
  Definition definition{.model = {.algorithm = Algorithm::kUnigram, .unknown = 0}};
  std::string character_map;
  // It comes last, so it shows that the file was not cut off between two pieces.
  bool has_normaliser = false;
  for_each_field(bytes, [&](const Field& field) {
    if (field.tag == kPiece) add_piece(field.bytes, definition);
    if (field.tag == kTrainer) require_unigram(field.bytes);
    if (field.tag != kNormaliser) return;
    has_normaliser = true;
    for_each_field(field.bytes, [&](const Field& inner) {
      if (inner.tag == kCharacterMap) character_map = inner.bytes;
    });
  });
  if (definition.tokens.empty() || !has_normaliser) refuse_damage();
  set_sentencepiece_steps(character_map, definition);
  return definition;
}

}  // namespace nlptrain::text
