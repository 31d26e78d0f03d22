#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace nlptrain {

/// A 128-bit XXH3 digest of a sequence of fields, for cache keys and checksums. Each field's length
/// is hashed too, so ("ab", "c") and ("a", "bc") differ.
class Hasher {
 public:
  Hasher();

  Hasher& add(std::span<const std::byte> field);
  Hasher& add(std::string_view field) { return add(std::as_bytes(std::span(field))); }
  /// Adds the file's content as one field.
  Hasher& add_file(const std::filesystem::path& path);

  [[nodiscard]] std::string hex() const;

 private:
  void end_field(std::size_t length);

  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace nlptrain
