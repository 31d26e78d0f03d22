#include "nlptrain/metrics/entities.h"

#include <algorithm>

namespace nlptrain::metrics {

TagCounts& TagCounts::operator+=(const TagCounts& other) {
  entities += other.entities;
  words += other.words;
  right_words += other.right_words;
  return *this;
}

Json TagCounts::scores() const {
  return {{"f1", entities.f1()},
          {"precision", entities.precision()},
          {"recall", entities.recall()},
          {"accuracy", share(right_words, words)}};
}

TagCounts EntityScores::add(const Tags& prediction, const Tags& reference) {
  TagCounts own{.words = std::ssize(reference)};
  for (std::size_t word = 0; word < reference.size(); ++word)
    own.right_words += prediction.at(word) == reference[word] ? 1 : 0;
  const auto count = [&](const Entity& entity, const Hits& hits) {
    own.entities += hits;
    by_type_[entity.type] += hits;
  };
  const std::vector<Entity> wanted = entities_of(reference);
  for (const Entity& entity : wanted) count(entity, {.references = 1});
  for (const Entity& entity : entities_of(prediction))
    count(entity,
          {.predictions = 1, .correct = std::ranges::binary_search(wanted, entity) ? 1 : 0});
  total_ += own;
  return own;
}

Json EntityScores::scores() const {
  Json scores = total_.scores();
  Json& classes = scores["classes"] = Json::array();
  for (const auto& [type, hits] : by_type_) classes.push_back(hits.row(type));
  return scores;
}

}  // namespace nlptrain::metrics
