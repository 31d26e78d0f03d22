#include "options.h"
#include "nlptrain/core/error.h"

namespace nlptrain::tasks {

using enum config::OnResume;

// Paths may change on resuming: it is their content that is compared.
config::Options model_options(ModelSource& model) {
  constexpr std::int64_t kLargestRank = 4096;
  constexpr std::size_t kMostTargets = 4096;
  return {
      {"model.pretrained", config::words(model.pretrained), kFree,
       "a model's folder, zip, address or hub name"},
      {"model.architecture", config::words(model.architecture), kFixed,
       "from scratch: a model_type, such as llama or bart"},
      {"model.layers", config::whole(model.layers, 1), kFixed, "from scratch: layers"},
      {"model.width", config::whole(model.width, 1), kFixed, "from scratch: hidden size"},
      {"model.heads", config::whole(model.heads, 1), kFixed, "from scratch: attention heads"},
      {"model.kv_heads", config::whole(model.kv_heads, 1), kFixed,
       "from scratch: a llama's key-value heads"},
      {"model.ff", config::whole(model.feed_forward, 1), kFixed, "from scratch: feed-forward size"},
      {"model.dropout", config::number(model.dropout, config::kFraction), kFixed,
       "overrides every dropout rate"},
      {"data.tokenizer", config::words(model.tokenizer), kFree,
       "from scratch: a vocabulary or a model that has one"},
      {"lora.rank", config::whole(model.lora.rank, 0, kLargestRank), kFixed,
       "above 0, train adapters on a frozen model"},
      {"lora.alpha", config::number(model.lora.alpha, {.lowest = 1e-6, .below = 1e9}), kFixed,
       "by default twice the rank"},
      {"lora.dropout", config::number(model.lora.dropout, config::kFraction), kFixed,
       "on the adapters' inputs"},
      {"lora.targets", config::list(model.lora.targets, kMostTargets), kFixed,
       "projections; by default all in the layers"},
  };
}

config::Options freezing_options(ModelSource& model) {
  return {
      {"model.freeze_encoder", config::truth(model.freeze_encoder), kFixed,
       "train only the decoder or the head"},
  };
}

config::Options bench_length_options(SyntheticPlan& synthetic) {
  return {
      {"bench.min_length", config::whole(synthetic.min_length, 3), kFree,
       "draw lengths from this to data.max_length"},
  };
}

config::Option metric_option(RunSettings& common, const std::vector<std::string>& names) {
  return {"eval.metric", config::one_of(common.run.eval.metric, names), kFixed,
          "picks the best model"};
}

config::Options split_options(std::string& train, std::string& valid, std::string& test) {
  return split_options(config::words(train), valid, test);
}

config::Options split_options(const config::Binding& train, std::string& valid, std::string& test) {
  constexpr const char* kHelp = "a file, folder or glob, or its address";
  return {{"data.train", train, kFree, kHelp},
          {"data.valid", config::words(valid), kFree, kHelp},
          {"data.test", config::words(test), kFree, kHelp}};
}

config::Options AlignedSplits::options() const {
  config::Options options;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    data::SplitSource& split = *splits[i];
    const std::string key = kSplitKeys.at(i);
    const config::Binding first = config::words(split.source);
    const config::Binding both{.set =
                                   [&split, first](const Json& value) {
                                     split.target.clear();
                                     first.set(value);
                                   },
                               .get =
                                   [&split, first, keys = *this] {
                                     return split.target.empty()
                                                ? first.get()
                                                : Json{{keys.source, split.source},
                                                       {keys.target, split.target}};
                                   }};
    options.insert(options.end(), {{key, both, kFree, "a file, folder or glob, or its address"},
                                   {fmt::format("{}.{}", key, source),
                                    {.set = first.set},
                                    kFree,
                                    fmt::format("or {}s, one a line", source)},
                                   {fmt::format("{}.{}", key, target),
                                    {.set = config::words(split.target).set},
                                    kFree,
                                    fmt::format("and their {}s, one a line", target)}});
  }
  return options;
}

void AlignedSplits::check() const {
  for (std::size_t i = 0; i < splits.size(); ++i) {
    if (!splits[i]->given() && !splits[i]->target.empty())
      throw InputError("{0}.{1}: missing, though {0}.{2} is given", kSplitKeys.at(i), source,
                       target);
  }
}

}  // namespace nlptrain::tasks
