#include "nlptrain/text/bert_words.h"

#include "families.h"
#include "normalise/normaliser.h"
#include "split/splitter.h"

namespace nlptrain::text {

void for_each_bert_word(std::string_view text, const BertNormalisation& normalisation,
                        const std::function<bool(std::string_view)>& consume) {
  const Normaliser normaliser(Steps(1, bert_normaliser_step(normalisation)));
  const Splitter splitter(Steps(1, {{"type", "BertPreTokenizer"}}));
  const OriginalText original(text, /*with_origins=*/false);
  Normaliser::Buffers buffers;
  const AlignedText normalised = normaliser.apply(original.view(), buffers);
  if (!normalised.text.empty())
    splitter.feeding([&](const AlignedText& word) { return consume(word.text); })(normalised);
}

}  // namespace nlptrain::text
