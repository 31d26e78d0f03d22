#include "synthetic.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/text/word_tokenizer.h"

namespace nlptrain::tasks {
namespace {

constexpr std::int64_t kUsualVocabulary = 30000;

// Six letters, which is about the mean of distinct words and so what a character model pays for.
std::string made_up_word(std::int64_t number) {
  constexpr std::int64_t kLetters = 26;
  std::string word(6, 'a');
  for (char& letter : word) {
    letter = static_cast<char>('a' + number % kLetters);
    number /= kLetters;
  }
  return word;
}

}  // namespace

bool uses_stand_in(const Context& context, const ModelSource& source) {
  return context.synthetic != nullptr &&
         (!source.pretrained.empty() || source.tokenizer.empty() || context.synthetic->vocabulary);
}

std::shared_ptr<const text::Tokenizer> stand_in_tokenizer(SyntheticPlan& plan) {
  if (!plan.vocabulary)
    log::warn("assuming a vocabulary of {}; bench.vocabulary sets it", kUsualVocabulary);
  const std::int64_t size = plan.vocabulary.value_or(kUsualVocabulary);
  plan.vocabulary = size;

  text::WordTokenizerDefinition definition{.tokens = {"[PAD]", text::kUnknownWord, "[CLS]", "[SEP]",
                                                      "[MASK]", "[unused0]", "[unused1]",
                                                      "[unused2]"}};
  constexpr std::int64_t kLargest = 1 << 24;
  if (size <= std::ssize(definition.tokens) || size > kLargest) {
    throw InputError("bench.vocabulary: it must be from {} to {}, and is {}",
                     definition.tokens.size() + 1, kLargest, size);
  }
  for (const std::string& marker : definition.tokens)
    definition.added.push_back({.content = marker});
  while (std::ssize(definition.tokens) < size)
    definition.tokens.push_back(made_up_word(std::ssize(definition.tokens)));
  return std::make_shared<text::WordTokenizer>(std::move(definition));
}

Lengths::Lengths(std::int64_t given_longest, const std::optional<std::int64_t>& wanted_shortest,
                 const char* key)
    : shortest(wanted_shortest.value_or(given_longest)), longest(given_longest) {
  if (shortest > longest)
    throw InputError("{}: {} is above the greatest length, {}", key, shortest, longest);
}

RandomText::RandomText(const text::Tokenizer& tokenizer) {
  for (text::TokenId id = 0; id < tokenizer.size(); ++id) {
    if (!tokenizer.is_special(id)) ordinary_.push_back(id);
  }
  if (ordinary_.empty()) throw InputError("data.tokenizer: it has nothing but special tokens");
}

text::TokenIds RandomText::draw(RandomKey key, const Lengths& lengths,
                                const text::Framing& framing) const {
  const auto extra = key.with("length").below(lengths.longest - lengths.shortest + 1);
  const std::int64_t length = lengths.shortest + static_cast<std::int64_t>(extra);
  text::TokenIds ids = framing.before;
  while (std::ssize(ids) + std::ssize(framing.after) < length) {
    // Ranks that are even in their logarithm follow Zipf's law.
    const double fraction = key.with(ids.size()).low() * 0x1p-32;
    const auto rank = static_cast<std::size_t>(std::pow(ordinary_.size() + 1, fraction));
    ids.push_back(ordinary_[std::min(rank, ordinary_.size()) - 1]);
  }
  ids.insert(ids.end(), framing.after.begin(), framing.after.end());
  return ids;
}

data::PreparedSplit prepare_synthetic(const Context& context, std::int64_t count,
                                      const std::function<data::CachedExample(RandomKey)>& make) {
  // Made while reading, because it is the records' size that bounds the memory of preparation.
  const data::Preparation preparation{
      .list_files = [] { return std::vector<fs::path>(); },
      .read =
          [&](const auto& consume) {
            const RandomKey key = RandomKey(context.seed).with("synthetic");
            for (std::int64_t number = 0; number < count; ++number) {
              const data::CachedExample example = make(key.with(number));
              consume(Json::array({Json(example.tokens), Json(example.texts)}));
            }
            return "";
          },
      .encode = [](const Json& record,
                   data::Counts& /*counts*/) { return data::CachedExample{record[0], record[1]}; },
      .recipe = "synthetic",
      .transient = true};
  return data::prepare_split(context.ranks, preparation, context.cache_folder);
}

}  // namespace nlptrain::tasks
