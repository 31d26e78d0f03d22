#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nlptrain::tasks::tagging {

/// The built-in sample, by file name: orders with their items, places and days, and a vocabulary.
std::map<std::string, std::string> sample_files();

inline constexpr std::string_view kSampleConfig =
    R"(// A small tagger, trained from scratch on sentences that nlptrain generated from templates.
// Any key is also a flag, as in --model.crf; `nlptrain train --help` lists them all.
{
  "task": "tagging",
  "output_dir": "@/run",
  "seed": 42,

  // For real text, replace the line below by "pretrained": "distilbert/distilbert-base-cased", and
  // remove data.tokenizer and the "train" section.
  "model": {
    "layers": 2, "width": 64, "heads": 4, "ff": 128
  },

  // A split is CoNLL columns, CoNLL-U, records with "tokens" and "tags", or texts with spans.
  "data": { "train": "@/train.conll", "valid": "@/valid.conll", "tokenizer": "@/vocab.txt" },

  // batch_size is over all ranks, so the result does not depend on how many there are.
  "train": { "batch_size": 32, "epochs": 5, "lr": 0.002, "warmup_steps": 10 }
}
)";

}  // namespace nlptrain::tasks::tagging
