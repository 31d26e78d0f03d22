#include "nlptrain/core/json.h"

#include <algorithm>
#include <set>
#include <vector>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/strings.h"

namespace nlptrain {
namespace {

// Adding a key searches those before it.
constexpr std::size_t kMostKeys = 50'000;

// The library's message without its error code and position, and without the text that it quotes,
// which can be long or not UTF-8.
std::string cause_of(const Json::exception& error) {
  std::string message = error.what();
  const std::size_t dash = message.find(" - ");
  message.erase(0, dash == std::string::npos ? message.find("] ") + 2 : dash + 3);
  return message.substr(0, message.find("; last read"));
}

// JSON lets DEL and the controls from U+0080 to U+009F stand, and a terminal would obey them.
std::string with_all_controls_escaped(std::string json) {
  if (json.find('\x7f') == std::string::npos && json.find('\xc2') == std::string::npos) return json;
  std::string escaped;
  for (const char c : json) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_upper_control = escaped.ends_with('\xc2') && byte <= 0x9f;
    if (is_upper_control) escaped.pop_back();
    escaped +=
        is_upper_control || byte == 0x7f ? fmt::format("\\u{:04x}", byte) : std::string(1, c);
  }
  return escaped;
}

// A pass before the real one, whose own callback would be quadratic in an array of objects.
class Inspector final : public Json::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t /*byte*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second)
      throw InputError("the key {} appears twice in one object", to_line(name));
    if (keys_.back().size() > kMostKeys)
      throw InputError("a JSON object with more than {} keys", kMostKeys);
    return true;
  }

 private:
  bool open() {
    keys_.emplace_back();
    if (std::ssize(keys_) > kMaxJsonDepth)
      throw InputError("JSON nested more than {} deep", kMaxJsonDepth);
    return true;
  }

  bool close() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;  // Of each container that is open.
};

}  // namespace

Json parse_json(std::string_view text, const std::string& file, std::int64_t first_line) {
  try {
    Inspector inspector;
    Json::sax_parse(text, &inspector, Json::input_format_t::json, /*strict=*/true,
                    /*ignore_comments=*/true);
    return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const InputError& error) {
    throw InputError("{}:{}: {}", file, first_line, error.what());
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
  return with_all_controls_escaped(value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::string to_document(const Json& value) {
  return with_all_controls_escaped(value.dump(2, ' ', false, Json::error_handler_t::replace)) +
         "\n";
}

Json value_at_key(const Json& nested, std::string_view key) {
  const Json* value = &nested;
  for (const std::string_view part : split(key, ".")) {
    const auto found = value->find(part);
    if (found == value->end()) return {};
    value = &*found;
  }
  return *value;
}

}  // namespace nlptrain
