#pragma once

// Stands in for the part of NCCL's C interface that `comm::NcclGroup` uses, between the processes
// of one host. As with NCCL, a collective that a rank never joins ends only by an abort, and a
// rank's abort is an error on the others. Using it against NCCL's rules ends the process.

#include <array>
#include <cstddef>

#include "cuda_runtime_api.h"

// NOLINTBEGIN(readability-identifier-naming,performance-enum-size): these are NCCL's names.
inline namespace stand_in {

enum ncclResult_t {
  ncclSuccess,
  ncclUnhandledCudaError,
  ncclInvalidUsage,
  ncclRemoteError,
  ncclInProgress
};
enum ncclDataType_t { ncclFloat };
enum ncclRedOp_t { ncclSum };

struct ncclComm;
using ncclComm_t = ncclComm*;

struct ncclUniqueId {
  std::array<char, 128> internal;
};

struct ncclConfig_t {
  int blocking = 1;
};
constexpr ncclConfig_t NCCL_CONFIG_INITIALIZER;

ncclResult_t ncclGetVersion(int* version);
const char* ncclGetErrorString(ncclResult_t status);
const char* ncclGetLastError(ncclComm_t comm);

ncclResult_t ncclGetUniqueId(ncclUniqueId* id);
ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank,
                                    const ncclConfig_t* config);
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* status);
ncclResult_t ncclCommAbort(ncclComm_t comm);
ncclResult_t ncclCommDestroy(ncclComm_t comm);

ncclResult_t ncclReduceScatter(const float* whole, float* own, std::size_t count,
                               ncclDataType_t type, ncclRedOp_t sum, ncclComm_t comm,
                               cudaStream_t stream);
// Only as an all-to-all: a group has one send to each rank and one receive from each, in order.
ncclResult_t ncclGroupStart();
ncclResult_t ncclSend(const float* data, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclRecv(float* data, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclGroupEnd();
ncclResult_t ncclAllGather(const float* own, float* whole, std::size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream);

}  // namespace stand_in
// NOLINTEND(readability-identifier-naming,performance-enum-size)
