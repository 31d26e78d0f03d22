#pragma once

#include <optional>
#include <string>
#include <vector>
#include "nlptrain/core/json.h"

namespace nlptrain::data {

using ColumnNames = std::vector<std::string>;

/// The record's own spelling of the column; empty if it has none. An exact match is preferred, and
/// otherwise `io::column_key` decides.
std::string find_column(const Json& record, const std::string& name);

/// A part that columns play in an example, such as its article.
struct Role {
  enum class Need : std::uint8_t {
    kInput,
    kAnswer,
    kOptional,
    kIncidental,  ///< Only passed along, so of several candidates none is taken.
  };

  std::string key;  ///< The config key that names its columns; empty if there is none.
  std::vector<ColumnNames> choices;
  bool is_settled = false;  ///< By the user or by the data set, so the first choice that fits wins.
  Need need = Need::kInput;
  /// The first choice's name says just what it is, so it wins over `text`, unless it is as short as
  /// a title.
  bool first_is_telling = false;

  /// The column that `given` names, or if that is empty one of the `usual` ones.
  static Role of(std::string key, const std::string& given, const ColumnNames& usual, Need need);
};

/// Tells which columns of each record play the roles, and which are copied to its prediction.
class ColumnChooser {
 public:
  /// With `kept`, records are to be predicted for. If it is empty, an `id` column is copied.
  explicit ColumnChooser(std::vector<Role> roles, std::optional<ColumnNames> kept = {});

  /// All the names that a header may have.
  [[nodiscard]] ColumnNames known_names() const;

  /// Takes up the next record. Two readings of it that differ are an InputError.
  void choose(const Json& record, const std::string& place);

  /// As the record spells them; none if it lacks them.
  [[nodiscard]] const ColumnNames& columns(std::size_t role) const { return chosen_.at(role); }

  /// An InputError if the record lacks a role that it needs. `has_header` is for a table whose
  /// first line was taken for one.
  void require_roles(const std::string& place, bool has_header) const;

  /// The cells to be copied, as a JSON object on a line; empty if there are none.
  [[nodiscard]] std::string kept_cells(const Json& record, const std::string& place) const;

  /// Which columns were used and which ignored, for the log; empty if no record came.
  [[nodiscard]] std::string account() const;

 private:
  void find_candidates(const Json& record);
  void refuse_ignored_input(const Json& record, const std::string& place) const;
  void note_choice();

  std::vector<Role> roles_;
  std::optional<ColumnNames> wanted_kept_;
  ColumnNames present_;  // The last record's, which what follows is for.
  std::vector<std::vector<ColumnNames>> candidates_;
  std::vector<ColumnNames> chosen_;
  ColumnNames kept_;
  ColumnNames ignored_input_;
  ColumnNames all_used_;
  ColumnNames all_ignored_;
};

}  // namespace nlptrain::data
