#include "examples.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "../synthetic.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/conversations.h"
#include "nlptrain/data/corpus.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/data/unknown_tokens.h"
#include "nlptrain/remote/url.h"

namespace nlptrain::tasks::chat {
namespace {

// Raise this when reading, rendering or masking changes, so that caches are rebuilt.
constexpr int kRecipeVersion = 1;
// ROUGE-L is quadratic, so one freak reply must not reach it whole.
constexpr std::size_t kMaxScoredBytes = 100'000;

using Encode =
    std::function<std::optional<data::CachedExample>(data::ConversationRow, data::Counts&)>;

Examples all_of_cache(data::PreparedSplit prepared) {
  Examples examples{.cache = std::make_shared<data::TokenCache>(std::move(prepared.examples)),
                    .description = {{"fingerprint", prepared.fingerprint}}};
  examples.chosen = data::first_indices(examples.cache->size());
  for (const auto& [name, count] : examples.cache->counts()) {
    if (!data::is_private_tally(name)) examples.description[name] = count;
  }
  return examples;
}

Examples prepare(const Context& context, const std::string& name, const std::string& pattern,
                 const DataConfig& config, const text::ChatTemplate& format, const Encode& encode) {
  const bool is_prediction = context.purpose == Purpose::kPredict;
  const std::string key = is_prediction ? "--input" : "data." + name;
  const std::string local = context.locate_data(key, pattern);
  const data::ConversationLayout layout{config.prompt_column, config.response_column,
                                        !is_prediction, context.dialect, context.kept_columns()};
  std::vector<fs::path> files;
  const data::Preparation preparation{
      .name = name,
      .list_files =
          [&] { return files = blaming(key, [&] { return data::list_corpus_files(local); }); },
      .read =
          [&](const auto& consume) {
            return data::read_conversations(files, layout, [&](data::ConversationRow row) {
              auto& [messages, tools, untrained] = row.conversation;
              return consume(
                  Json::array({std::move(messages), tools, untrained, row.place, row.kept}));
            });
          },
      .encode =
          [&](const Json& record, data::Counts& counts) {
            const std::string place = record[3];
            return blaming(place, [&] {
              return encode({{.messages = record[0], .tools = record[1], .untrained = record[2]},
                             place,
                             record[4]},
                            counts);
            });
          },
      .recipe = to_line({"chat", kRecipeVersion, format.fingerprint(),
                         config.max_length.value_or(0), config.train_on, config.prompt_column,
                         config.response_column, context.dialect.recipe()}),
      .limit = config.limit > 0 ? std::optional(config.limit) : std::nullopt,
      .transient = is_prediction};
  data::PreparedSplit prepared =
      data::prepare_split(context.ranks, preparation, context.cache_folder);
  data::UnknownTokens(format.tokenizer(), data::UnknownTokens::Side::kCorpus)
      .require_few(prepared.examples.counts(), key, context.max_unknown);
  // A run must not resume with another template.
  prepared.fingerprint = Hasher().add(prepared.fingerprint).add(format.fingerprint()).hex();
  return all_of_cache(std::move(prepared));
}

void tally_unknown(const text::Conversation& conversation, const text::TokenIds& ids,
                   const text::ChatTemplate& format, data::Counts& counts) {
  std::string words;
  for (const Json& message : conversation.messages) {
    if (message["content"].is_string()) words += message["content"].get<std::string>() + " ";
  }
  data::UnknownTokens(format.tokenizer(), data::UnknownTokens::Side::kCorpus)
      .tally(words, ids, counts);
}

bool has_words(const Json& message) {
  return message.contains("tool_calls") || !message["content"].is_string() ||
         !trim(message["content"].get_ref<const std::string&>()).empty();
}

bool asks_something(const Json& message) {
  return message["role"] != "assistant" && has_words(message);
}

bool has_something_to_learn(const text::Conversation& conversation, text::TrainOn train_on) {
  for (std::size_t turn = conversation.messages.size(); turn-- > 0;) {
    if (train_on != text::TrainOn::kAll &&
        (!conversation.is_reply(turn) || conversation.untrained.contains(turn)))
      continue;
    if (has_words(conversation.messages[turn])) return true;
    if (train_on == text::TrainOn::kLast) break;
  }
  return false;
}

std::optional<data::CachedExample> encode_example(const text::ChatTemplate& format,
                                                  const DataConfig& config,
                                                  const data::ConversationRow& row,
                                                  data::Counts& counts) {
  if (!has_something_to_learn(row.conversation, config.train_on)) {
    counts["skipped"] = counts["without_reply"] = 1;
    return std::nullopt;
  }
  text::EncodedChat encoded =
      format.encode(row.conversation, config.train_on, config.max_length.value_or(0));
  text::TokenIds positions;
  for (text::TokenId position = 1; position < std::ssize(encoded.ids); ++position) {
    if (encoded.trained[position]) positions.push_back(position);
  }
  if (positions.empty()) {
    counts["skipped"] = counts["prompt_too_long"] = 1;
    return std::nullopt;
  }
  encoded.ids.resize(positions.back() + 1);
  counts["skipped"] = 0;
  counts["truncated"] = encoded.is_truncated ? 1 : 0;
  if (std::ranges::none_of(row.conversation.messages, asks_something)) counts["empty_prompts"] = 1;
  if (encoded.quotes_markers) counts["quoting_markers"] = 1;
  if (encoded.loses_system) counts["with_system_turn_not_shown"] = 1;
  if (encoded.loses_tools) counts["with_tools_not_shown"] = 1;
  tally_unknown(row.conversation, encoded.ids, format, counts);
  return data::CachedExample{
      {std::move(encoded.ids), std::move(positions)},
      {std::move(encoded.prompt), std::string(utf8_prefix(encoded.reply, kMaxScoredBytes))}};
}

void judge_counts(const std::string& name, const std::string& pattern,
                  const data::TokenCache& cache, std::int64_t max_length) {
  data::Counts counts = cache.counts();
  if (const std::int64_t too_long = counts["prompt_too_long"]; too_long > cache.size()) {
    throw InputError(
        "data.{}: in {} of {} conversations the prompt fills data.max_length, {}, and leaves no "
        "reply "
        "to learn; raise it",
        name, too_long, too_long + cache.size(), max_length);
  }
  if (cache.size() == 0)
    throw InputError("data.{}: {} has no conversation with an assistant's reply", name,
                     remote::without_secrets(pattern));
  if (counts["empty_prompts"] == cache.size())
    throw InputError("data.{}: every prompt is empty; data.prompt_column names its column", name);
  log::info("{}: {} conversations; {} tokens, {} of them trained; {} truncated to {}", name,
            cache.size(), cache.token_offsets(kIds).back(),
            cache.token_offsets(kTrainedPositions).back(), counts["truncated"], max_length);
  for (const auto& [tally, what] :
       {std::pair("prompt_too_long", "are left out, since the prompt fills data.max_length"),
        {"without_reply", "are left out, since they have no reply"},
        {"empty_prompts", "have an empty prompt"},
        {"quoting_markers", "spell out an end-of-turn token, which the model reads as that token"},
        {"with_system_turn_not_shown", "have a system turn that the chat template leaves out"},
        {"with_tools_not_shown", "list tools that the chat template leaves out"}}) {
    if (counts[tally] > 0) log::warn("{}: {} conversation(s) {}", name, counts[tally], what);
  }
}

// A reply that is there already is the one to write anew.
data::CachedExample encode_prompt(const text::ChatTemplate& format, data::ConversationRow row,
                                  data::Counts& counts) {
  Json& messages = row.conversation.messages;
  if (!messages.empty() && row.conversation.is_reply(messages.size() - 1))
    messages.erase(messages.size() - 1);
  // With nothing to answer, the model would make something up.
  const std::string prompt =
      std::ranges::any_of(messages, has_words) ? format.prompt(row.conversation) : "";
  text::TokenIds ids = format.ids_of(prompt);
  if (ids.empty()) counts["empty"] = 1;
  tally_unknown(row.conversation, ids, format, counts);
  return {{std::move(ids), {}}, {prompt, "", row.kept}};
}

}  // namespace

std::pair<Examples, Examples> Examples::carve(double fraction) const {
  const std::int64_t size = std::ssize(chosen);
  const std::int64_t taken =
      std::min<std::int64_t>(std::llround(fraction * static_cast<double>(size)), size - 1);
  if (taken == 0)
    throw InputError("data.valid_fraction: {} of {} conversations leaves none to validate on",
                     fraction, size);
  const RandomKey key = RandomKey().with("carving");
  data::Indices order = chosen;
  std::ranges::sort(order, {}, [&](std::int64_t example) { return key.with(example).bits(); });
  Examples train{cache, {order.begin() + taken, order.end()}, description};
  Examples valid{cache, {order.begin(), order.begin() + taken}};
  for (const auto& [name, part] : {std::pair("train", &train), {"valid", &valid}}) {
    std::ranges::sort(part->chosen);
    part->description["fingerprint"] =
        Hasher().add(to_line({description["fingerprint"], name, taken})).hex();
  }
  return {train, valid};
}

Examples prepare_examples(const Context& context, const std::string& name,
                          const std::string& pattern, const DataConfig& config,
                          const text::ChatTemplate& format) {
  Examples examples =
      prepare(context, name, pattern, config, format,
              std::bind_front(encode_example, std::cref(format), std::cref(config)));
  judge_counts(name, pattern, *examples.cache, config.max_length.value_or(0));
  return examples;
}

Examples prepare_prompts(const Context& context, const DataConfig& config,
                         const text::ChatTemplate& format, std::int64_t window) {
  Examples examples = prepare(context, "input", config.test, config, format,
                              std::bind_front(encode_prompt, std::cref(format)));
  const auto too_long = std::ranges::count_if(examples.chosen, [&](std::int64_t example) {
    return examples.cache->token_count(kIds, example) > window;
  });
  if (too_long > 0) log::warn("of {} prompt(s) only the last {} tokens are read", too_long, window);
  if (const int empty = examples.description.value("empty", 0); empty > 0)
    log::warn("{} prompt(s) are empty; they keep their places, with empty predictions", empty);
  return examples;
}

Examples make_up_examples(const Context& context, const text::Tokenizer& tokenizer,
                          std::int64_t max_length) {
  const Lengths lengths(max_length, context.synthetic->min_length, "bench.min_length");
  const RandomText words(tokenizer);
  return all_of_cache(prepare_synthetic(context, context.synthetic->examples, [&](RandomKey key) {
    const text::TokenIds ids = words.draw(key, lengths, {});
    text::TokenIds positions(ids.size() / 2);
    std::iota(positions.begin(), positions.end(),
              static_cast<text::TokenId>(ids.size() - positions.size()));
    return data::CachedExample{.tokens = {ids, positions}};
  }));
}

}  // namespace nlptrain::tasks::chat
