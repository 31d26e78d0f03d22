#pragma once

#include <vector>

#include "address.h"
#include "nlptrain/remote/sources.h"
#include "store.h"

namespace nlptrain::remote {

/// The files that a remote address stands for, sorted by name. None is an InputError that says why.
std::vector<RemoteFile> select_files(Store& store, const Address& address, const Wanted& wanted);

}  // namespace nlptrain::remote
