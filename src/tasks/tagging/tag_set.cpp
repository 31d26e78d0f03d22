#include "tag_set.h"

#include <algorithm>
#include <array>

#include "../classification/head.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"

namespace nlptrain::tasks::tagging {
namespace {

constexpr const char* kSchemeKey = "nlptrain_tag_scheme";
constexpr std::array kSchemeNames{"plain", "IOB1", "IOB2", "BIOES", "BILOU"};

}  // namespace

TagSet::TagSet(const metrics::Tags& names, metrics::TagScheme scheme) : scheme_(scheme) {
  for (const std::string& name : names) {
    const std::string& tag = names_.emplace_back(metrics::tidy_tag(name));
    by_name_.emplace(tag, std::ssize(names_) - 1);
    if (const std::string_view type = metrics::parts_of(tag).type; !type.empty())
      types_.emplace(folded(type), type);
  }
}

TagSet TagSet::of_model(const Json& config, std::size_t outputs, const std::string& file) {
  metrics::Tags names = classification::StoredHead::from_config(config, outputs, file).names;
  for (std::string& name : names) name = metrics::tidy_tag(name);
  const Json stated = config.value(kSchemeKey, Json());
  const auto* known =
      std::ranges::find_if(kSchemeNames, [&](const char* name) { return stated == name; });
  return {names, known == kSchemeNames.end()
                     ? metrics::scheme_of_names(names)
                     : static_cast<metrics::TagScheme>(known - kSchemeNames.begin())};
}

Json TagSet::config() const {
  Json config = classification::label_config(names_);
  config[kSchemeKey] = kSchemeNames.at(static_cast<std::size_t>(scheme_));
  return config;
}

bool TagSet::is_unnamed() const {
  return classification::StoredHead{names_}.is_unnamed();
}

std::optional<std::int64_t> TagSet::find(const std::string& tag) const {
  auto found = by_name_.find(tag);
  if (found == by_name_.end()) found = by_name_.find(respelt(tag));
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> TagSet::find_type(std::string_view type) const {
  const auto found = types_.find(folded(type));
  return found == types_.end() ? std::nullopt : std::optional(found->second);
}

std::string TagSet::respelt(const std::string& tag) const {
  const std::string_view type = metrics::parts_of(tag).type;
  const std::optional<std::string> own =
      !type.empty() && tag.ends_with(type) ? find_type(type) : std::nullopt;
  return own ? tag.substr(0, tag.size() - type.size()) + *own : tag;
}

bool TagSet::covers(const TagSet& other) const {
  if (scheme_ == other.scheme_)
    return std::ranges::all_of(other.names_,
                               [&](const std::string& tag) { return find(tag).has_value(); });
  return std::ranges::all_of(other.types_,
                             [&](const auto& type) { return types_.contains(type.first); });
}

bool TagSet::meets(const TagSet& other) const {
  return other.types_.empty() || std::ranges::any_of(other.types_, [&](const auto& type) {
           return types_.contains(type.first);
         });
}

void TagSurvey::add(const data::TaggedText& text) {
  schemes_.add(text.tags);
  for (const std::string& tag : text.tags) add_tag(tag, text.place);
  if (text.raw && text.has_labels) add_tag(metrics::kOutside, text.place);
  for (const data::MarkedSpan& span : text.spans) {
    const metrics::Tags tags{"B-" + span.type, "I-" + span.type};
    schemes_.add(tags);
    for (const std::string& tag : tags) add_tag(tag, text.place);
  }
}

void TagSurvey::add_tag(const std::string& tag, const std::string& place) {
  constexpr std::size_t kMostTags = 2000;
  if (!places_.emplace(tag, place).second) return;
  in_order_.push_back(tag);
  if (places_.size() > kMostTags)
    throw InputError("{}: more than {} tags; data.label names their column", place, kMostTags);
  const metrics::TagParts parts = metrics::parts_of(tag);
  if (parts.is_prefixed) prefixed_ = tag;
  if (parts.type == tag) plain_ = tag;
  if (!prefixed_.empty() && !plain_.empty())
    throw InputError(
        "{}: the tag {:?} has no prefix, though {:?} has one; tags are O, or have one of B-, I-, "
        "E-, S-, L- and U-",
        places_[plain_], utf8_prefix(plain_, 60), utf8_prefix(prefixed_, 60));
}

metrics::Tags TagSurvey::names() const {
  // A type is spelt as its first tag has it.
  const TagSet all(in_order_, scheme());
  metrics::Tags names;
  for (const std::string& tag : in_order_) names.push_back(all.respelt(tag));
  std::ranges::sort(names, {}, [](const std::string& tag) {
    return std::pair(std::string(metrics::parts_of(tag).type), tag);
  });
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

}  // namespace nlptrain::tasks::tagging
