#pragma once

#include <unordered_map>

#include "nlptrain/data/tagged_texts.h"
#include "nlptrain/metrics/tags.h"

namespace nlptrain::tasks::tagging {

/// The tags that a model chooses from, or that a split has, and their scheme. Types that differ
/// only in case are one, spelt as it came first.
class TagSet {
 public:
  TagSet() = default;
  TagSet(const metrics::Tags& names, metrics::TagScheme scheme);

  /// Those of a `config.json` whose output layer has so many rows.
  static TagSet of_model(const Json& config, std::size_t outputs, const std::string& file);
  /// What that file gets.
  [[nodiscard]] Json config() const;

  [[nodiscard]] const metrics::Tags& names() const { return names_; }
  [[nodiscard]] metrics::TagScheme scheme() const { return scheme_; }
  /// Whether the names are `transformers`' placeholders.
  [[nodiscard]] bool is_unnamed() const;

  [[nodiscard]] std::optional<std::int64_t> find(const std::string& tag) const;
  /// The set's own spelling of the type, if it has it.
  [[nodiscard]] std::optional<std::string> find_type(std::string_view type) const;
  /// The tag with its type in that spelling.
  [[nodiscard]] std::string respelt(const std::string& tag) const;

  /// Whether it has all the other's tags, or if their schemes differ all the types.
  [[nodiscard]] bool covers(const TagSet& other) const;
  /// Whether it has any of the other's types, or the other has none.
  [[nodiscard]] bool meets(const TagSet& other) const;

 private:
  metrics::Tags names_;
  metrics::TagScheme scheme_ = metrics::TagScheme::kIob2;
  std::unordered_map<std::string, std::int64_t> by_name_;
  std::unordered_map<std::string, std::string> types_;  // By their folded form.
};

/// Looks through a split for its tags.
class TagSurvey {
 public:
  /// An InputError for too many tags, and for some with a prefix beside others without.
  void add(const data::TaggedText& text);

  /// O first, and the others by type and prefix. Spans are in IOB2. None without any label.
  [[nodiscard]] metrics::Tags names() const;
  [[nodiscard]] metrics::TagScheme scheme() const { return schemes_.scheme(); }

 private:
  void add_tag(const std::string& tag, const std::string& place);

  metrics::SchemeSurvey schemes_;
  std::unordered_map<std::string, std::string> places_;  // Where each tag came first.
  metrics::Tags in_order_;
  std::string prefixed_;
  std::string plain_;
};

}  // namespace nlptrain::tasks::tagging
