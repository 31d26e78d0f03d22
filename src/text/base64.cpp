#include "base64.h"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

namespace nlptrain::text {

namespace iterators = boost::archive::iterators;
using TextIterator = std::string::const_iterator;

std::string to_base64(const std::string& bytes) {
  using Encoder = iterators::base64_from_binary<iterators::transform_width<TextIterator, 6, 8>>;
  std::string text(Encoder(bytes.begin()), Encoder(bytes.end()));
  return text.append((3 - bytes.size() % 3) % 3, '=');
}

std::optional<std::string> from_base64(const std::string& text) {
  using Reader = iterators::transform_width<iterators::binary_from_base64<TextIterator>, 8, 6>;
  if (text.size() % 4 != 0) return std::nullopt;
  try {
    // Padding decodes as zeros.
    std::string bytes(Reader(text.begin()), Reader(text.end()));
    bytes.resize((text.find_last_not_of('=') + 1) * 3 / 4);
    return bytes;
  } catch (const iterators::dataflow_exception&) {
    return std::nullopt;
  }
}

}  // namespace nlptrain::text
