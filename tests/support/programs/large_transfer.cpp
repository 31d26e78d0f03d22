// Under mpirun, sums and shares a buffer of over 2 GiB, and fails if any value is then wrong.

#include <cstdio>
#include <vector>

#include "nlptrain/comm/mpi_session.h"

namespace {

// A prime period, so that a piece in the wrong place shows.
float value_at(std::size_t index) {
  return static_cast<float>(index % 10'007);
}

}  // namespace

int main() {
  const nlptrain::comm::MpiSession session;
  const nlptrain::comm::Communicator& ranks = session.world();
  constexpr std::size_t kLeastFloats = (std::size_t{1} << 29U) + 1'000'000;
  std::vector<float> buffer(kLeastFloats / ranks.size() * ranks.size());
  for (std::size_t i = 0; i < buffer.size(); ++i) buffer[i] = value_at(i);
  ranks.reduce_scatter(buffer);
  ranks.all_gather(buffer);
  for (std::size_t i = 0; i < buffer.size(); ++i) {
    if (buffer[i] == static_cast<float>(ranks.size()) * value_at(i)) continue;
    std::fprintf(stderr, "rank %d has the wrong sum at %zu\n", ranks.rank(), i);
    return 1;
  }
  return 0;
}
