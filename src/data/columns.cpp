#include "nlptrain/data/columns.h"

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/records/record_reader.h"

namespace nlptrain::data {
namespace {

constexpr std::size_t kMostColumnsNamed = 30;

bool has_name(const ColumnNames& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

std::string listed(const ColumnNames& names) {
  ColumnNames shown;
  for (std::size_t i = 0; i < std::min(names.size(), kMostColumnsNamed); ++i)
    shown.emplace_back(utf8_prefix(names[i], 40));
  return join(shown, ", ") + (names.size() > kMostColumnsNamed ? " and more" : "");
}

void add_once(const std::string& name, ColumnNames& names) {
  if (names.size() <= kMostColumnsNamed && !has_name(names, name)) names.push_back(name);
}

// A model that is not shown such a column is asked half a question.
bool is_plainly_input(const std::string& name) {
  constexpr std::array kNames{"query",   "question", "instruction", "prompt",     "context",
                              "passage", "input",    "premise",     "hypothesis", "textpair"};
  return std::ranges::count(kNames, column_key(name)) > 0;
}

bool is_blank_cell(const Json& cell) {
  return cell.is_null() || (cell.is_string() && trim(cell.get_ref<const std::string&>()).empty());
}

bool hold_the_same(const Json& record, const ColumnNames& one, const ColumnNames& other) {
  return std::ranges::equal(one, other, [&](const std::string& first, const std::string& second) {
    return record[first] == record[second];
  });
}

bool outweighs(const Role& role, const Json& record, const std::string& column,
               const std::string& rival) {
  return role.first_is_telling && column_key(column) == role.choices.front().front() &&
         column_key(rival) == "text" &&
         2 * to_line(record[column]).size() > to_line(record[rival]).size();
}

// The choices that the record has in full, in its spelling. A part of another is no rival to it.
std::vector<ColumnNames> candidates_for(const Role& role, const Json& record) {
  std::vector<ColumnNames> found;
  for (const ColumnNames& choice : role.choices) {
    ColumnNames spelt;
    for (const std::string& name : choice) spelt.push_back(find_column(record, name));
    const bool is_part =
        !found.empty() && std::ranges::all_of(spelt, std::bind_front(has_name, found.front()));
    if (!has_name(spelt, "") && !is_part) found.push_back(std::move(spelt));
    if (role.is_settled && !found.empty()) break;
  }
  if (role.need == Role::Need::kIncidental && found.size() > 1) found.clear();
  return found;
}

}  // namespace

std::string find_column(const Json& record, const std::string& name) {
  if (record.contains(name)) return name;
  const std::string wanted = column_key(name);
  ColumnNames alike;
  for (const auto& [key, value] : record.items()) {
    if (column_key(key) == wanted) alike.push_back(key);
  }
  // Of two, neither is taken, so that the user is asked which.
  return alike.size() == 1 ? alike.front() : "";
}

Role Role::of(std::string key, const std::string& given, const ColumnNames& usual, Need need) {
  Role role{.key = std::move(key), .is_settled = !given.empty(), .need = need};
  for (const std::string& name : given.empty() ? usual : ColumnNames{given})
    role.choices.push_back({name});
  return role;
}

ColumnChooser::ColumnChooser(std::vector<Role> roles, std::optional<ColumnNames> kept)
    : roles_(std::move(roles)),
      wanted_kept_(std::move(kept)),
      candidates_(roles_.size()),
      chosen_(roles_.size()) {}

ColumnNames ColumnChooser::known_names() const {
  ColumnNames names;
  for (const Role& role : roles_) {
    for (const ColumnNames& choice : role.choices)
      names.insert(names.end(), choice.begin(), choice.end());
  }
  return names;
}

void ColumnChooser::find_candidates(const Json& record) {
  present_.clear();
  for (const auto& [name, cell] : record.items()) present_.push_back(name);
  for (std::size_t role = 0; role < roles_.size(); ++role) {
    candidates_[role] = candidates_for(roles_[role], record);
    chosen_[role] = candidates_[role].empty() ? ColumnNames() : candidates_[role].front();
  }
  kept_.clear();
  if (wanted_kept_) {
    for (const std::string& name : wanted_kept_->empty() ? ColumnNames{"id"} : *wanted_kept_)
      kept_.push_back(find_column(record, name));
  }
  note_choice();
}

void ColumnChooser::note_choice() {
  ignored_input_.clear();
  for (const std::string& name : present_) {
    const auto uses = [&](const ColumnNames& columns) { return has_name(columns, name); };
    if (std::ranges::any_of(chosen_, uses)) {
      add_once(name, all_used_);
      continue;
    }
    add_once(name, uses(kept_) ? all_used_ : all_ignored_);
    if (!roles_.front().is_settled && !chosen_.front().empty() && is_plainly_input(name) &&
        !std::ranges::any_of(candidates_.front(), uses))
      ignored_input_.push_back(name);
  }
}

void ColumnChooser::refuse_ignored_input(const Json& record, const std::string& place) const {
  for (const std::string& name : ignored_input_) {
    if (is_blank_cell(record[name])) continue;
    throw InputError(
        "{}: the column \"{}\" looks like input, and only {} would be read; set {} to what the "
        "model is to read",
        place, name, listed(chosen_.front()), roles_.front().key);
  }
}

void ColumnChooser::choose(const Json& record, const std::string& place) {
  const auto& cells = record.get_ref<const Json::object_t&>();
  if (!std::ranges::equal(cells, present_, {},
                          [](const auto& cell) -> const std::string& { return cell.first; }))
    find_candidates(record);
  for (std::size_t role = 0; role < roles_.size(); ++role) {
    for (const ColumnNames& rival :
         std::span(candidates_[role]).subspan(chosen_[role].empty() ? 0 : 1)) {
      if (hold_the_same(record, rival, chosen_[role]) ||
          outweighs(roles_[role], record, chosen_[role].front(), rival.front()))
        continue;
      throw InputError(R"({}: "{}" and "{}" could each be meant; set {} to one of them)", place,
                       join(chosen_[role], ","), join(rival, ","), roles_[role].key);
    }
  }
  refuse_ignored_input(record, place);
}

void ColumnChooser::require_roles(const std::string& place, bool has_header) const {
  for (std::size_t i = 0; i < roles_.size(); ++i) {
    const Role& role = roles_[i];
    if (!chosen_[i].empty() || role.need > Role::Need::kAnswer) continue;
    Json names = Json::object();
    for (const std::string& name : present_)
      names.get_ref<Json::object_t&>().emplace_back(name, true);
    const auto lacks = [&](const std::string& name) { return find_column(names, name).empty(); };
    const ColumnNames& nearest = *std::ranges::min_element(
        role.choices, {},
        [&](const ColumnNames& choice) { return std::ranges::count_if(choice, lacks); });
    const std::string advice = has_header ? records::header_advice(present_) : "";
    // To name a cell of data as a column would lose its row.
    const bool names_key = advice.empty() && !role.key.empty();
    throw InputError("{}: no column \"{}\" among: {}{}", place,
                     *std::ranges::find_if(nearest, lacks), listed(present_),
                     names_key ? fmt::format("; {} names another", role.key) : advice);
  }
}

std::string ColumnChooser::kept_cells(const Json& record, const std::string& place) const {
  Json cells = Json::object();
  for (std::size_t i = 0; i < kept_.size(); ++i) {
    if (!kept_[i].empty()) {
      cells[kept_[i]] = record[kept_[i]];
    } else if (wanted_kept_ && !wanted_kept_->empty()) {
      throw InputError("{}: no column \"{}\" among: {}; data.keep names it", place,
                       wanted_kept_->at(i), listed(present_));
    }
  }
  return cells.empty() ? "" : to_line(cells);
}

std::string ColumnChooser::account() const {
  if (all_used_.empty()) return "";
  return fmt::format("columns used: {}; ignored: {}", listed(all_used_),
                     all_ignored_.empty() ? "none" : listed(all_ignored_));
}

}  // namespace nlptrain::data
