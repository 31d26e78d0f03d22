#include "markup.h"

#include <fmt/format.h>

#include <cmath>

#include "fields.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/tools/report/report.h"

namespace nlptrain::report {
namespace {

constexpr std::string_view kStyle =
    R"(body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff; margin: 0 auto;
       max-width: 1040px; padding: 12px 24px 48px; overflow-wrap: break-word }
h1 { margin-bottom: 4px } h2 { margin-top: 32px; border-bottom: 1px solid #d8dde3 }
.note { color: #57606a; font-size: 13px }
.scroll { overflow-x: auto; margin: 8px 0 }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: 4px 14px 4px 8px;
         border-bottom: 1px solid #e8ebee; white-space: pre-wrap; max-width: 480px }
.matrix td { text-align: right } .matrix th { max-width: 160px }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr));
          gap: 8px 32px }
figure { margin: 8px 0 } figcaption { font-weight: 600 } figure svg { width: 100% }
svg text { font-size: 12px; fill: #57606a }
.legend span { margin-right: 14px; font-size: 13px; display: inline-block }
summary { cursor: pointer; margin: 8px 0 }
</style>
)";

}  // namespace

Markup::Markup(const std::string& text) {
  const bool is_valid = is_utf8(text);
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (std::string_view("<>&\"'").find(c) != std::string_view::npos) {
      source_ += fmt::format("&#{};", code);
    } else if ((code < ' ' && c != '\n' && c != '\t') || (code > 0x7f && !is_valid)) {
      source_ += "\ufffd";
    } else {
      source_ += c;
    }
  }
}

Markup Markup::element(const char* tag, const Attributes& attributes, const Markup& content) {
  Markup whole;
  whole.source_ = fmt::format("<{}", tag);
  for (const auto& [name, value] : attributes)
    whole.source_ += fmt::format(" {}=\"{}\"", name, Markup(value).source_);
  whole.source_ += fmt::format(">{}</{}>", content.source_, tag);
  return whole;
}

Markup tag(const char* name, const Markup& content, const char* style_class) {
  if (style_class == nullptr) return Markup::element(name, {}, content);
  return Markup::element(name, {{"class", style_class}}, content);
}

Markup section(const std::string& heading, const Markup& content) {
  return content.empty() ? Markup() : tag("section", tag("h2", heading) + content) + "\n";
}

Markup table(const Cells& headings, const std::vector<Cells>& rows) {
  if (rows.empty()) return {};
  const auto row_of = [](const char* kind, const Cells& cells) {
    Markup row;
    for (const Markup& cell : cells) row += tag(kind, cell);
    return tag("tr", row) + "\n";
  };
  Markup content = headings.empty() ? Markup() : row_of("th", headings);
  for (const Cells& cells : rows) content += row_of("td", cells);
  return tag("div", tag("table", content), "scroll");
}

Markup table_of_keys(const Json& object) {
  std::vector<Cells> rows;
  const Json flat = flattened(object);
  for (const auto& [key, value] : flat.items()) {
    if (!value.is_null()) rows.push_back({key, plain(value)});
  }
  return table({}, rows);
}

std::string figure(const Json& number) {
  if (!number.is_number()) return "–";
  if (!number.is_number_float()) return to_line(number);
  const double value = number;
  if (std::abs(value) >= 1e6) return fmt::format("{:.3g}", value);
  return fmt::format("{:.{}f}", value, std::abs(value) < 10 ? 4 : 2);
}

std::string page(const std::string& title, const Markup& body) {
  return fmt::format("{}{}{}</head>\n{}</html>\n", kPageStart, kStyle, tag("title", title).source(),
                     tag("body", tag("h1", title) + body).source());
}

}  // namespace nlptrain::report
