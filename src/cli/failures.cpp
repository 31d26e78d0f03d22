#include "nlptrain/cli/failures.h"

namespace nlptrain::cli {

std::string_view plain_cause(std::string_view message) {
  if (message.starts_with("std::bad_alloc") ||
      message.find("can't allocate memory") != std::string_view::npos) {
    return "out of memory; lower train.micro_batch_tokens, eval.batch_size or the ranks per node";
  }
  if (message.starts_with("CUDA out of memory") ||
      message.starts_with("CUDA error: out of memory") ||
      message.find("CUBLAS_STATUS_ALLOC_FAILED") != std::string_view::npos) {
    return "out of GPU memory; lower train.micro_batch_tokens or eval.batch_size, or set "
           "train.recompute";
  }
  // LibTorch adds a stack trace.
  return message.substr(0, message.find("\nException raised from"));
}

}  // namespace nlptrain::cli
