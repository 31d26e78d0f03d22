#include "printing.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "../../characters.h"
#include "budget.h"
#include "nlptrain/core/error.h"

namespace nlptrain::text::jinja {
namespace {

std::string float_text(double number) {
  const std::string text = fmt::to_string(number);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

bool is_printable(Character c) {
  const auto category = utf8proc_category(c);
  return c == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

// `named` are the characters that are written as a backslash and one of `letters`.
bool append_short_escape(Character c, std::string_view named, std::string_view letters,
                         std::string& out) {
  const std::size_t at = c < kFirstNonAscii ? named.find(static_cast<char>(c)) : std::string::npos;
  if (at != std::string::npos) out.append({'\\', letters[at]});
  return at != std::string::npos;
}

void append_quoted(std::string_view text, std::string& out) {
  Budget::spend(text.size(), 6);
  const bool has_only_single =
      text.find('\'') != std::string::npos && text.find('"') == std::string::npos;
  const char quote = has_only_single ? '"' : '\'';
  out += quote;
  while (!text.empty()) {
    const Character c = take_character(text);
    if (append_short_escape(c, has_only_single ? "\\\n\r\t" : "\\\n\r\t'", "\\nrt'", out)) continue;
    if (is_printable(c)) {
      append_character(c, out);
    } else if (c <= 0xff) {
      out += fmt::format("\\x{:02x}", c);
    } else {
      out += c <= 0xffff ? fmt::format("\\u{:04x}", c) : fmt::format("\\U{:08x}", c);
    }
  }
  out += quote;
}

void append_repr(const Value& value, std::string& out) {
  Budget::step();
  const char* separator = "";
  if (value.is_text()) {
    append_quoted(value.text(), out);
  } else if (value.mapping()) {
    out += '{';
    for (const auto& [key, item] : value.mapping()->entries) {
      append_repr(key, out.append(std::exchange(separator, ", ")));
      append_repr(item, out.append(": "));
    }
    out += '}';
  } else if (value.sequence() && value.sequence()->form <= Form::kTuple) {
    const bool is_tuple = value.sequence()->form == Form::kTuple;
    out += is_tuple ? '(' : '[';
    for (const Value& item : value.sequence()->items)
      append_repr(item, out.append(std::exchange(separator, ", ")));
    if (is_tuple && value.length() == 1) out += ',';
    out += is_tuple ? ')' : ']';
  } else if (value.is_given() && !value.is_number()) {
    value.refuse("data to print");
  } else {
    out += value.is_defined() ? to_text(value) : "Undefined";
  }
}

class JsonPrinter {
 public:
  explicit JsonPrinter(const Values& options)
      : is_ascii_only_(options[0].is_true()), sorts_(options[3].is_true()) {
    if (options[1].is_given()) {
      constexpr std::int64_t kWidest = 1000;
      if (!options[1].is_text() && options[1].whole() > kWidest)
        throw InputError("an indent above {} is not supported", kWidest);
      indent_ = options[1].is_text()
                    ? options[1].text()
                    : std::string(std::max<std::int64_t>(options[1].whole(), 0), ' ');
      comma_ = ",";
    }
    if (!options[2].is_given()) return;
    const Values separators = options[2].items();
    if (separators.size() != 2) options[2].refuse("two separators");
    comma_ = separators[0].text();
    colon_ = separators[1].text();
  }

  std::string print(const Value& value) {
    write(value, 0);
    return std::move(out_);
  }

 private:
  void write(const Value& value, std::size_t level) {
    Budget::step();
    if (value.is_text()) {
      write_string(value.text());
    } else if (value.mapping()) {
      write_object(value.mapping()->entries, level);
    } else if (value.sequence() && value.sequence()->form <= Form::kTuple) {
      const Values& items = value.sequence()->items;
      out_ += '[';
      for (std::size_t i = 0; i < items.size(); ++i) {
        start_line(i > 0, level + 1);
        write(items[i], level + 1);
      }
      if (!items.empty()) start_line(false, level);
      out_ += ']';
    } else {
      out_ += scalar(value);
    }
  }

  void write_object(Entries entries, std::size_t level) {
    if (sorts_) std::ranges::stable_sort(entries, is_less, &Entries::value_type::first);
    out_ += '{';
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const auto& [key, value] = entries[i];
      start_line(i > 0, level + 1);
      write_string(key.is_text() ? key.text() : scalar(key));
      out_ += colon_;
      write(value, level + 1);
    }
    if (!entries.empty()) start_line(false, level);
    out_ += '}';
  }

  static std::string scalar(const Value& value) {
    if (value.is_none()) return "null";
    if (value.get<bool>()) return value.is_true() ? "true" : "false";
    if (!value.is_number() || !std::isfinite(value.number())) value.refuse("data for JSON");
    return to_text(value);
  }

  void start_line(bool follows_item, std::size_t level) {
    Budget::spend(comma_.size() + colon_.size());
    if (follows_item) out_ += comma_;
    if (!indent_) return;
    Budget::spend(level, indent_->size() + 1);
    out_ += '\n';
    for (std::size_t i = 0; i < level; ++i) out_ += *indent_;
  }

  void write_string(std::string_view text) {
    Budget::spend(text.size(), 6);
    out_ += '"';
    while (!text.empty()) {
      const Character c = take_character(text);
      if (append_short_escape(c, "\"\\\n\r\t\b\f", "\"\\nrtbf", out_)) continue;
      if (c >= ' ' && (c < 0x7f || !is_ascii_only_)) {
        append_character(c, out_);
      } else if (c <= 0xffff) {
        out_ += fmt::format("\\u{:04x}", c);
      } else {
        out_ += fmt::format("\\u{:04x}\\u{:04x}", 0xd7c0 + c / 0x400, 0xdc00 + c % 0x400);
      }
    }
    out_ += '"';
  }

  bool is_ascii_only_;
  bool sorts_;
  std::optional<std::string> indent_;
  std::string comma_ = ", ";
  std::string colon_ = ": ";
  std::string out_;
};

}  // namespace

std::string to_text(const Value& value) {
  if (value.is_text()) {
    Budget::spend(value.text().size());
    return value.text();
  }
  if (!value.is_given()) return value.is_none() ? "None" : "";
  if (value.get<bool>()) return value.is_true() ? "True" : "False";
  if (value.is_whole()) return fmt::to_string(value.whole());
  if (value.is_number()) return float_text(value.number());
  std::string text;
  append_repr(value, text);
  return text;
}

std::string to_json_text(const Value& value, const Arguments& arguments) {
  return JsonPrinter(arguments.bind({"ensure_ascii", "indent", "separators", "sort_keys"}))
      .print(value);
}

}  // namespace nlptrain::text::jinja
