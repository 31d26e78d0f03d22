#pragma once

#include <map>
#include <string>
#include <string_view>

/// The built-in samples, by file name. Each is made from templates and has its vocabulary.
namespace nlptrain::tasks::classification {

/// Messages to a help desk in three classes, as CSV.
std::map<std::string, std::string> sample_files();

/// Film reviews in the layout of GLUE's SST-2.
std::map<std::string, std::string> glue_sample_files();

inline constexpr std::string_view kGlueSampleConfig =
    R"(// A small classifier, trained from scratch on text that nlptrain generated from templates and
// laid out like GLUE's SST-2. Any key is also a flag, as in --train.epochs=2.
{
  "task": "glue",
  "output_dir": "@/run",
  "seed": 42,

  // For real GLUE, replace the line below by "pretrained": "google-bert/bert-base-cased", and remove
  // data.tokenizer and the "train" section.
  "model": {
    "layers": 2, "width": 64, "heads": 4, "ff": 128
  },

  // dir has a folder per task: CoLA, SST-2, MRPC, STS-B, QQP, MNLI, QNLI, RTE or WNLI.
  "data": { "dir": "@/glue_data", "name": "SST-2", "tokenizer": "@/vocab.txt" },

  // batch_size is over all ranks, so the result does not depend on how many there are.
  "train": { "batch_size": 32, "epochs": 10, "lr": 0.002, "warmup_steps": 20 }
}
)";

inline constexpr std::string_view kSampleConfig =
    R"(// A small classifier, trained from scratch on text that nlptrain generated from templates.
// Any key is also a flag, as in --train.epochs=2; `nlptrain train --help` lists them all.
{
  "task": "classification",
  "output_dir": "@/run",
  "seed": 42,

  // For real text, replace the line below by "pretrained": "distilbert/distilbert-base-uncased",
  // and remove data.tokenizer and the "train" section.
  "model": {
    "layers": 2, "width": 64, "heads": 4, "ff": 128
  },

  // A split is CSV, TSV or JSONL. "text" names one column or two. Labels are classes or numbers.
  // Name a "valid" file in place of valid_fraction if you have one.
  "data": {
    "train": "@/train.csv",
    "valid_fraction": 0.1,
    "test": "@/test.csv",
    "text": ["text"],
    "label": "label",
    "tokenizer": "@/vocab.txt"
  },

  // batch_size is over all ranks, so the result does not depend on how many there are.
  "train": { "batch_size": 32, "epochs": 5, "lr": 0.002, "warmup_steps": 10 },

  // The model with the best validation metric is kept in output_dir/model. f1 is the macro average.
  "eval": { "metric": "f1" }
}
)";

}  // namespace nlptrain::tasks::classification
