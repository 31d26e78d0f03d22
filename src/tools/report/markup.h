#pragma once

#include <string>
#include <utility>
#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::report {

/// A piece of a page. Text becomes one only by being escaped, so users' text stays text.
class Markup {
 public:
  using Attributes = std::vector<std::pair<const char*, std::string>>;

  Markup() = default;
  // NOLINTBEGIN(*-explicit-*): text is at home wherever markup is.
  Markup(const std::string& text);
  Markup(const char* text) : Markup(std::string(text)) {}
  // NOLINTEND(*-explicit-*)

  static Markup element(const char* tag, const Attributes& attributes, const Markup& content = {});

  Markup& operator+=(const Markup& more) {
    source_ += more.source_;
    return *this;
  }
  friend Markup operator+(Markup first, const Markup& second) { return first += second; }

  [[nodiscard]] bool empty() const { return source_.empty(); }
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  std::string source_;
};

Markup tag(const char* name, const Markup& content, const char* style_class = nullptr);

/// Under a heading; nothing if there is no content.
Markup section(const std::string& heading, const Markup& content);

using Cells = std::vector<Markup>;
/// Nothing if there are no rows.
Markup table(const Cells& headings, const std::vector<Cells>& rows);

/// A row for each key of the object and of those inside it, unless its value is null.
Markup table_of_keys(const Json& object);

/// To four digits or so; a dash for what is not a number.
std::string figure(const Json& number);

/// A whole document.
std::string page(const std::string& title, const Markup& body);

}  // namespace nlptrain::report
