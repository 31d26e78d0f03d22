#include "examples.h"

#include <algorithm>

#include "../bad_rows.h"
#include "../synthetic.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/unknown_tokens.h"
#include "nlptrain/text/words.h"

namespace nlptrain::tasks::qa {
namespace {

// Raise this when reading or encoding changes, so that caches are rebuilt.
constexpr int kRecipeVersion = 1;

// [question, context, the first answer's bytes or none, the facts, whether it is labelled]. Offsets
// are checked here, on the root, so that the first mistake in the file is the one reported.
Json record_of(const data::Question& question, const token_level::SplitSpec& split,
               std::int64_t row) {
  if (!question.answers && split.needs_labels())
    throw InputError("{}: it has no answers; give an empty list if the context has none",
                     question.place);
  Json bytes = Json::array();
  Json texts = question.answers ? Json::array() : Json();
  for (const data::Answer& answer : question.answers.value_or(std::vector<data::Answer>())) {
    // Only the first is trained on, so the others need no offset.
    const text::Span span = bytes.empty() || answer.start ? question.locate(answer) : text::Span();
    if (bytes.empty()) bytes = Json::array({span.begin, span.end});
    texts.push_back(answer.text);
  }
  const std::string kept =
      split.is_new_text() || question.id.is_null() ? question.kept : to_line({{"id", question.id}});
  return Json::array({question.question, question.context, bytes,
                      to_line({{"index", row}, {"kept", kept}, {"answers", texts}}),
                      !texts.is_null()});
}

text::TokenIds tokens_of_answer(const std::vector<text::Span>& offsets, text::Span answer) {
  text::TokenIds tokens{-1, -1};
  for (text::TokenId token = 0; token < std::ssize(offsets); ++token) {
    const text::Span own = offsets[token];
    if (own.begin == own.end || own.end <= answer.begin || own.begin >= answer.end) continue;
    if (tokens[0] < 0) tokens[0] = token;
    tokens[1] = token;
  }
  return tokens;
}

std::optional<data::CachedExample> encode(const Json& record, const text::Tokenizer& tokenizer,
                                          std::int64_t room, data::Counts& counts) {
  counts["skipped"] = record.is_null() ? 1 : 0;
  if (record.is_null()) return std::nullopt;
  const std::string_view asked = trim(record[0].get_ref<const std::string&>());
  const auto& context = record[1].get_ref<const std::string&>();
  text::TokenIds question;
  counts["truncated_questions"] = tokenizer.append(asked, room / 2, question) ? 0 : 1;
  text::Encoding encoding = text::encode_bare(tokenizer, context);
  const data::UnknownTokens unknown(tokenizer, data::UnknownTokens::Side::kInput);
  unknown.tally(asked, question, counts);
  unknown.tally(context, encoding.ids, counts);

  const bool is_labelled = record[4];
  counts["without_label"] = is_labelled ? 0 : 1;
  counts["without_answer"] = is_labelled && record[2].empty() ? 1 : 0;
  text::TokenIds answer;
  if (is_labelled)
    answer =
        tokens_of_answer(encoding.offsets,
                         record[2].empty() ? text::Span() : text::Span{record[2][0], record[2][1]});
  text::TokenIds offsets;
  for (const auto [begin, end] : encoding.offsets)
    offsets.insert(offsets.end(),
                   {static_cast<text::TokenId>(begin), static_cast<text::TokenId>(end)});
  return data::CachedExample{
      {std::move(question), std::move(encoding.ids), std::move(offsets), std::move(answer)},
      {context, record[3].get<std::string>()}};
}

}  // namespace

std::int64_t room_in(std::int64_t max_length, const text::Tokenizer& tokenizer) {
  const text::Framing& framing = tokenizer.framing();
  return max_length - std::ssize(framing.before) - std::ssize(framing.between) -
         std::ssize(framing.after);
}

data::PreparedSplit prepare_examples(const Context& context, const token_level::SplitSpec& split,
                                     const Config& config, const text::Tokenizer& tokenizer) {
  using enum data::Role::Need;
  const data::Role::Need otherwise = split.is_new_text() ? kIncidental : kOptional;
  const data::QuestionLayout layout{.columns = config.columns,
                                    .dialect = context.dialect,
                                    .answers = split.needs_labels() ? kAnswer : otherwise,
                                    .kept = context.kept_columns()};
  const std::int64_t room = room_in(config.data.max_length.value_or(0), tokenizer);
  data::SplitFiles files;
  const auto read = [&](const std::function<bool(const Json&)>& consume) {
    RowSink sink(config.data.skip_bad_rows, consume);
    const auto take = [&](const data::Question& question) {
      Json record;
      try {
        record = record_of(question, split, sink.row());
      } catch (const InputError& error) {
        return sink.skip(error);
      }
      return sink.take(record);
    };
    return data::read_questions(files, layout, {take, std::bind_front(&RowSink::skip, &sink)});
  };
  return token_level::prepare(
      context, split, config.data, tokenizer,
      {.list_files =
           [&] {
             return (files = blaming(split.key,
                                     [&] { return data::list_split_files({split.pattern}); }))
                 .all();
           },
       .read = read,
       .encode = [&](const Json& record,
                     data::Counts& counts) { return encode(record, tokenizer, room, counts); },
       .recipe = to_line({"qa", kRecipeVersion, room, config.columns.question,
                          config.columns.context, config.columns.answers}),
       // By context, or its other questions would give the answer away.
       .carving = {.field = 1}});
}

data::PreparedSplit make_up_examples(const Context& context, std::int64_t max_length,
                                     const text::Tokenizer& tokenizer) {
  constexpr std::int64_t kUsualQuestion = 12;
  const Lengths lengths(max_length, context.synthetic->min_length, "bench.min_length");
  const RandomText text(tokenizer);
  return prepare_synthetic(context, context.synthetic->examples, [&](RandomKey key) {
    text::TokenIds ids = text.draw(key, lengths, {});
    ids.resize(std::max<std::int64_t>(room_in(std::ssize(ids), tokenizer), 2));
    const auto middle = ids.begin() + std::min(kUsualQuestion, std::ssize(ids) / 2);
    const auto answer = static_cast<text::TokenId>(key.with("answer").below(ids.end() - middle));
    return data::CachedExample{
        .tokens = {{ids.begin(), middle}, {middle, ids.end()}, {}, {answer, answer}}};
  });
}

}  // namespace nlptrain::tasks::qa
