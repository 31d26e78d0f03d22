#include "vocabulary.h"

#include <algorithm>
#include <unordered_map>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/dealing.h"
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

using WordCounts = std::unordered_map<std::string, std::int64_t>;

void count_passage(std::string_view passage, bool lowercase, bool characters, WordCounts& counts) {
  text::for_each_spaced_word(passage, lowercase, [&](std::string_view word) {
    if (characters) {
      for (const std::string_view character : text::characters_of(word))
        ++counts[std::string(character)];
    } else if (word.size() <= kLongestWordBytes) {
      ++counts[std::string(word)];
    }
    return true;
  });
}

// The root's are of all the text. The others send theirs on whenever they have many, so that the
// root never gets every rank's whole vocabulary at once. Collective.
WordCounts count_words(const Context& context, const std::vector<fs::path>& files,
                       const DataConfig& config, bool characters) {
  constexpr std::size_t kMostHeld = 200'000;
  WordCounts counts;
  const auto hand_over = [&] {
    std::string message;
    if (context.ranks.is_root()) return message;
    for (const auto& [word, count] : std::exchange(counts, {}))
      Json::to_cbor({word, count}, message);
    return message;
  };
  const auto take = [&](const std::string& message) {
    for (const Json& entry : data::unpack_values(message))
      counts[entry[0]] += entry[1].get<std::int64_t>();
  };
  data::deal_records(context.ranks,
                     {.activity = "counting the vocabulary",
                      .files = files,
                      .read =
                          [&](const auto& consume) {
                            data::read_corpus(files,
                                              layout_of(context, config, /*completes_lines=*/true),
                                              consume);
                          },
                      .work =
                          [&](const Json& passages) {
                            for (const Json& passage : passages)
                              count_passage(passage.get_ref<const std::string&>(),
                                            config.lowercase.value_or(false), characters, counts);
                            return counts.size() > kMostHeld ? hand_over() : "";
                          },
                      .take = take});
  for (const std::string& message : context.ranks.gather(hand_over())) take(message);
  return counts;
}

std::vector<std::string> most_common_first(const WordCounts& counts, const DataConfig& config) {
  if (counts.empty())
    throw InputError("data.train: {} has no text", remote::without_secrets(config.train.front()));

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
  std::vector<fs::path> files;
  for (const std::string& corpus : config.train) {
    const std::string local = context.locate_data("data.train", corpus);
    comm::on_root(context.ranks, [&] {
      std::ranges::move(blaming("data.train", [&] { return data::list_corpus_files(local); }),
                        std::back_inserter(files));
    });
  }
  fs::path path;
  std::string lines = comm::from_root(context.ranks, [&] {
    const Json recipe = {kCountsVersion,   config.text_column, config.lowercase.value_or(false),
                         config.min_count, characters,         context.dialect.recipe()};
    path = context.cache_folder /
           fmt::format("words-{}.h5",
                       Hasher().add(to_line(recipe)).add(data::fingerprint_files(files)).hex());
    return io::read_cached_bytes(path).value_or("");
  });
  if (lines.empty()) {
    const WordCounts counts = count_words(context, files, config, characters);
    lines = comm::from_root(context.ranks, [&] {
      std::string counted = join(most_common_first(counts, config), "\n");
      io::write_cached_bytes(path, counted);
      return counted;
    });
  }
  const std::vector<std::string_view> words = split(lines, "\n");
  return {words.begin(), words.end()};
}

}  // namespace nlptrain::tasks::lm
