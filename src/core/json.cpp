#include "nlptrain/core/json.h"

#include <algorithm>
#include <set>
#include <vector>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"

namespace nlptrain {
namespace {

// Copying and printing a value recurse, so depth must be bounded well below the stack's.
constexpr int kMaxDepth = 200;

// The library's message without its error code and position, and without the text that it quotes,
// which can be long or not UTF-8.
std::string cause_of(const Json::exception& error) {
  std::string message = error.what();
  const std::size_t dash = message.find(" - ");
  message.erase(0, dash == std::string::npos ? message.find("] ") + 2 : dash + 3);
  return message.substr(0, message.find("; last read"));
}

}  // namespace

Json parse_json(std::string_view text, const std::string& file, std::int64_t first_line) {
  std::vector<std::set<std::string>> keys_of_open_objects;
  const auto check = [&](int depth, Json::parse_event_t event, Json& value) {
    if (depth > kMaxDepth) {
      throw InputError("{}:{}: JSON nested more than {} deep", file, first_line, kMaxDepth);
    }
    if (event == Json::parse_event_t::object_start) keys_of_open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) keys_of_open_objects.pop_back();
    if (event == Json::parse_event_t::key &&
        !keys_of_open_objects.back().insert(value.get<std::string>()).second) {
      throw InputError("{}:{}: the key {} appears twice in one object", file, first_line,
                       to_line(value));
    }
    return true;
  };
  try {
    return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::parse_error& error) {
    const auto before = text.substr(0, std::max<std::size_t>(error.byte, 1) - 1);
    throw InputError("{}:{}: not valid JSON: {}", file,
                     first_line + std::ranges::count(before, '\n'), cause_of(error));
  } catch (const Json::exception& error) {
    throw InputError("{}:{}: not valid JSON: {}", file, first_line, cause_of(error));
  }
}

Json read_json_object(const std::filesystem::path& path) {
  Json value = parse_json(read_file(path), path.string());
  if (!value.is_object()) throw InputError("{}: expected a JSON object", path.string());
  return value;
}

std::string to_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string to_document(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace nlptrain
