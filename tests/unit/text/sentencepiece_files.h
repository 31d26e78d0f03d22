// The bytes of small SentencePiece models.

#pragma once

#include <string>
#include <vector>

namespace nlptrain::text {

inline std::string protobuf_field(int tag, const std::string& bytes) {
  std::string field{static_cast<char>(tag * 8 + 2)};
  std::size_t size = bytes.size();
  for (; size >= 128; size /= 128) field += static_cast<char>(size % 128 + 128);
  return field + static_cast<char>(size) + bytes;
}

/// Every piece scores 0.
inline std::string sentencepiece_file(const std::vector<std::string>& pieces,
                                      const std::string& character_map = {}) {
  std::string file;
  for (const std::string& piece : pieces) file += protobuf_field(1, protobuf_field(1, piece));
  return file + protobuf_field(3, protobuf_field(2, character_map));
}

}  // namespace nlptrain::text
