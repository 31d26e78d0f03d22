#include <algorithm>
#include <utility>
#include <vector>

#include "descriptions.h"
#include "nlptrain/cli/settings.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/tasks/registry.h"

namespace nlptrain::describe {
namespace {

constexpr std::string_view kReferenceOpening = R"(# Config keys

This page is generated from the option tables by `scripts/build key-reference`.
[Commands and configs](commands.md#config-files) says how to set a key. A key marked * must stay the
same when a run is resumed. Tasks in brackets are the only ones that take a key. An empty default is
unset, or [depends on other settings](commands.md#defaults-that-depend-on-other-settings).
)";

/// What one task makes of a key.
struct KeyUse {
  std::string task;
  std::string default_value;
  std::string meaning;
};

struct KeyRow {
  std::string key;
  bool is_fixed = false;
  std::vector<KeyUse> uses;
};

std::string default_of(const config::Option& option) {
  const Json value = option.binding.get ? option.binding.get() : Json();
  if (value.empty()) return "";
  if (value.is_number_float()) return fmt::format("`{}`", value.get<double>());
  return fmt::format("`{}`", value.is_string() ? value.get<std::string>() : to_line(value));
}

// The choices are added unless the help and the default have them all.
std::string meaning_of(const config::Option& option) {
  const auto choices = option.binding.schema.value("enum", std::vector<std::string>());
  const auto is_named = [&](const std::string& choice) {
    return (option.help + default_of(option)).find(choice) != std::string::npos;
  };
  if (std::ranges::all_of(choices, is_named)) return option.help;
  return fmt::format("{} (`{}`)", option.help, join(choices, "`, `"));
}

std::vector<KeyRow> key_rows() {
  std::vector<KeyRow> rows;
  for (const auto& kind : tasks::all_task_kinds()) {
    cli::with_options_of(kind, [&](const config::Options& options) {
      for (const config::Option& option : options) {
        auto row = std::ranges::find(rows, option.key, &KeyRow::key);
        if (row == rows.end())
          row = rows.insert(row, {option.key, option.on_resume == config::OnResume::kFixed, {}});
        row->uses.push_back({kind.name, default_of(option), meaning_of(option)});
      }
    });
  }
  std::ranges::sort(rows, {}, [](const KeyRow& row) {
    return std::pair(row.key.find('.') != std::string::npos, row.key);
  });
  return rows;
}

std::string section_name(const KeyRow& row) {
  const std::size_t dot = row.key.find('.');
  return dot == std::string::npos ? "General" : fmt::format("`{}`", row.key.substr(0, dot));
}

/// The field's values, each once, in order of appearance.
std::vector<std::string> distinct_values(const KeyRow& row, std::string KeyUse::* field) {
  std::vector<std::string> values;
  for (const KeyUse& use : row.uses) {
    if (std::ranges::find(values, use.*field) == values.end()) values.push_back(use.*field);
  }
  return values;
}

// Where the tasks disagree, each value gets a line that names its tasks.
std::string cell_of(const KeyRow& row, std::string KeyUse::* field) {
  const std::vector<std::string> values = distinct_values(row, field);
  if (values.size() == 1) return values.front();
  std::vector<std::string> lines;
  for (const std::string& value : values) {
    std::vector<std::string> tasks;
    for (const KeyUse& use : row.uses) {
      if (use.*field == value) tasks.push_back(use.task);
    }
    if (!value.empty()) lines.push_back(fmt::format("{}: {}", join(tasks, ", "), value));
  }
  return join(lines, "<br>");
}

std::string table_line(const KeyRow& row) {
  const std::vector<std::string> owners = distinct_values(row, &KeyUse::task);
  const bool is_common = owners.size() == tasks::all_task_kinds().size();
  return fmt::format("| `{}`{}{} | {} | {} |\n", row.key, row.is_fixed ? "\\*" : "",
                     is_common ? "" : fmt::format(" ({})", join(owners, ", ")),
                     cell_of(row, &KeyUse::default_value),
                     replace_all(cell_of(row, &KeyUse::meaning), "|", "\\|"));
}

}  // namespace

std::string key_reference() {
  std::string page(kReferenceOpening);
  for (std::string section; const KeyRow& row : key_rows()) {
    if (std::exchange(section, section_name(row)) != section_name(row))
      page += fmt::format("\n## {}\n\n| Key | Default | Meaning |\n|---|---|---|\n", section);
    page += table_line(row);
  }
  return page;
}

}  // namespace nlptrain::describe
