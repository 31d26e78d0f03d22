#include "support/ranks.h"

#include <gtest/gtest.h>

#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/parallel.h"

namespace nlptrain::testing {
namespace {

const comm::MpiSession* session = nullptr;

}  // namespace

const comm::Communicator& world() {
  return session->world();
}

}  // namespace nlptrain::testing

int main(int argc, char** argv) {
  const nlptrain::comm::MpiSession session;
  nlptrain::testing::session = &session;
  nlptrain::log::start(session.world().is_root());
  nlptrain::set_thread_count(2);
  // The other ranks print only their failures.
  GTEST_FLAG_SET(brief, !session.world().is_root());
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
