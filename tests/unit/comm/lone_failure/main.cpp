// One rank fails while the others wait for it in a collective. The job must end and name that rank.

#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/core/log.h"

int main() {
  const nlptrain::comm::MpiSession session;
  nlptrain::log::start(session.world().is_root());
  if (session.world().rank() == 1) return session.fail(1, "out of memory");
  nlptrain::comm::sum(session.world(), 0);
  return 0;
}
