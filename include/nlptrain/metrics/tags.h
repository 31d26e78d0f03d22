#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// Between a tag for each word and the entities that the tags mark.
namespace nlptrain::metrics {

using Tags = std::vector<std::string>;

inline constexpr const char* kOutside = "O";

/// `kPlain` tags have no prefix, as parts of speech do. An entity is then a run of equal ones.
enum class TagScheme : std::uint8_t { kPlain, kIob1, kIob2, kBioes, kBilou };

/// `B-PER` is {'B', "PER"}. BILOU's L and U are E and S, and a tag without a prefix has I.
struct TagParts {
  char prefix = 'O';
  std::string_view type;
  bool is_prefixed = false;  ///< It has both, with a hyphen between.
};

TagParts parts_of(std::string_view tag);

/// Without surrounding spaces, and with its prefix, or its O, as a capital.
std::string tidy_tag(std::string_view tag);

/// Words [begin, end).
struct Entity {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string type;

  auto operator<=>(const Entity&) const = default;
};

/// As `conlleval` and `seqeval` find them, in any scheme and in ill-formed sequences too.
std::vector<Entity> entities_of(const Tags& tags);

/// The entities must ascend.
Tags tags_of(const std::vector<Entity>& entities, std::size_t words, TagScheme scheme);

/// The tags as they are, unless the schemes differ.
Tags converted(const Tags& tags, TagScheme from, TagScheme to);

/// Whether the scheme lets one tag follow the other. `kOutside` stands for a text's ends too.
bool may_follow(std::string_view before, std::string_view tag, TagScheme scheme);

/// Tells the scheme from tagged texts.
class SchemeSurvey {
 public:
  void add(const Tags& tags);
  [[nodiscard]] TagScheme scheme() const;

 private:
  std::string prefixes_;
  bool has_prefixed_ = false;
  bool has_plain_ = false;
  std::int64_t lead_of_b_ = 0;  // Over I, where an entity begins that touches none of its type.
};

/// The scheme that a model's list of tags suggests.
TagScheme scheme_of_names(const Tags& names);

}  // namespace nlptrain::metrics
