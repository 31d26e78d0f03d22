#include <csignal>
#include <exception>
#include <string_view>

#include "nlptrain/app/commands.h"
#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"

namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

std::string_view cause_of(const std::exception& error) {
  const std::string_view message = error.what();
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

}  // namespace

int main(int count, char** words) {
  using namespace nlptrain;
  comm::catch_stop_signals();
  // So that passing a file size limit is a write error, which names the file.
  std::signal(SIGXFSZ, SIG_IGN);
  const comm::MpiSession session;
  log::start(session.world().is_root());
  try {
    app::run_command_line(session, app::all_commands(), {words + 1, words + count});
    return 0;
  } catch (const comm::Stopped& stop) {
    comm::log_stop(stop.what());
    return comm::kStoppedStatus;
  } catch (const InputError& error) {
    return session.fail(kBadInput, error.what());
  } catch (const std::exception& error) {
    return session.fail(kFailed, cause_of(error));
  }
}
