#include "nlptrain/metrics/tags.h"

#include <algorithm>

#include "nlptrain/core/strings.h"

namespace nlptrain::metrics {
namespace {

// What `seqeval` calls the type of a bare B or I.
constexpr std::string_view kNoType = "_";

bool goes_on(const TagParts& before, const TagParts& tag) {
  return (before.prefix == 'B' || before.prefix == 'I') &&
         (tag.prefix == 'I' || tag.prefix == 'E') && before.type == tag.type;
}

char prefix_at(const Entity& entity, std::size_t word, TagScheme scheme, bool touches_its_type) {
  const bool is_first = word == entity.begin;
  if (scheme == TagScheme::kIob1) return is_first && touches_its_type ? 'B' : 'I';
  if (scheme == TagScheme::kIob2 || word + 1 < entity.end) return is_first ? 'B' : 'I';
  const std::string_view last = scheme == TagScheme::kBioes ? "ES" : "LU";
  return last[is_first ? 1 : 0];
}

}  // namespace

TagParts parts_of(std::string_view tag) {
  if (tag == kOutside) return {};
  if (tag == "B" || tag == "I") return {tag.front(), kNoType};
  const std::size_t kind = tag.size() > 2 && tag[1] == '-'
                               ? std::string_view("BIESLU").find(tag.front())
                               : std::string_view::npos;
  if (kind == std::string_view::npos) return {'I', tag};
  return {std::string_view("BIESES")[kind], tag.substr(2), /*is_prefixed=*/true};
}

std::string tidy_tag(std::string_view tag) {
  std::string tidy(trim(tag));
  if (tidy.empty() || !is_ascii_lower(tidy.front())) return tidy;
  std::string capital = tidy;
  capital.front() = static_cast<char>(tidy.front() - 'a' + 'A');
  return capital == kOutside || parts_of(capital).is_prefixed ? capital : tidy;
}

std::vector<Entity> entities_of(const Tags& tags) {
  std::vector<Entity> entities;
  TagParts before;
  for (std::size_t word = 0; word < tags.size(); ++word) {
    const TagParts tag = parts_of(tags[word]);
    if (goes_on(before, tag)) {
      ++entities.back().end;
    } else if (tag.prefix != 'O') {
      entities.push_back({word, word + 1, std::string(tag.type)});
    }
    before = tag;
  }
  return entities;
}

Tags tags_of(const std::vector<Entity>& entities, std::size_t words, TagScheme scheme) {
  Tags tags(words, kOutside);
  const Entity* last = nullptr;
  for (const Entity& entity : entities) {
    const bool touches = last != nullptr && last->end == entity.begin && last->type == entity.type;
    for (std::size_t word = entity.begin; word < entity.end; ++word) {
      const std::string prefix(1, prefix_at(entity, word, scheme, touches));
      if (scheme == TagScheme::kPlain) {
        tags[word] = entity.type;
      } else {
        tags[word] = entity.type == kNoType ? prefix : prefix + "-" + entity.type;
      }
    }
    last = &entity;
  }
  return tags;
}

Tags converted(const Tags& tags, TagScheme from, TagScheme to) {
  return from == to ? tags : tags_of(entities_of(tags), tags.size(), to);
}

bool may_follow(std::string_view before, std::string_view tag, TagScheme scheme) {
  const TagParts first = parts_of(before);
  const TagParts second = parts_of(tag);
  if (scheme == TagScheme::kPlain) return true;
  if (scheme == TagScheme::kIob1) return second.prefix != 'B' || first.type == second.type;
  if (scheme == TagScheme::kIob2) return second.prefix != 'I' || goes_on(first, second);
  const bool is_open = first.prefix == 'B' || first.prefix == 'I';
  return is_open ? goes_on(first, second) : second.prefix != 'I' && second.prefix != 'E';
}

void SchemeSurvey::add(const Tags& tags) {
  TagParts before;
  for (const std::string& name : tags) {
    const TagParts tag = parts_of(name);
    has_prefixed_ = has_prefixed_ || tag.is_prefixed;
    has_plain_ = has_plain_ || tag.type == name;
    if (tag.is_prefixed && prefixes_.find(name.front()) == std::string::npos)
      prefixes_ += name.front();
    if (tag.prefix != 'O' && tag.type != before.type) lead_of_b_ += tag.prefix == 'B' ? 1 : -1;
    before = tag;
  }
}

TagScheme SchemeSurvey::scheme() const {
  if (has_plain_ && !has_prefixed_) return TagScheme::kPlain;
  if (prefixes_.find_first_of("LU") != std::string::npos) return TagScheme::kBilou;
  if (prefixes_.find_first_of("ES") != std::string::npos) return TagScheme::kBioes;
  return lead_of_b_ < 0 ? TagScheme::kIob1 : TagScheme::kIob2;
}

TagScheme scheme_of_names(const Tags& names) {
  SchemeSurvey survey;
  survey.add(names);
  const TagScheme scheme = survey.scheme();
  if (scheme != TagScheme::kIob1 && scheme != TagScheme::kIob2) return scheme;
  const auto lacks_its_b = [&](const std::string& name) {
    return name.starts_with('I') && std::ranges::count(names, "B" + name.substr(1)) == 0;
  };
  return std::ranges::any_of(names, lacks_its_b) ? TagScheme::kIob1 : TagScheme::kIob2;
}

}  // namespace nlptrain::metrics
