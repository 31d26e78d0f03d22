#pragma once

#include "../options.h"
#include "config.h"

namespace nlptrain::tasks::token_level {

/// `Own` is a subclass of `Config`.
template <class Own>
class WindowSettings : public TaskSettings {
 public:
  explicit WindowSettings(RunSettings& common) : common_(common) {
    common.run.train.batch_size = 32;
    common.run.train.optimizer.clip_norm = 1;
    common.run.eval.batch_size = 32;
    common.run.eval.samples = 0;
  }

  [[nodiscard]] const ModelSource& model() const final { return config_.model; }

  void require_data(Purpose purpose) const final {
    const DataConfig& data = config_.data;
    require_splits(purpose, !data.train.empty(), !data.valid.empty() || !data.test.empty(),
                   data.valid_fraction);
  }

  [[nodiscard]] bool goes_with_model(const std::string& key) const final {
    return key == "data.max_length" || key == "data.stride" || key == "eval.max_answer_length" ||
           key == "data.text" || key == "data.label" || key.ends_with("_column");
  }

 protected:
  config::Options with_shared_options(const config::Options& own) {
    using enum config::OnResume;
    DataConfig& d = config_.data;
    const config::Options windows{
        valid_fraction_option(d.valid_fraction),
        {"data.max_length", config::whole(d.max_length, 8), kFixed, "tokens of an input"},
        {"data.stride", config::whole(d.stride, 0), kFixed, "tokens that two windows share"},
        {"data.limit", config::whole(d.limit, 0), kFixed,
         "examples to take from each split; 0 for all"},
        {"data.skip_bad_rows", config::truth(d.skip_bad_rows), kFixed,
         "leave out and count bad rows"}};
    return config::concatenate({model_options(config_.model), freezing_options(config_.model),
                                split_options(d.train, d.valid, d.test), windows, own,
                                bench_length_options(common_.synthetic)});
  }

  void settle_splits(Precedence& precedence) {
    DataConfig& data = config_.data;
    if (!data.valid.empty() && !keeps_valid_files(data.valid_fraction, precedence))
      data.valid.clear();
  }

  RunSettings& common_;
  Own config_;
};

}  // namespace nlptrain::tasks::token_level
