#include "vocabulary.h"

#include <algorithm>
#include <unordered_map>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/preparation.h"
#include "nlptrain/io/cached_bytes.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/text/spaced_words.h"
#include "text_stream.h"

namespace nlptrain::tasks::lm {
namespace {

// Raise this when counting changes, so that caches are rebuilt.
constexpr int kCountsVersion = 2;
// Longer ones are junk, such as encoded images, and stay unknown.
constexpr std::size_t kLongestWordBytes = 1000;

std::vector<std::string> count_words(const Context& context, const std::vector<fs::path>& files,
                                     const DataConfig& config, bool characters) {
  std::unordered_map<std::string, std::int64_t> counts;
  data::read_corpus(files, layout_of(context, config, /*completes_lines=*/true),
                    [&](std::string_view passage) {
                      text::for_each_spaced_word(
                          passage, config.lowercase.value_or(false), [&](std::string_view word) {
                            if (characters) {
                              for (const std::string_view character : text::characters_of(word))
                                ++counts[std::string(character)];
                            } else if (word.size() <= kLongestWordBytes) {
                              ++counts[std::string(word)];
                            }
                            return true;
                          });
                    });
  if (counts.empty())
    throw InputError("data.train: {} has no text", remote::without_secrets(config.train));

  std::vector<std::pair<std::int64_t, std::string>> ranked;
  for (const auto& [word, count] : counts) {
    if (count >= config.min_count) ranked.emplace_back(-count, word);
  }
  if (ranked.empty()) throw InputError("data.min_count: no word comes {} times", config.min_count);
  std::ranges::sort(ranked);
  std::vector<std::string> words;
  words.reserve(ranked.size());
  for (auto& [count, word] : ranked) words.push_back(std::move(word));
  return words;
}

}  // namespace

std::vector<std::string> training_words(const Context& context, const DataConfig& config,
                                        bool characters) {
  const std::string local = context.locate_data("data.train", config.train);
  const std::string lines = comm::from_root(context.ranks, [&] {
    const auto files = blaming("data.train", [&] { return data::list_corpus_files(local); });
    const Json recipe = {kCountsVersion,   config.text_column, config.lowercase.value_or(false),
                         config.min_count, characters,         context.dialect.recipe()};
    const fs::path path =
        context.cache_folder /
        fmt::format("words-{}.h5",
                    Hasher().add(to_line(recipe)).add(data::fingerprint_files(files)).hex());
    if (std::optional<std::string> cached = io::read_cached_bytes(path)) return *cached;
    std::string counted = join(count_words(context, files, config, characters), "\n");
    io::write_cached_bytes(path, counted);
    return counted;
  });
  const std::vector<std::string_view> words = split(lines, "\n");
  return {words.begin(), words.end()};
}

}  // namespace nlptrain::tasks::lm
