#include "nlptrain/app/commands.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/tasks/summarization/sample.h"

namespace nlptrain::app {
namespace {

constexpr std::string_view kSummarizationConfig =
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
    "log_every": 100, "save_every": 400
  },

  // The model with the best validation metric is kept in output_dir/model.
  "eval": { "every": 400, "metric": "rouge2" },
  "generate": { "beam_size": 3, "max_length": 30 }
}
)";

void write_sample(const fs::path& folder) {
  // Absolute paths, so that the config works from any working directory.
  const std::string quoted = to_line(fs::weakly_canonical(fs::absolute(folder)).string());
  auto files = tasks::summarization::sample_files();
  files["config.json"] =
      replace_all(kSummarizationConfig, "\"@", quoted.substr(0, quoted.size() - 1));
  for (const auto& [name, content] : files) {
    if (fs::exists(folder / name))
      throw InputError("{}: it exists, and init replaces nothing", (folder / name).string());
  }
  io::make_folder(folder);
  for (const auto& [name, content] : files) io::write_file_atomically(folder / name, content);
  log::info("wrote a config and a sample of generated text; next: nlptrain --config {}",
            (folder / "config.json").string());
}

}  // namespace

void init_command(const Invocation& invocation) {
  const std::string& task = invocation.arguments.at("task");
  if (task != "summarization") throw InputError("TASK: expected summarization, got \"{}\"", task);
  comm::on_root(invocation.ranks, [&] { write_sample(invocation.arguments.at("dir")); });
}

}  // namespace nlptrain::app
