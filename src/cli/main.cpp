#include <csignal>
#include <exception>

#include "nlptrain/cli/bundled_runtime.h"
#include "nlptrain/cli/commands.h"
#include "nlptrain/cli/failures.h"
#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"

namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

}  // namespace

int main(int count, char** words) {
  using namespace nlptrain;
  comm::catch_stop_signals();
  // So that passing a file size limit is a write error, which names the file.
  std::signal(SIGXFSZ, SIG_IGN);
  cli::locate_bundled_runtime();
  const comm::MpiSession session;
  log::start(session.world().is_root());
  try {
    cli::run_command_line(session, cli::all_commands(), {words + 1, words + count});
    return 0;
  } catch (const comm::Stopped& stop) {
    comm::log_stop(stop.what());
    return comm::kStoppedStatus;
  } catch (const InputError& error) {
    return session.fail(kBadInput, error.what());
  } catch (const std::exception& error) {
    return session.fail(kFailed, cli::plain_cause(error.what()));
  }
}
