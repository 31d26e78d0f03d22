#pragma once

#include <deque>
#include <string>

#include "examples.h"
#include "nlptrain/tasks/registry.h"
#include "nlptrain/train/split.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::seq2seq {

/// What a trained summariser or translator writes for the training split's sources, which a student
/// takes for targets (Kim and Rush 2016). The outputs are made over all ranks and cached a block at
/// a time, so a stopped job goes on from the last block. The weights are loaded only if some are
/// missing.
class Teacher {
 public:
  /// The student's task, and what the teacher needs of it.
  struct Lesson {
    TaskKind task;
    Json columns;  ///< The task's keys for them, with their values.
    data::PairFormat format;
    Json student_type;  ///< Its `model_type`.
  };

  /// In a dry run it writes nothing. Collective.
  Teacher(const Context& context, const Config& config, const Lesson& lesson);

  /// Of the model and its search.
  [[nodiscard]] const std::string& fingerprint() const { return fingerprint_; }
  /// Equal for equal outputs.
  [[nodiscard]] std::string recipe() const { return has_outputs_ ? key_ : "no outputs yet"; }

  /// Reads them in the order of the split. Root only.
  class Outputs {
   public:
    explicit Outputs(const Teacher& teacher) : teacher_(teacher) {}

    /// Without outputs, the pair's own target stands in for one, or else its source.
    void set_target(data::TextPair& pair, const Reading& reading);

   private:
    const Teacher& teacher_;
    std::int64_t next_block_ = 0;
    std::deque<std::string> texts_;
  };

 private:
  [[nodiscard]] fs::path block_file(std::int64_t block) const;
  /// The first block from `block` on that the cache lacks, if any. Collective.
  [[nodiscard]] std::optional<std::int64_t> first_missing(const Context& context,
                                                          std::int64_t block) const;
  void write_blocks(const Context& context, train::Task& task, std::int64_t batch_size,
                    std::optional<std::int64_t> block) const;

  fs::path cache_folder_;
  std::string fingerprint_;
  std::string key_;
  bool has_outputs_ = true;
};

}  // namespace nlptrain::tasks::seq2seq
