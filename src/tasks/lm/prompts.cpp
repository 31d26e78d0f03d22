#include "prompts.h"

#include "nlptrain/core/error.h"
#include "nlptrain/data/corpus.h"
#include "nlptrain/data/labelled_texts.h"

namespace nlptrain::tasks::lm {

PromptSplit::PromptSplit(const Context& context, const DataConfig& config, const Encode& encode)
    : prepared_(prepare(context, config, encode)) {}

data::PreparedSplit PromptSplit::prepare(const Context& context, const DataConfig& config,
                                         const Encode& encode) {
  data::TextLayout layout{
      .text_choices = {{"text"}, {"prompt"}}, .dialect = context.dialect, .is_configurable = true};
  if (!config.text_column.empty()) layout.text_choices = {config.text_column};
  const std::string local = context.locate_data("--input", config.test);
  std::vector<fs::path> files;
  const data::Preparation preparation{
      .list_files =
          [&] {
            return files = blaming("--input", [&] { return data::list_corpus_files(local); });
          },
      .read =
          [&](const auto& consume) {
            data::read_labelled_texts(
                files, layout,
                {.row =
                     [&](const data::LabelledText& row) {
                       return consume(Json::array({row.texts.front(), row.place}));
                     },
                 .bad_row = [](const InputError& error) { throw InputError(error); }});
          },
      .encode =
          [&](const Json& record, data::Counts& counts) {
            const std::string text = record[0];
            return data::CachedExample{
                {blaming(record[1].get<std::string>(), [&] { return encode(text, counts); })},
                {text}};
          },
      .limit = config.limit > 0 ? std::optional(config.limit) : std::nullopt,
      .transient = true};
  return data::prepare_split(context.ranks, preparation, context.cache_folder);
}

at::Tensor PromptSplit::loss(const data::Indices& /*examples*/,
                             const train::LossRequest& /*request*/) const {
  throw Error("prompts have no loss");
}

}  // namespace nlptrain::tasks::lm
