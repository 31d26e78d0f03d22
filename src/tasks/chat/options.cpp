#include <ctime>
#include <memory>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/tasks/chat_options.h"

namespace nlptrain::tasks {
namespace {

std::string iso_date(std::chrono::year_month_day date) {
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::chrono::sys_days parse_date(const Json& value) {
  const std::string text = value.is_string() ? value.get<std::string>() : "";
  std::tm fields{};
  ::strptime(text.c_str(), "%Y-%m-%d", &fields);
  const auto date = std::chrono::year(fields.tm_year + 1900) / (fields.tm_mon + 1) / fields.tm_mday;
  if (!date.ok() || iso_date(date) != text)
    throw InputError("expected a date such as 2025-01-31, got {}", utf8_prefix(to_line(value), 40));
  return date;
}

}  // namespace

config::Options ChatOptions::options() {
  using enum config::OnResume;
  const config::Binding day{
      .set = [this, initial = date](
                 const Json& value) { date = value.is_null() ? initial : parse_date(value); },
      .get = [this] { return Json(iso_date(date)); }};
  return {
      {"data.prompt_column", config::column(prompt_column), kFixed,
       "the prompt's column, or the messages'"},
      {"data.response_column", config::column(response_column), kFixed, "the response's column"},
      {"data.chat_template", config::words(chat_template), kFree,
       "a template's file, or a model that has one"},
      {"data.chat_date", day, kFixed, "the date that the template is told"},
      {"data.train_on", config::named(train_on, {"assistant", "last", "all"}), kFixed,
       "assistant, last or all: the turns in the loss"}};
}

text::ChatTemplate ChatOptions::load_template(
    const comm::Communicator& ranks, remote::Sources& sources,
    const std::shared_ptr<const text::Tokenizer>& tokenizer, const fs::path& model) const {
  const fs::path other = blaming("data.chat_template", [&] {
    return chat_template.ends_with(".jinja") || chat_template.ends_with(".j2")
               ? fs::path(sources.data(ranks, chat_template, {}))
               : sources.model(ranks, chat_template, weights::ModelParts::kTokenizer);
  });
  std::unique_ptr<text::ChatTemplate> loaded;
  comm::on_all(ranks, [&] {
    loaded = std::make_unique<text::ChatTemplate>(text::read_chat_format(*tokenizer, model, other),
                                                  tokenizer, date);
  });
  return *loaded;
}

}  // namespace nlptrain::tasks
