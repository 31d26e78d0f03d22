#include "nlptrain/core/hash.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <cstdint>
#include <new>

#include "nlptrain/core/file.h"

namespace nlptrain {

Hasher::Hasher() : state_(XXH3_createState(), [](XXH3_state_s* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

Hasher& Hasher::add(std::span<const std::byte> field) {
  XXH3_128bits_update(state_.get(), field.data(), field.size());
  end_field(field.size());
  return *this;
}

Hasher& Hasher::add_file(const std::filesystem::path& path) {
  std::size_t length = 0;
  InputFile(path).for_each_block([&](std::string_view block) {
    XXH3_128bits_update(state_.get(), block.data(), block.size());
    length += block.size();
  });
  end_field(length);
  return *this;
}

void Hasher::end_field(std::size_t length) {
  const std::uint64_t fixed_width = length;
  XXH3_128bits_update(state_.get(), &fixed_width, sizeof fixed_width);
}

std::string Hasher::hex() const {
  const XXH128_hash_t digest = XXH3_128bits_digest(state_.get());
  return fmt::format("{:016x}{:016x}", digest.high64, digest.low64);
}

}  // namespace nlptrain
