#include "prompts.h"

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/data/corpus.h"
#include "nlptrain/data/labelled_texts.h"
#include "nlptrain/data/unknown_tokens.h"

namespace nlptrain::tasks::lm {

PromptSplit::PromptSplit(const Context& context, const DataConfig& config,
                         const text::Tokenizer& tokenizer, const Encode& encode)
    : prepared_(prepare(context, config, tokenizer, encode)) {}

data::PreparedSplit PromptSplit::prepare(const Context& context, const DataConfig& config,
                                         const text::Tokenizer& tokenizer, const Encode& encode) {
  data::TextLayout layout{
      .texts =
          data::Role::of("data.text", config.text_column.empty() ? "" : config.text_column.front(),
                         {"text", "prompt"}, data::Role::Need::kInput),
      .dialect = context.dialect,
      .kept = context.kept_columns()};
  const data::UnknownTokens unknown(tokenizer, data::UnknownTokens::Side::kInput);
  const std::string local = context.locate_data("--input", config.test);
  std::vector<fs::path> files;
  const data::Preparation preparation{
      .name = "input",
      .list_files =
          [&] {
            return files = blaming("--input", [&] { return data::list_corpus_files(local); });
          },
      .read =
          [&](const auto& consume) {
            data::settle_headless_columns(files.front(), /*needs_labels=*/false, layout);
            return data::read_labelled_texts(
                {.sources = files}, layout,
                {.row =
                     [&](const data::LabelledText& row) {
                       return consume(Json::array({row.texts.front(), row.place, row.kept}));
                     },
                 .bad_row = [](const InputError& error) { throw InputError(error); }});
          },
      .encode =
          [&](const Json& record, data::Counts& counts) {
            const std::string text = record[0];
            text::TokenIds ids =
                blaming(record[1].get<std::string>(), [&] { return encode(text, counts); });
            unknown.tally(text, ids, counts);
            return data::CachedExample{{std::move(ids)}, {text, record[2].get<std::string>()}};
          },
      .limit = config.limit > 0 ? std::optional(config.limit) : std::nullopt,
      .transient = true};
  data::PreparedSplit prepared =
      data::prepare_split(context.ranks, preparation, context.cache_folder);
  unknown.require_few(prepared.examples.counts(), "--input", context.max_unknown);
  log::info("input: {} examples", prepared.examples.size());
  return prepared;
}

}  // namespace nlptrain::tasks::lm
