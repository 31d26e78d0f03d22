#pragma once

#include <optional>
#include <string>

namespace nlptrain::text {

std::string to_base64(const std::string& bytes);
/// Nothing if the text is not Base64.
std::optional<std::string> from_base64(const std::string& text);

}  // namespace nlptrain::text
