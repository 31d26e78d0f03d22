#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nlptrain::tasks::summarization {

/// The built-in sample, by file name: made-up local news from templates, with its vocabulary. The
/// summaries repeat facts from the articles, so a model must learn to read to score well.
std::map<std::string, std::string> sample_files();

inline constexpr std::string_view kSampleConfig =
    R"(// A small summariser, trained from scratch on text that nlptrain generated from templates.
// Any key is also a flag, as in --train.max_steps=100; `nlptrain train --help` lists them all.
{
  "task": "summarization",
  "output_dir": "@/run",
  "seed": 42,

  // For real text, replace the first line below by "pretrained": "google-bert/bert-base-uncased",
  // remove data.tokenizer, raise the lengths and lower train.lr to about 5e-5.
  "model": {
    "layers": 2, "width": 64, "heads": 4, "ff": 128,
    "decoder": { "layers": 2, "heads": 4, "ff": 128, "dropout": 0.1 }
  },

  // A split is a folder of .story files; JSONL or CSV with "article" and "highlights"; or
  // { "source": FILE, "target": FILE } with an example a line.
  "data": {
    "train": "@/train.jsonl",
    "valid": "@/valid.jsonl",
    "test": "@/test.jsonl",
    "tokenizer": "@/vocab.txt",
    "max_length": 96,
    "max_target_length": 32
  },

  // batch_size is over all ranks, so the result does not depend on how many there are.
  "train": {
    "batch_size": 32, "max_steps": 1200, "schedule": "linear", "lr": 0.003, "warmup_steps": 40,
    "save_every": 400
  },

  // The model with the best validation metric is kept in output_dir/model.
  "eval": { "every": 400, "metric": "rouge2" },
  "generate": { "beam_size": 3, "max_length": 30 }
}
)";

}  // namespace nlptrain::tasks::summarization
