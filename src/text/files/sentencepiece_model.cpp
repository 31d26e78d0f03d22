#include "sentencepiece_model.h"

#include <bit>
#include <cmath>
#include <functional>

#include "../characters.h"
#include "nlptrain/core/error.h"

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

SentencePieceModel::Piece parse_piece(std::string_view message) {
  using Kind = SentencePieceModel::Kind;
  constexpr std::uint64_t kText = 1;
  constexpr std::uint64_t kScore = 2;
  constexpr std::uint64_t kType = 3;
  SentencePieceModel::Piece piece;
  for_each_field(message, [&](const Field& field) {
    if (field.tag == kText) piece.text = field.bytes;
    if (field.tag == kScore)
      piece.score = std::bit_cast<float>(static_cast<std::uint32_t>(field.number));
    if (field.tag != kType) return;
    if (field.number == 0 || field.number > static_cast<std::uint64_t>(Kind::kByte))
      refuse_damage();
    piece.kind = static_cast<Kind>(field.number);
  });
  if (piece.text.empty() || valid_utf8(piece.text) != piece.text || !std::isfinite(piece.score))
    refuse_damage();
  return piece;
}

void parse_trainer(std::string_view message, SentencePieceModel& model) {
  constexpr std::uint64_t kModelType = 3;
  constexpr std::uint64_t kSpaceIsSuffix = 24;
  constexpr std::uint64_t kByteFallback = 35;
  constexpr std::uint64_t kUnigram = 1;
  for_each_field(message, [&](const Field& field) {
    if (field.tag == kModelType && field.number != kUnigram)
      throw InputError("only SentencePiece's unigram models are supported");
    if (field.tag == kSpaceIsSuffix && field.number != 0) model.marks_word_starts = false;
    if (field.tag == kByteFallback) model.byte_fallback = field.number != 0;
  });
}

void parse_normaliser(std::string_view message, SentencePieceModel& model) {
  constexpr std::uint64_t kCharacterMap = 2;
  constexpr std::uint64_t kAddDummyPrefix = 3;
  constexpr std::uint64_t kRemoveExtraSpaces = 4;
  constexpr std::uint64_t kEscapeSpaces = 5;
  for_each_field(message, [&](const Field& field) {
    if (field.tag == kCharacterMap) model.character_map = field.bytes;
    if (field.tag == kAddDummyPrefix) model.adds_first_mark = field.number != 0;
    if (field.tag == kRemoveExtraSpaces) model.squeezes_spaces = field.number != 0;
    if (field.tag == kEscapeSpaces && field.number == 0) model.marks_word_starts = false;
  });
}

}  // namespace

SentencePieceModel parse_sentencepiece_model(std::string_view bytes) {
  constexpr std::uint64_t kPiece = 1;
  constexpr std::uint64_t kTrainer = 2;
  constexpr std::uint64_t kNormaliser = 3;
  constexpr std::uint64_t kDenormaliser = 5;
  SentencePieceModel model;
  // It follows the pieces, so it shows that the file was not cut off between two.
  bool has_normaliser = false;
  for_each_field(bytes, [&](const Field& field) {
    if (field.tag == kPiece) model.pieces.push_back(parse_piece(field.bytes));
    if (field.tag == kTrainer) parse_trainer(field.bytes, model);
    if (field.tag == kNormaliser) {
      parse_normaliser(field.bytes, model);
      has_normaliser = true;
    }
    if (field.tag == kDenormaliser) {
      SentencePieceModel decoding;
      parse_normaliser(field.bytes, decoding);
      model.has_decoding_rules = !decoding.character_map.empty();
    }
  });
  if (model.pieces.empty() || !has_normaliser) refuse_damage();
  return model;
}

}  // namespace nlptrain::text
