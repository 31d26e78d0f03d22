#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nlptrain::tasks::translation {

/// The built-in sample, by file name: English and German sentences from a template, with their
/// tokenizer. Word order and endings differ, so looking words up is not enough.
std::map<std::string, std::string> sample_files();

inline constexpr std::string_view kSampleConfig =
    R"(// A small T5, trained from scratch on sentences that nlptrain generated from a template.
// Any key is also a flag, as in --train.max_steps=100; `nlptrain train --help` lists them all.
{
  "task": "translation",
  "output_dir": "@/run",
  "seed": 42,

  // For real text, replace the line below by "pretrained": "google-t5/t5-small", replace
  // data.tokenizer by "prefix": "translate English to German: ", and lower train.lr to about 3e-4.
  "model": {
    "layers": 2, "width": 64, "heads": 4, "ff": 128
  },

  // A split is two files with a sentence a line; or JSONL, CSV or Parquet with "source" and
  // "target", or with the columns or languages that source_column and target_column name.
  "data": {
    "train": { "source": "@/train.en", "target": "@/train.de" },
    "valid": { "source": "@/valid.en", "target": "@/valid.de" },
    "test": { "source": "@/test.en", "target": "@/test.de" },
    "tokenizer": "@/tokenizer"
  },

  // batch_size is over all ranks, so the result does not depend on how many there are.
  "train": {
    "batch_size": 32, "max_steps": 600, "optimizer": "adafactor", "lr": 0.01, "warmup_steps": 20
  },

  // The model with the best validation BLEU is kept in output_dir/model.
  "eval": { "every": 200 },
  "generate": { "beam_size": 4, "max_length": 30 }
}
)";

}  // namespace nlptrain::tasks::translation
